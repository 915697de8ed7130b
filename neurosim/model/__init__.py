"""A model built from a table, and prediction with it."""
