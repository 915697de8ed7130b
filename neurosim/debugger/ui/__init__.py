"""The debugger's commands and screen."""
