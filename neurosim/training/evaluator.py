"""A network on an engine, for forward passes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from neurosim.core.arithmetic import Arithmetic
from neurosim.core.network import Network
from neurosim.core.scheduler import Scheduler
from neurosim.core.state import State, restore_state
from neurosim.core.validation import check_nodes
from neurosim.data.samples import Samples
from neurosim.engines.protocol import Engine, Evaluation, OutputField
from neurosim.engines.selection import EngineChoice, create_engine
from neurosim.errors import raise_if_errors
from neurosim.training.compatibility import find_settings_errors
from neurosim.training.scoring import Prediction, Score, build_prediction, compute_score
from neurosim.training.settings import NO_TRAINING, Settings
from neurosim.variants import create_scheduler


class Evaluator:
    """Runs forward passes, which use only the loss, arithmetic and variants of `settings`."""

    _has_validation = True  # only a `Run` needs validation samples

    def __init__(
        self, network: Network, settings: Settings = NO_TRAINING, engine: EngineChoice = "auto"
    ) -> None:
        check_nodes(network)
        self.network, self.settings, self._engine_choice = network, settings, engine
        self.scheduled_network = network  # the network of the engine and the schedulers
        self._holds_state = False
        self._build_engine()

    def _build_engine(self) -> None:
        network, settings = self.scheduled_network, self.settings
        raise_if_errors(find_settings_errors(network, settings, self._has_validation))
        rule, arithmetic = settings.build_rule(network), settings.get_arithmetic(network)
        self.engine, self.fallback_reason = create_engine(
            self._engine_choice, network, rule, arithmetic
        )
        self.rule, self.arithmetic = rule, arithmetic

    @contextmanager
    def hold_engine_state(self) -> Iterator[Engine]:
        """Load the weights into the engine on entry; write them back to the graph on exit.

        The context manager is reentrant, so an outer block copies the weights only once.
        """
        if self._holds_state:
            yield self.engine
            return
        self.engine.load_from_graph()
        self._holds_state = True
        try:
            yield self.engine
        finally:
            self._holds_state = False
            self.engine.store_to_graph()

    def _hold_evaluation_engine(self) -> AbstractContextManager[Engine]:
        """Return a context manager for an engine that has the current weights of `network`."""
        return self.hold_engine_state()

    def evaluate_samples(
        self, samples: Samples, field: OutputField = "o", layer: int = -1
    ) -> Evaluation:
        with self._hold_evaluation_engine() as engine:
            return engine.evaluate_samples(samples, field, layer)

    def predict(self, samples: Samples) -> Prediction:
        with self._hold_evaluation_engine() as engine:
            outputs = engine.evaluate_samples(samples).values
            return build_prediction(engine, self.network, samples, outputs)

    def compute_score(self, samples: Samples) -> Score:
        with self._hold_evaluation_engine() as engine:
            score = compute_score(engine, self.network, samples)
        return score if self.rule.loss.has_targets else Score(score.error, None)

    def get_state(self) -> State:
        with self.hold_engine_state() as engine:
            return engine.get_state()

    def clone_scheduler(self, arithmetic: Arithmetic | None = None) -> Scheduler:
        """Return a scheduler in the current state, on a copy of the network."""
        state = self.get_state()
        scheduler = create_scheduler(
            self.scheduled_network.copy(), self.rule, arithmetic or self.arithmetic
        )
        restore_state(scheduler, state)
        return scheduler
