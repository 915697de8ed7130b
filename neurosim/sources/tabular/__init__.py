"""Samples from a table: column roles, coding, splits and metrics."""
