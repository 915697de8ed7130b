"""The debugger: a `DebugSession` holds a position in a run's `Timeline`; `ui` has its commands."""
