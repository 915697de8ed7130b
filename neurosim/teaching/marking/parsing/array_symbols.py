"""The symbols of a layer's vectors, matrices and their elements: z1, W^{[2]}, w_{12}^{(1)}."""

import re
from typing import NamedTuple

from neurosim.core.network import Network

HEADS = {
    "net": ("z", "net", "v", "u", "in"),
    "o": ("a", "o", "out", "output", "h", "activation", "y"),
    "delta": ("delta", "d"),
    "mask": ("mask",),
    "W": ("w", "weights", "b", "bias", "biases"),
}
KINDS_BY_HEAD = {head: kind for kind, heads in HEADS.items() for head in heads}
HIDDEN_NAMES = ("h", "hid", "hidden", "ih", "xh")
OUTPUT_NAMES = ("o", "out", "output", "ho", "hy")
INPUT_SYMBOLS = ("x", "input", "inputs")
TARGET_SYMBOLS = ("y", "t", "target", "targets")
OUTPUT_SYMBOLS = ("o", "out", "output", "outputs", "yhat", "haty", "ypred")
TRANSPOSITION = re.compile(r"\((.*)\)\^t|(.*)(?:\^t|\.t)")
SUPERSCRIPT = re.compile(r"\^[(\[]?(\d{1,3})[)\]]?")
SYMBOL = re.compile(
    rf"(?P<head>{'|'.join(sorted(KINDS_BY_HEAD, key=len, reverse=True))})"
    rf"[_(\[]?(?P<layer>{'|'.join(HIDDEN_NAMES + OUTPUT_NAMES)}|\d{{1,3}})?[)\]]?"
    r"(?P<index>(?:[_(\[,]\d{1,3}[)\]]?){0,2})"
)


class ArraySymbol(NamedTuple):
    kind: str
    layer: int
    is_numbered: bool = False  # whether `layer` uses the sheet's layer numbering
    is_bias: bool = False
    is_transposed: bool = False
    indices: tuple[int, ...] = ()  # of one element, in the sheet's index convention
    is_subscripted: bool = True  # False for W2[0][1], where `indices` may count from 0


def parse_array_symbol(text: str, network: Network) -> ArraySymbol | None:
    """Return the array that `text`, in lower-case ASCII without spaces, denotes, or None."""
    last_layer = len(network.layers) - 1
    if transposition := TRANSPOSITION.fullmatch(text):
        symbol = parse_array_symbol(transposition[1] or transposition[2] or "", network)
        return symbol and symbol._replace(is_transposed=True)
    word = re.sub(r"[_()]", "", text)
    if word in INPUT_SYMBOLS:
        return ArraySymbol("o", 0)
    if word in TARGET_SYMBOLS + OUTPUT_SYMBOLS:
        return ArraySymbol("y" if word in TARGET_SYMBOLS else "o", last_layer)
    if word in ("h", "hidden"):
        text = "a_hidden"
    if superscript := SUPERSCRIPT.search(text):  # w_12^(1) becomes w1_12
        head, index = re.split(r"(?![a-z])", SUPERSCRIPT.sub("_", text, count=1), maxsplit=1)
        text = f"{head}{superscript[1]}{re.sub(r'^_*(?=\d)|_+(?=\d)', '_', index).rstrip('_')}"
        text = re.sub(r"_+(?=[(\[])", "", text)
    if not (match := SYMBOL.fullmatch(text)):
        return None
    kind, is_bias, layer = KINDS_BY_HEAD[match["head"]], match["head"][0] == "b", match["layer"]
    indices = re.findall(r"\d+", match["index"])
    if kind == "W" and not is_bias and len(indices) == 1:
        indices = list(indices[0])
    symbol = ArraySymbol(
        kind,
        last_layer,
        is_bias=is_bias,
        indices=tuple(map(int, indices)),
        is_subscripted="[" not in match["index"],
    )
    if layer in HIDDEN_NAMES:
        return symbol._replace(layer=1) if last_layer == 2 else None
    if layer and layer not in OUTPUT_NAMES:
        return symbol._replace(layer=int(layer), is_numbered=True)
    return symbol if layer or last_layer == 1 else None
