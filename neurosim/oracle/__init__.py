"""The oracle: checks any implementation of backpropagation, and identifies its fault."""

# Lazy, so that a submission's process starts without importing these modules.
lazy from neurosim.oracle.api import check, probe_tests
lazy from neurosim.oracle.diagnosis.report import CheckReport
lazy from neurosim.oracle.probes.probe import Probe

__all__ = ["CheckReport", "Probe", "check", "probe_tests"]
