"""Checks one unmodified function through a binding, which calls it on each test case."""
