"""Derivations of computed values: expressions, notations, and the parser of quantities."""
