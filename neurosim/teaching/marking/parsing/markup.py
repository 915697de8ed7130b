"""Converts one line of LaTeX, Markdown, Unicode mathematics or program output to plain text."""

import re
import unicodedata

COMMENT = re.compile(r"#|//|(?:^|\s)%")
# A matrix environment becomes brackets, `\\` a semicolon and `&` a tab.
LATEX_COMMANDS = {
    "\\": " ; ", "partial": "∂", "nabla": "∇", "Delta": "Δ", "delta": "δ", "approx": "≈",
    "simeq": "≈", "cong": "≈", "doteq": "≈", "coloneqq": "=", "times": "×", "cdot": "·",
    "odot": "⊙", "top": "T", "intercal": "T", "prime": "'", "ast": "*", "gets": "←",
    "leftarrow": "←", "to": "→", "rightarrow": "→", "Rightarrow": "⇒", "implies": "⇒",
    "quad": "  ", "qquad": "  ", "checkmark": "✓", "ldots": "…", "dots": "…", "_": "_",
    "widehat": "hat", "varphi": "phi", "author": "Name: ", "lbrack": "[", "rbrack": "]",
    ",": " ", ";": " ", ":": " ", " ": " ",
}  # fmt: skip
LATEX_FORMATTING = re.compile(
    r"math\w*|text\w*|(?:sub)*section|paragraph|[bB]igg?[lr]?|[dtc]?frac|left|right|bm|bf|rm|vec"
    r"|boldsymbol|boxed|operatorname|emph|underline|displaystyle|item|nonumber|notag|\w*rule|hline"
    r"|maketitle|noindent|newline|par|therefore|[^a-zA-Z]"
)
LATEX_COMMAND = re.compile(r"\\(?:\\\[[\d.]+\w\w\]|([a-zA-Z]+(?:\*(?=\{))?|.|$))")
SUBSTITUTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:```|~~~).*|^\\(?:documentclass|usepackage|(?:re)?newcommand|title|date)\b.*", ""),
        (r"^(?:>+ ?|(?:In |Out)\[\d+\]:)+", ""),  # a block quote or an IPython prompt
        (r'^"|"$|"(?=[,;])|(?<=[,;])"', ""),  # the quotes of CSV fields
        (r"~~[^~]*~~", ""),  # Markdown strikethrough
        (r"[⁰¹²³⁴-⁾ᵀ]+", r"^\g<0>"),
        (r"[₀-ₜᵢⱼ]+", r"_\g<0>"),
        (r"=>", "⇒"),
        (r"<sub>", "_"),
        (r"<sup>", "^"),
        (r"</?(?:su[bp]|b|i|em|strong|br)>", ""),
        (r"\\begin\{(?:array\}\{[^{}]*|\w{0,9}matrix\*?)\}(?:\[[lcr]\])?|[⎡⎢⎣⎛⎜⎝]", "["),
        (r"\\end\{(?:array|\w{0,9}matrix\*?)\}|[⎤⎥⎦⎞⎟⎠]", "]"),
        (r"\\begin\{(?:tabular|alignat\*?)\}\{[^{}]*\}", ""),
        (r"\\(?:begin|end|label|tag|color|textcolor|[hv]?phantom|[hv]space)\{[^{}]*\}", ""),
        (r"\} ?\{(?!,\})", "/"),  # between the arguments of \frac
        (r", ?(?:dtype|grad_fn|requires_grad|device)=[^,()]{1,60}", ""),
        (r"\b(?:np\.|torch\.)?(?:[aA]rray|matrix|tensor|float32|float64)(?=\()", ""),
        (r"(?<!10)\*\*|\*\*(?![-+(\d])|[$`]", ""),  # emphasis, but not 10**-3
    )
]
CHARACTERS = str.maketrans({"&": "\t", "{": "", "}": "", "∆": "Δ", "⁄": "/", "’": "'", "⊤": "T"})


def strip_comment(text: str) -> str:
    return COMMENT.split(text, maxsplit=1)[0]


def convert_markup(line: str) -> str:
    """Return `line` as plain text, with at most a tab or two spaces in a run of white space."""
    for pattern, replacement in SUBSTITUTIONS:
        line = pattern.sub(replacement, line)
    line = LATEX_COMMAND.sub(_convert_command, line)
    line = unicodedata.normalize("NFKC", line).translate(CHARACTERS)
    return re.sub(r"\s+", lambda run: "\t" if "\t" in run[0] else run[0][:2], line).strip()


def _convert_command(match: re.Match[str]) -> str:
    name = "\\" if match[1] is None else match[1].removesuffix("*")
    return LATEX_COMMANDS.get(name, "" if LATEX_FORMATTING.fullmatch(name) else name)
