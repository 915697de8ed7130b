"""A trace and its training as one HTML file. Python computes the values; JavaScript shows them."""
