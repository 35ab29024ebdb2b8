"""Reading a table, and deciding what is predicted from which rows."""
