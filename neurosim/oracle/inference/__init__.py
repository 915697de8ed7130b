"""Infers the formula that a program computes, for faults outside the catalogue."""
