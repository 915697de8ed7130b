"""A neuron-level simulator of perceptrons and backpropagation."""

# The imports are lazy, so that a command loads only the modules that it uses.
lazy from neurosim.core.activations import Activation, register_activation
lazy from neurosim.core.context import Context
lazy from neurosim.core.network import Network
lazy from neurosim.core.neuron import Neuron
lazy from neurosim.core.optimizers import Optimizer
lazy from neurosim.errors import InputError
lazy from neurosim.model.model import open_model
lazy from neurosim.oracle import check, probe_tests
lazy from neurosim.oracle.assignments.api import assignment_tests, check_assignment
lazy from neurosim.oracle.assignments.definition import Assignment
lazy from neurosim.oracle.operations.api import check_operation, operation_tests
lazy from neurosim.render.notebook import worked
lazy from neurosim.scenario.saving import save
lazy from neurosim.scenario.scenario import load
lazy from neurosim.studies.diagnosis.api import diagnose
lazy from neurosim.studies.sweep import sweep
lazy from neurosim.teaching.marking.api import mark
lazy from neurosim.training.api import predict, train
lazy from neurosim.training.predictor import Predictor
lazy from neurosim.training.raam import StackMemory, TreeMemory

__all__ = [
    "Activation",
    "Assignment",
    "Context",
    "InputError",
    "Network",
    "Neuron",
    "Optimizer",
    "Predictor",
    "StackMemory",
    "TreeMemory",
    "assignment_tests",
    "check",
    "check_assignment",
    "check_operation",
    "diagnose",
    "load",
    "mark",
    "open_model",
    "operation_tests",
    "predict",
    "probe_tests",
    "register_activation",
    "save",
    "sweep",
    "train",
    "worked",
]
