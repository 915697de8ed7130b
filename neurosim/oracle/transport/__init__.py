"""Sends a probe to a command or a Python function, and parses the reply."""
