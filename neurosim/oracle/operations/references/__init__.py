"""The operations, each with its cases, its reference and the terms of its formulas."""
