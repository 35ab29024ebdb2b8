"""The page that looks at a table. Each plot is a function of a View that yields panels."""
