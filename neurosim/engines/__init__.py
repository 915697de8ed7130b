"""Engines: the protocol, the object engine, the fast path, and engine selection."""
