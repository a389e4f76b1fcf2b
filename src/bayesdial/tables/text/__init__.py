"""From rows of text, as a CSV file or a sheet holds them, to a table: cells, header and data rows."""
