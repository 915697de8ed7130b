"""The parser of answer sheets. `sheet.SheetParser` is the entry point.

Syntax, from text to statements of the form `symbol = result`:

1. `markup` converts one line of LaTeX, Markdown or program output to plain text.
2. `logical_lines` joins continuation lines, and applies the `headings`.
3. `statements` splits a logical line or a table row into symbols and results.
4. `result_literal` splits a result into elements, and `number_literal` parses each element.

Semantics, from statements to quantities of the network:

5. `symbols` resolves a symbol. Its operand is a scalar (`spelling`) or an array (`array_symbols`).
6. `conventions` maps an array's elements to quantities, for each numbering of layers and indices.
"""
