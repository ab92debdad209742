"""Which column holds the user, the item, the time and the rest."""
