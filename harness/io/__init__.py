"""From a file, a query or a function to rows of cells, and from there to typed columns."""
