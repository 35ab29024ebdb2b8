"""The Python interface, on the same engine as the command line."""
