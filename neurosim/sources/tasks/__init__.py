"""The values of `data.task`. To add one, write a `TaskSource` subclass and list it in `TASKS`."""

from neurosim.sources.tasks.boolean import BOOLEAN_FUNCTIONS

# "module:class", so that only the task that a scenario names is imported.
TASKS = {
    **dict.fromkeys(BOOLEAN_FUNCTIONS, "boolean:BooleanTask"),
    "symmetry": "symmetry:SymmetryTask",
    "truth-table": "truth_table:TruthTableTask",
    "encoder": "encoder:EncoderTask",
    "function": "function:FunctionTask",
    "sequential-xor": "sequential_xor:SequentialXorTask",
    "delayed-recall": "delayed_recall:DelayedRecallTask",
    "reber": "reber:ReberTask",
    "strings": "strings:StringsTask",
    "sequences": "sequences:SequencesTask",
    "stack": "stack:StackTask",
    "trees": "trees:TreesTask",
    "nettalk": "nettalk:NettalkTask",
}
