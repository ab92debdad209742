"""From a file of any format to a table of cells."""
