"""The network, the equations, and the scheduler that evaluates them. Performs no printing."""
