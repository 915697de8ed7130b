"""Grades submitted programs with the oracle."""
