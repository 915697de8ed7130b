"""Samples as arrays, the table reader, and binary trees."""
