"""The numba pipeline for a user's code, which either means what it does in Python or is not compiled.

`audit` says what compiles. Where that depends on the values, `guards` and `unbound` add a check that raises.
"""

import dis
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.core.typed_passes import NativeLowering, PreLowerStripPhis
from numba.core.untyped_passes import InlineClosureLikes

from blindplay.native.audit import Audit
from blindplay.native.fragments import Fragment
from blindplay.native.guards import GuardedLower
from blindplay.native.unbound import guard_variables
from blindplay.protocols.errors import Uncompilable

# Numba ignores the first, and a handler would catch errors that only compiled code raises.
STATEMENTS = {"DELETE_FAST": "del", "PUSH_EXC_INFO": "try", "YIELD_VALUE": "yield"}
ZEROED = {"empty": "zeros", "empty_like": "zeros_like"}  # fresh memory may hold what another agent computed


@register_pass(mutates_CFG=False, analysis_only=False)
class Initialise(FunctionPass):
    _name = "blindplay_initialise"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        for expr in (expr for block in function.blocks.values() for expr in block.find_exprs("getattr")):
            owner = guard(get_definition, function, expr.value)
            if isinstance(owner, ir.Global | ir.FreeVar) and owner.value is np:
                expr.attr = ZEROED.get(expr.attr, expr.attr)
        guard_variables(function)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class Allow(FunctionPass):
    _name = "blindplay_allow"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        audit = Audit(state.func_ir, state.typemap)
        audit.run()
        for block in state.func_ir.blocks.values():
            block.body = [step for step in block.body if not audit.puts_back(step)]
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class Guard(NativeLowering):
    _name = "blindplay_guard"
    lowering_class = GuardedLower


class Faithful(Fragment):
    def compile_extra(self, function: Any) -> Any:
        for step in dis.get_instructions(function):
            if step.opname in STATEMENTS:
                raise Uncompilable(f"it uses `{STATEMENTS[step.opname]}`, which compiled code treats in its own way")
        return super().compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(Guard if step is NativeLowering else step, name) for step, name in pipeline.passes]
        pipeline.add_pass_after(Initialise, InlineClosureLikes)
        pipeline.add_pass_after(Allow, PreLowerStripPhis)
        pipeline.finalize()
        return [pipeline]
