"""The numba pipeline for blindplay's own code, which needs few of numba's passes."""

from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass

from blindplay.native.fragments import Fragment

READING = (
    untyped_passes.TranslateByteCode,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
)

_read: dict[Any, Any] = {}


@register_pass(mutates_CFG=False, analysis_only=False)
class Read(FunctionPass):
    """An engine method is compiled for each rule and game, but all that comes before typing is done once."""

    _name = "blindplay_read"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_id.func
        scope = [*sorted(function.__globals__.items()), *(("", x.cell_contents) for x in function.__closure__ or ())]
        key = function.__code__, *((name, id(value)) for name, value in scope)
        if key not in _read:  # the entry keeps the function, and so the objects with these ids
            for step in READING:
                step().run_pass(state)
            _read[key] = state.func_ir
        state.func_ir = _read[key].copy()  # later passes change blocks, but no statement
        state.func_ir.func_id = state.func_id
        return True


class Lean(Fragment):
    def define_pipelines(self) -> list[Any]:
        typing = untyped_passes.FixupArgs, typed_passes.NopythonTypeInference, typed_passes.PreLowerStripPhis
        counting = [typed_passes.IRLegalization] * self.state.flags.nrt  # it marks where each variable ends
        pipeline = PassManager("lean")
        for step in (Read, *typing, *counting, typed_passes.NativeLowering, typed_passes.NoPythonBackend):
            pipeline.add_pass(step)
        pipeline.finalize()
        return [pipeline]
