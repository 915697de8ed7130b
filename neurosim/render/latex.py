"""A handout as a complete LaTeX document for pdflatex. TeX breaks the long sums."""

from collections.abc import Iterable, Iterator, Sequence

from neurosim.core.network import Network
from neurosim.render.handout import Block, LabeledValues
from neurosim.render.outline import Heading
from neurosim.render.plots.tikz import render_network_tikz
from neurosim.render.tex_formatter import ARRAY, LINE_BREAK, TexFormatter, escape_tex
from neurosim.tracing.derivations import Derivation
from neurosim.tracing.formatter import FormulaFormatter

PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper, margin=22mm]{geometry}
\usepackage{amsmath, tikz}
\raggedright
\setlength{\parskip}{5pt plus 1pt}
\linespread{1.1}
% A line breaks before an equals sign, else before a sum's sign, and last of all in a product.
\relpenalty=10000 \binoppenalty=9000
\newcommand{\is}{\penalty0=}
\newcommand{\brk}{\penalty500{}}
\newcommand{\working}[2]{{\sbox0{$#1$}\interlinepenalty=200
  \hangindent=\ifdim\wd0>8em 2em\else\dimexpr\wd0+0.278em\relax\fi
  \noindent$#1=#2$\par}}
% A matrix that is wider than the line is scaled down.
\newcommand{\fit}[1]{{\sbox2{$#1$}\ifdim\wd2>0.85\linewidth
  \resizebox{0.85\linewidth}{!}{\usebox2}\else\usebox2\fi}}
\setlength{\lineskip}{5pt}
\setlength{\arraycolsep}{4pt}
\begin{document}"""
SECTIONS = {1: "section", 2: "subsection", 3: "subsubsection"}


def render_latex(blocks: Iterable[Block], formatter: FormulaFormatter) -> Iterator[str]:
    """Yield the lines of the document."""
    tex = TexFormatter(**vars(formatter))
    yield PREAMBLE
    for block in blocks:
        match block:
            case Heading(0, text):
                yield rf"{{\LARGE\bfseries {escape_tex(text)}\par}}"
            case Heading(level, text):
                yield rf"\{SECTIONS[level]}*{{{escape_tex(text)}}}"
            case str():
                yield escape_tex(block) + "\n"
            case Network():
                yield from [r"\begin{center}", *render_network_tikz(block), r"\end{center}"]
            case LabeledValues(values, label):
                equalities = (f"${_fit_arrays(tex.format_equality(*pair))}$" for pair in values)
                yield f"{escape_tex(label)} ".lstrip() + ",\\quad\n".join(equalities) + "\n"
            case Derivation(event, formula):
                yield _format_paragraph(tex.format_sides(event.assigned, formula))
    yield r"\end{document}"


def _format_paragraph(sides: Sequence[str]) -> str:
    """Return `sides` as a paragraph. A scalar result is bold, with no preceding line break."""
    symbol, *steps, result = map(_fit_arrays, sides)
    body = "\n  \\is ".join(LINE_BREAK.sub(r"\n  \\brk ", step) for step in steps)
    equals, result = (
        (r" \is ", result) if ARRAY.match(sides[-1]) else (" = ", rf"\mathbf{{{result}}}")
    )
    return rf"\working{{{symbol}}}{{{body}{equals * bool(steps)}{result}}}"


def _fit_arrays(formula: str) -> str:
    return ARRAY.sub(r"\\fit{\g<0>}", formula)
