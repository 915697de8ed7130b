"""The designs of the probes. σ, 1 − α, 1/B and 1/K all differ, so each factor is identifiable."""

from typing import Literal, NamedTuple

from neurosim.oracle.probes.probe import StressKind

SpecialCase = Literal[
    "", "labels", "negative", "saturated", "zero", "graph", "tie-on", "tie-off", "small-inputs",
    "small-weights",
]  # fmt: skip


class ProbeDesign(NamedTuple):
    name: str
    sizes: tuple[int, ...]
    batch_sizes: tuple[int, ...]  # the number of samples in each update
    rate: float = 1.3
    momentum: float = 0.0
    decay: float = 0.0
    has_beta: bool = False
    special_case: SpecialCase = ""
    stress: StressKind | None = None
    output_bias_shift: float = 0.0

    @property
    def features(self) -> set[str]:
        """The names in `CheckOptions.features` that this design requires."""
        if self.special_case == "graph":
            return {"graph"}
        is_used = {
            "deep": len(self.sizes) > 3,
            "batch": max(self.batch_sizes) > 1,
            "momentum": self.momentum,
            "decay": self.decay,
            "beta": self.has_beta,
        }
        return {name for name in is_used if is_used[name]}


# Ordered by complexity, so each stage of the diagnosis search adds few variants.
BASIC_DESIGNS = (
    ProbeDesign("smallest", (2, 2, 1), (1,), 0.9),
    ProbeDesign("square", (2, 2, 2), (1, 1), 1.3),
    ProbeDesign("widening", (2, 4, 3), (1, 1), 1.7),
    ProbeDesign("narrowing", (4, 3, 2), (1, 1, 1), 0.7),
    ProbeDesign("bottleneck", (3, 2, 4), (1, 1), 1.9),
    ProbeDesign("four-updates", (3, 3, 3), (1, 1, 1, 1), 1.1),
    ProbeDesign("labels", (3, 3, 3), (1, 1, 1), 1.4, special_case="labels"),
    ProbeDesign("negative", (2, 3, 1), (1, 1), 1.8, special_case="negative"),
    ProbeDesign("saturated", (2, 2, 2), (1,), 1.6, special_case="saturated"),
)
ACTIVATIONS = ProbeDesign("activations", (2, 3, 3), (1, 1), 1.2)  # for the remaining pairs
RELU_AT_ZERO = ProbeDesign("relu-at-zero", (2, 3, 2), (1,), 0.9, special_case="zero")
BETA = ProbeDesign("beta", (2, 3, 2), (1, 1), 0.9, has_beta=True)  # once for each activation
LEAKY_RELU_AT_ZERO = RELU_AT_ZERO._replace(name="leaky-relu-at-zero")
# An adaptive optimizer's first step is nearly independent of |gradient|, and a constant factor
# on the gradient is detectable only where |gradient| is near ε.
ADAPTIVE_DESIGNS = (
    ProbeDesign("eight-updates", (2, 2, 2), (1,) * 8, 0.9),
    ProbeDesign("small-gradients", (5, 2, 3), (1, 1, 1), 1.3, special_case="small-inputs"),
    ProbeDesign("small-batch-gradients", (5, 2, 3), (4, 2), 1.1, special_case="small-inputs"),
)
# In bfloat16, the rounding of a weight and of net would mask an ordinary step's error.
LOW_PRECISION_DESIGNS = (
    ProbeDesign("small-weights", (2, 2, 1), (1,), 5.3, special_case="small-weights"),
    ProbeDesign("more-small-weights", (2, 3, 1), (1,) * 8, 4.7, special_case="small-weights"),
)
FEATURE_DESIGNS = (
    ProbeDesign("deep", (3, 3, 3, 3), (1, 1), 1.7),
    ProbeDesign("deeper", (2, 3, 4, 2, 2), (1, 1), 1.9),
    ProbeDesign("batch", (2, 3, 2), (3, 3), 0.7),
    ProbeDesign("uneven-batches", (3, 3, 3), (4, 2), 0.9, special_case="labels"),
    ProbeDesign("momentum", (2, 2, 2), (1, 1, 1, 1), 1.3, momentum=0.6),
    ProbeDesign(
        "more-momentum", (3, 2, 3), (1, 1, 1, 1), 0.7, momentum=0.85, special_case="labels"
    ),
    ProbeDesign("decay", (2, 3, 2), (1, 1), 1.3, decay=0.11),
    ProbeDesign("batch-decay", (2, 2, 2), (3, 3), 0.7, decay=0.17, special_case="labels"),
    ProbeDesign("momentum-decay", (2, 2, 3), (1, 1, 1), 1.2, 0.55, 0.13, special_case="labels"),
    ProbeDesign("batch-momentum", (2, 3, 2), (3, 3, 3), 0.7, momentum=0.6),
    ProbeDesign("deep-batch-momentum-decay", (2, 3, 3, 2), (3, 3, 3), 0.9, 0.55, 0.07),
    ProbeDesign("graph", (2, 2, 2, 2), (1, 1), 1.3, special_case="graph"),
    ProbeDesign("wider-graph", (3, 2, 3, 3), (1, 1, 1), 0.9, special_case="graph"),
)
# Every value is dyadic, so that rounding cannot change the result of a tie.
PERCEPTRON = (
    ProbeDesign("tie-on", (2, 1), (1, 1, 1, 1), 0.75, special_case="tie-on"),
    ProbeDesign("tie-off", (2, 2), (1, 1, 1, 1), 0.375, special_case="tie-off"),
    ProbeDesign("mistakes", (3, 2), (1, 1, 1, 1), 0.75),
    ProbeDesign("batch", (2, 2), (4, 4), 0.75),
)
# Stress probes. Every width and batch size is odd, so a vectorised loop has a remainder, and no
# fan-in plus bias is a multiple of 4. LARGE_STEPS has one update, because the next would saturate.
LARGE_STEPS = ProbeDesign("large-steps", (2, 3, 3), (1,), 1.7, stress="large-steps")
LARGE_BATCH = ProbeDesign("large-batch", (2, 3, 2), (19,), 0.3, stress="large-batch")
WIDE = ProbeDesign("wide", (17, 21, 19), (1, 1), 0.3, stress="wide")
# In float32, exp overflows above 88.8 and underflows to 0 below −104.
LARGE_LOGITS = tuple(
    ProbeDesign(name, (2, 3, 3), (1,), 0.9, stress="large-logits", output_bias_shift=shift)
    for name, shift in (("large-logits", 100.0), ("large-negative-logits", -110.0))
)
PERCEPTRON_STRESS = (
    ProbeDesign("large-steps", (3, 2), (1, 1, 1, 1), 6.0, stress="large-steps"),
    ProbeDesign("wide", (21, 2), (1, 1, 1, 1), 0.75, stress="wide"),
)
