"""Operations by name."""

from neurosim.core.activations.registry import ACTIVATIONS, SYNONYMS
from neurosim.core.losses import LOSSES
from neurosim.errors import InputError, suggest_alternative
from neurosim.oracle.operations.definition import Operation
from neurosim.oracle.operations.references.activations import ActivationOperation, SoftmaxOperation
from neurosim.oracle.operations.references.dense import AffineOperation, RecurrentOperation
from neurosim.oracle.operations.references.dropout import DropoutOperation
from neurosim.oracle.operations.references.losses import SOFTMAX_CROSS_ENTROPY, LossOperation
from neurosim.oracle.operations.references.network import NetworkOperation
from neurosim.oracle.operations.references.normalization import AXES, NormalizationOperation
from neurosim.oracle.operations.references.optimizers import OptimizerOperation
from neurosim.oracle.operations.references.windows import ConvolutionOperation, MaxPoolingOperation
from neurosim.oracle.support import PROTOCOL_OPTIMIZERS


def get_operation_class(label: str) -> type[Operation]:
    """Return the operation class for `label`, which is `name` or `name:parameters`."""
    classes: dict[str, type[Operation]] = {
        "affine": AffineOperation,
        "dropout": DropoutOperation,
        **dict.fromkeys(AXES, NormalizationOperation),
        "convolution": ConvolutionOperation,
        "max-pool": MaxPoolingOperation,
        "rnn": RecurrentOperation,
        "network": NetworkOperation,
        **dict.fromkeys([*ACTIVATIONS, *SYNONYMS], ActivationOperation),
        "softmax": SoftmaxOperation,
        **dict.fromkeys([*LOSSES, SOFTMAX_CROSS_ENTROPY], LossOperation),
        **dict.fromkeys(PROTOCOL_OPTIMIZERS, OptimizerOperation),
    }
    name, colon, _ = label.partition(":")
    if name not in classes:
        raise InputError(f"operation: {label!r} is unknown; {suggest_alternative(name, classes)}")
    if colon and classes[name] not in (ActivationOperation, OptimizerOperation):
        raise InputError(f"operation: {name} takes no parameter, got {label!r}")
    return classes[name]
