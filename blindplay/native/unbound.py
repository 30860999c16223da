"""Makes compiled code raise where Python would for a variable that has no value yet. Numba reads it as zero."""

from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.ir_utils import build_definitions
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)
def require_bound(typing_context: Any, bound: Any, name: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        with cgutils.if_unlikely(builder, builder.not_(args[0])):
            message = f"`{name.literal_value}` is read before it has a value"
            context.call_conv.return_user_exc(builder, UnboundLocalError, (message,))

    return types.none(types.boolean, name), emit


def guard_variables(function: ir.FunctionIR) -> None:
    """Keep a flag beside each variable that some path reads before it is assigned."""
    blocks = function.blocks
    graph, uses = compute_cfg_from_blocks(blocks), compute_use_defs(blocks)
    entry = blocks[graph.entry_point()]
    needed, size = {label: set(uses.usemap[label]) for label in blocks}, -1  # read, from there on, before assigned
    while size < (size := sum(map(len, needed.values()))):
        for label in blocks:
            for later, _ in graph.successors(label):
                needed[label] |= needed[later] - uses.defmap[label]
    doubtful = sorted(needed[graph.entry_point()])
    flags = {name: ir.Var(entry.scope, f"{name}_is_bound$", entry.loc) for name in doubtful if name[0] != "$"}
    if not flags:
        return
    for flag in flags.values():
        entry.scope.localvars.define(flag.name, flag)

    def temporary(value: Any, body: list[Any]) -> ir.Var:
        body.append(ir.Assign(value, entry.scope.redefine("$bound", value.loc), value.loc))
        return body[-1].target

    for block in blocks.values():
        body = [ir.Assign(ir.Const(False, block.loc), flag, block.loc) for flag in flags.values() if block is entry]
        for step in block.body:
            read = step.list_vars()
            if isinstance(step, ir.Assign):
                read.remove(step.target)
            for name in sorted({variable.name for variable in read} & flags.keys()):
                check = temporary(ir.Global("require_bound", require_bound, step.loc), body)
                label = temporary(ir.Const(name.partition(".")[0], step.loc), body)
                temporary(ir.Expr.call(check, [flags[name], label], (), step.loc), body)
            body.append(step)
            if isinstance(step, ir.Assign) and step.target.name in flags:
                body.append(ir.Assign(ir.Const(True, step.loc), flags[step.target.name], step.loc))
        block.body = body
    function._definitions = build_definitions(blocks)
