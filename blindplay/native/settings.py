"""Writes the settings of a class of the engine into its methods, so that the branches not taken cost nothing."""

import ast
import inspect
import sys
import textwrap
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType

_sources: dict[str, str] = {}


@dataclass(frozen=True)
class Settings:
    """What a class of the engine is compiled for. Its methods read them as `WITH.name`."""

    def __init_subclass__(cls) -> None:
        # Read on import, so that a file which is replaced later does not pass for the code that runs.
        _sources[cls.__module__] = Path(sys.modules[cls.__module__].__file__ or "").read_text(encoding="utf-8")


@lru_cache(maxsize=1024)
def specialised(method: FunctionType, settings: Settings | None) -> FunctionType:
    """A copy in which each `WITH.name` is a constant or, unless it is a number, a global. Python drops dead code."""
    if settings is None or "WITH" not in method.__code__.co_names:
        return method
    functions = {f"WITH_{name}": value for name, value in vars(settings).items() if not isinstance(value, int)}

    class Writer(ast.NodeTransformer):
        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            if not (isinstance(node.value, ast.Name) and node.value.id == "WITH"):
                return self.generic_visit(node)
            name, value = f"WITH_{node.attr}", getattr(settings, node.attr)
            return ast.copy_location(
                ast.Constant(value) if isinstance(value, int) else ast.Name(name, ast.Load()), node
            )

    code = method.__code__
    lines = inspect.getblock(_sources[method.__module__].splitlines(keepends=True)[code.co_firstlineno - 1 :])
    tree = Writer().visit(ast.parse("\n" * (code.co_firstlineno - 1) + textwrap.dedent("".join(lines))))
    body = next(x for x in compile(tree, code.co_filename, "exec").co_consts if _is_named(x, code.co_name))
    return FunctionType(body, method.__globals__ | functions)


def _is_named(constant: object, name: str) -> bool:
    return isinstance(constant, CodeType) and constant.co_name == name
