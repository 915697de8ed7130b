"""Diagnosis of failed training: symptoms suggest causes, and trial runs of a fix confirm them."""
