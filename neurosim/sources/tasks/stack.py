"""A RAAM that stores every stack of `depth` bits."""

from pydantic import Field

from neurosim.data.trees import Forest
from neurosim.sources.source import Dataset, SourceContext
from neurosim.sources.tasks.memory import MemoryTask, require_input_count
from neurosim.sources.tasks.task import generate_bit_patterns
from neurosim.training.raam import StackMemory, build_stack_leaves, build_stack_tree


class StackTask(MemoryTask):
    depth: int = Field(default=7, ge=1, le=14)

    def build_dataset(self, context: SourceContext) -> Dataset:
        width = require_input_count(context, "[11, 10, 11]") - 1
        stacks = generate_bit_patterns(self.depth).tolist()
        forest = Forest(map(build_stack_tree, stacks), build_stack_leaves(width), width + 1)
        return self.build_memory_dataset(forest, width, StackMemory, {"recall": stacks})
