"""One column's cells as text, ids, times, lists or objects."""
