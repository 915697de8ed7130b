"""Studies of a network: sweeps, cross-validation, analyses and the diagnosis of training."""
