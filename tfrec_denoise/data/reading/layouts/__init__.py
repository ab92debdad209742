"""From rows that hold lists, histories or prefixes to one row for each event."""
