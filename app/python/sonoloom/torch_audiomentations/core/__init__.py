"""The base classes and the groups."""
