"""Turns each `WITH.name` into a constant before numba works out types, so that it drops the branches not taken."""

from typing import Any

from numba.core import ir
from numba.core.rewrites import Rewrite, register_rewrite

from blindplay.native.layout import Settings


@register_rewrite("before-inference")
class InlineSettings(Rewrite):
    def match(self, func_ir: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        self.func_ir, self.block = func_ir, block
        loads = [step for step in block.find_insts(ir.Assign) if isinstance(step.value, ir.Global)]
        self.loads = {step.target.name: step for step in loads if isinstance(step.value.value, Settings)}
        return bool(self.loads)

    def apply(self) -> Any:
        for step in self.block.find_insts(ir.Assign):
            read = step.value
            if isinstance(read, ir.Expr) and read.op == "getattr" and read.value.name in self.loads:
                step.value = ir.Global(read.attr, getattr(self.loads[read.value.name].value.value, read.attr), read.loc)
                known = self.func_ir._definitions[step.target.name]
                known[known.index(read)] = step.value
        for step in self.loads.values():
            step.value = ir.Const(None, step.loc)
        return self.block
