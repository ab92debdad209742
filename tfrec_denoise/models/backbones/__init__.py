"""Sequence encoders, usable alone or behind HSD."""
