"""One module for each page, with its rows, filters, table and JSON route."""
