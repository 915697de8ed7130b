"""Probes: their designs, their random numbers and the suite for a set of options."""
