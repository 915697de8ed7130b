"""Marking of hand calculations, on an answer sheet or in a quiz.

`api` is the entry point, and `marker` runs these stages:

1. `parsing/` converts the sheet's text to lines, once for each plausible interpretation.
2. `solution/` computes the answer key, and `binding` assigns each line to a step of it.
3. `line_grader` assigns each line a verdict. It uses `replay`, `precision` and `intervals`.
4. `variant_search` finds the variants of the algorithm that explain the incorrect lines.
5. `result` stores the marks and the score, and `report` formats them.

`quiz` grades one answer at a time. `class_marking` and `markbook` handle a directory of sheets.
"""
