"""The correct calculation and its required steps, for marking and for generating exercises."""
