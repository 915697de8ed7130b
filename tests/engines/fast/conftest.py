import pytest

from neurosim.engines.fast.support import is_extension_built

if is_extension_built():
    from neurosim.engines.fast.hardware import list_instruction_sets

    @pytest.fixture(params=list_instruction_sets())
    def instruction_set(request, monkeypatch):
        """Repeat the test on each instruction set that this processor supports."""
        monkeypatch.setenv("NEUROSIM_INSTRUCTION_SET", request.param)

    pytest.register_assert_rewrite("engine_comparison")
else:
    collect_ignore_glob = ["test_*.py"]
