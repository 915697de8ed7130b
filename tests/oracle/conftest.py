"""This file makes pytest add its directory, with the shared helpers, to `sys.path`."""
