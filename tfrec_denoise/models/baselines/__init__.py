"""The models that the papers compare with."""
