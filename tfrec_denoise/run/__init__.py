"""A run: fitting one, using it, and storing it."""
