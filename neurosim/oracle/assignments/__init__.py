"""Assignments: bindings with points, which check a submission in a subprocess."""
