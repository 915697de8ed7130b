"""The arrays of a network with convolution or pooling: kernels, feature maps and dense layers."""

import re
from collections.abc import Iterator

from neurosim.core.layers import Convolution
from neurosim.core.matrix_form import LayerArray, MatrixForm
from neurosim.core.network import Network
from neurosim.core.quantities import KINDS
from neurosim.errors import InputError
from neurosim.teaching.marking.parsing.result_literal import ResultLiteral
from neurosim.teaching.marking.parsing.statements import SheetStatement

KERNEL_SYMBOL = re.compile(r"([Kb])_?(\d{1,3})(?:\[([\d, ]+)\])?")  # K1, K1[out,in] or b1


class ImageMatrixForm(MatrixForm):
    """The vectors of every layer, and the weights of the dense layers."""

    def check_network(self, network: Network) -> None:
        """Accept `network`: the layers after its convolutions and pooling are always dense."""

    def get_shape(self, array: LayerArray) -> tuple[int, ...]:
        specs = self.network.layer_specs[array.layer : array.layer + 1]
        if any(specs) and KINDS[array.kind].subject == "parameter":
            raise InputError(
                f"layer {array.layer} is not dense; write a kernel as K1[out,in],"
                " and its biases as b1[out]"
            )
        return super().get_shape(array)


def expand_kernel(statement: SheetStatement, network: Network) -> Iterator[SheetStatement]:
    """Yield a statement for each element of a kernel or its biases, or else `statement` itself."""
    try:
        symbols = list_kernel_symbols(statement, network)
    except InputError:  # `_reject_statement` reports the error
        symbols = []
    if not symbols:
        yield statement
    for symbol, text in zip(symbols, statement.result.elements, strict=False):
        yield statement._replace(symbol=symbol, result=ResultLiteral(text, [[text]]))


def list_kernel_symbols(statement: SheetStatement, network: Network) -> list[str]:
    """Return the symbol of each element of `statement`, or [] if it is not a convolution array.

    Raise InputError if the shape of `statement.result` differs from the array's shape.
    """
    symbol, result = statement.symbol, statement.result
    if not (match := KERNEL_SYMBOL.search(symbol)):
        return []
    spec = dict(enumerate(network.layer_specs)).get(int(match[2]))
    prefix = f"{match[1]}{match[2]}[" + (f"{match[3].replace(' ', '')}," if match[3] else "")
    names = [name for name in network.named_parameters if name.startswith(prefix)]
    if not (names and isinstance(spec, Convolution)):
        return []
    names.sort(key=lambda name: list(map(int, re.findall(r"\d+", name))))
    column_count = spec.convolution[1] if match[1] == "K" else 1
    lengths = list(map(len, result.rows))
    if lengths not in ([column_count] * (len(names) // column_count), [len(names)]):
        raise InputError(
            f"{match[0]}: expected {len(names)} elements in rows of {column_count},"
            f" got rows of {', '.join(map(str, lengths[:10]))}"
        )
    return [symbol[: match.start()] + name + symbol[match.end() :] for name in names]
