"""A function on [−1, 1], sampled with noise for training and without noise for the test."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from neurosim.config import require_key_of
from neurosim.data.samples import Rows, Samples
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.task import TaskSource, create_random_state
from neurosim.training.run import Run

MAX_POINTS = 1_000_000
TEST_POINT_COUNT = 401

# The curves use `math`, like the activations: NumPy's last digit depends on the processor.
CURVES: dict[str, Callable[[float], float]] = {
    "sine": lambda x: math.sin(math.pi * x),
    "ripple": lambda x: math.sin(3 * math.pi * x) * (1 - x * x),
    "bump": lambda x: 1 / (1 + 25 * x * x),
    "parabola": lambda x: x * x,
    "abs": abs,
    "jump": lambda x: float(x > 0),
}
CurveName = Annotated[str, AfterValidator(require_key_of(CURVES, "the name of a curve"))]


class FunctionTask(TaskSource):
    function: CurveName = Field(description=f"the name of a curve: {', '.join(CURVES)}")
    points: int = Field(default=101, ge=2, le=MAX_POINTS)
    spacing: Literal["even", "random"] = "even"
    noise: float = Field(default=0.0, ge=0, le=1000)  # standard deviation, added to the targets
    validation: int = Field(default=0, ge=0, le=MAX_POINTS)  # additional points, at random x

    def build_dataset(self, context: SourceContext) -> Dataset:
        random = create_random_state(context, "training")
        xs = np.linspace(-1, 1, self.points)
        if self.spacing == "random":
            xs = np.sort(random.uniform(-1, 1, self.points))
        samples = self._sample_curve(xs, random)
        random = create_random_state(context, "validation")
        validation = self._sample_curve(random.uniform(-1, 1, self.validation), random)
        test = self._sample_curve(np.linspace(-1, 1, TEST_POINT_COUNT))

        def compute_residuals(run: Run) -> Rows:
            return np.asarray(run.evaluate_samples(test).values - np.asarray(test.targets))

        measures = {
            "curve.error": lambda run: float(np.mean(compute_residuals(run) ** 2)),
            "curve.worst": lambda run: float(np.abs(compute_residuals(run)).max()),
        }
        return Dataset(samples, test, validation or None, measures=measures)

    def _sample_curve(self, xs: Rows, random: np.random.RandomState | None = None) -> Samples:
        """Return a sample for each x. With `random`, noise is added to the targets."""
        noise = random.normal(0, self.noise, len(xs)) if random else 0.0
        ys = np.array([CURVES[self.function](x) for x in xs.tolist()]) + noise
        return Samples(xs[:, None], ys[:, None])
