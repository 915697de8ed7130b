"""The fast path: C kernels over edge arrays, with results identical to the object engine's."""
