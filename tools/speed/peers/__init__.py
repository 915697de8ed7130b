"""A module for each implementation that is timed.

`is_supported(workload)` returns whether the peer can run it. `run_workload(workload, epochs,
timer)` starts from the workload's weights, and runs the timed part inside `with timer:`. It returns
a list of arrays: the matrices [to][from] and then the biases, a graph's weights, or the outputs.

A peer whose equations differ from neurosim's describes that in `DEVIATION_NOTE`, and defines
`compute_expected(workload, epochs)`, which returns its reference result, or None if it has none.
"""
