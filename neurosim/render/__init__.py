"""Derivations and networks as text, Markdown, LaTeX, diagrams and an HTML page.

A formula is formatted by `tracing.formatter`, or by its subclass in `tex_formatter` or
`page.html_formatter`. `text`, `markdown`, `latex` and `page` arrange formulas into documents.
"""
