"""Rows that are not simply a user's events: those of guests, non-clicks and returns."""
