"""Compares replies with the reference, and explains the differences."""
