"""The page that looks at a table. Each plot is a file with `panels(view)`."""
