"""From the files that people have to columns of users, items and times."""
