"""Results for people: a table for the terminal, and the HTML report."""
