"""From the files that people have to columns of users, items and times.

Each of these imports only from those before it: `names`, `values`, `formats`, `columns`, `rules`, `layouts`, and last
the entry points `gathering`, `fields` and `id_tables`.
"""
