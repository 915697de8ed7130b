"""The keys of [training], which are also the keywords of `neurosim.train`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from neurosim.config import (
    ConfigModel,
    PositiveFloat,
    PositiveInt,
    Proportion,
    parse_config,
    require_key_of,
    to_builtin,
)
from neurosim.core.aggregations import SUM
from neurosim.core.arithmetic import ARITHMETICS, EXACT, FLOAT64, Arithmetic
from neurosim.core.losses import CROSS_ENTROPY, HALF_SSE, LOSSES
from neurosim.core.network import Network
from neurosim.core.optimizers import DeltaBarDelta, GradientDescent, Optimizer, parse_optimizer
from neurosim.core.rule import Rule
from neurosim.core.unrolling import UnrolledNetwork
from neurosim.variants import CATALOGUE

MAX_EPOCHS = 10**15

LossName = Annotated[str, AfterValidator(require_key_of(LOSSES, "a loss"))]
VariantId = Annotated[str, AfterValidator(require_key_of(CATALOGUE, "a variant"))]


class Settings(ConfigModel):
    rule: Literal["backprop", "perceptron"] = "backprop"
    rate: float = Field(ge=0, description="the learning rate, a number such as 0.5")
    momentum: Proportion = 0.0
    decay: float = Field(default=0.0, ge=0)
    optimizer: Annotated[Optimizer, PlainValidator(parse_optimizer)] | None = None
    delta_bar_delta: DeltaBarDelta | None = None  # if set, selects the delta-bar-delta optimizer
    epochs: int | None = Field(default=None, ge=0, le=MAX_EPOCHS)
    batch: PositiveInt | Literal["all"] = Field(
        default=1, description='an integer from 1, or "all"'
    )
    shuffle: bool = False
    loss: LossName | None = None
    variants: list[VariantId] = []  # noqa: RUF012
    stop_error: PositiveFloat | None = None
    stop_within: float | None = Field(default=None, ge=0)
    patience: PositiveInt | None = None  # epochs without improvement before early stopping
    min_gain: float = Field(default=0.0, ge=0)  # the minimum decrease in E per sample
    noise: float = Field(default=0.0, ge=0)  # the standard deviation of noise on the inputs
    dropout: Proportion | list[Proportion] = Field(
        default=0.0, description="a probability below 1, or one for each hidden layer"
    )
    bptt: PositiveInt | Literal["all"] | None = Field(
        default=None, description='the steps in each update: an integer from 1, or "all"'
    )
    arithmetic: Literal["float64", "exact"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _make_rate_optional(cls, table: Any) -> Any:
        """Default `rate` to 0 for a loss without targets, which gives gradients and no update."""
        names = [name for name, loss in LOSSES.items() if not loss.has_targets]
        return {"rate": 0.0, **table} if table.get("loss") in names else table

    @property
    def has_targets(self) -> bool:
        return not self.loss or LOSSES[self.loss].has_targets

    @property
    def max_epochs(self) -> int:
        default = 1000 if self.rule == "perceptron" else 1
        return default if self.epochs is None else self.epochs

    @property
    def can_stop_early(self) -> bool:
        """Whether a stopping criterion may end a run before `max_epochs`."""
        criteria = self.stop_error, self.stop_within, self.patience
        return self.rule == "perceptron" or any(each is not None for each in criteria)

    @property
    def optimizer_key(self) -> str:
        """The key that selects the optimizer."""
        return "delta_bar_delta" if self.delta_bar_delta else "optimizer"

    def get_optimizer(self) -> Optimizer:
        return self.optimizer or self.delta_bar_delta or GradientDescent.model_construct()

    def get_arithmetic(self, network: Network) -> Arithmetic:
        """Return `arithmetic`. It defaults to exact for a threshold network, where possible."""
        if self.arithmetic:
            return ARITHMETICS[self.arithmetic]
        if not network.is_threshold or self.noise or self.get_optimizer().sums_gradient:
            return FLOAT64
        is_rational = all(u.activation.is_rational for u in network.computing_neurons)
        return EXACT if is_rational else FLOAT64

    def list_dropout(self, network: Network) -> tuple[float, ...]:
        """Return the probability for each hidden layer of `network`, or () without dropout."""
        count = len(network.recurrent.layers) - 2
        values = self.dropout if isinstance(self.dropout, list) else [self.dropout] * count
        if isinstance(network, UnrolledNetwork):
            values = [values[index - 1] if index else 0.0 for index in network.source_layers]
        return tuple(values) if any(values) else ()

    def build_rule(self, network: Network) -> Rule:
        default_loss = CROSS_ENTROPY if network.outputs[0].activation.is_softmax else HALF_SSE
        optimizer, is_gradient_only = self.get_optimizer(), not (self.has_targets or self.rate)
        # The online variant updates each weight immediately, so no later term may read the weight.
        has_plain_edges = all(u.aggregation == SUM for u in network.computing_neurons)
        has_plain_edges = has_plain_edges and not any(network.list_shared_parameters())
        return Rule(
            rate=self.rate,
            momentum=self.momentum,
            decay=self.decay,
            loss=LOSSES[self.loss] if self.loss else default_loss,
            optimizer=optimizer,
            is_perceptron=self.rule == "perceptron",
            is_online=self.batch == 1 and type(optimizer) is GradientDescent and has_plain_edges,
            dropout=self.list_dropout(network),
            is_gradient_only=is_gradient_only,
            variants=tuple(self.variants),
        )


NO_TRAINING = Settings.model_construct(rate=0.0, epochs=0)


def parse_settings(**keywords: Any) -> Settings:
    """Return the settings for keyword arguments, whose values may have NumPy's types."""
    return parse_config(Settings, to_builtin(keywords))
