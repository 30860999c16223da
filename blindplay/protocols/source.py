"""The text of a function, without its comments, docstrings and layout."""

import ast
import dis
import linecache
import sys
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

from blindplay.protocols.inspection import code_objects, instructions


def source(code: CodeType) -> str:
    """Its source if that is what runs, which an edited file need not be. Otherwise its instructions."""
    found = _text(code)
    return f"{found} {sys.flags.optimize}" if found else _steps(code)  # that flag drops assertions


def syntax(code: CodeType) -> ast.AST | None:
    """None unless its source is what runs."""
    return ast.parse(found) if (found := _text(code)) else None


def _text(code: CodeType) -> str | None:
    try:
        text: bytes | str = Path(code.co_filename).read_bytes()
    except (OSError, ValueError):  # a notebook's cell
        text = "".join(linecache.getlines(code.co_filename))
    return _sources_in(text).get((code.co_firstlineno, bytecode(code)))


def bytecode(code: CodeType) -> str:
    """Quicker than `source`, but it changes with a docstring."""
    return repr((_frame(code), code.co_code, code.co_names, [_constant(value, bytecode) for value in code.co_consts]))


def _steps(code: CodeType) -> str:
    steps = [
        (s.opname, code.co_consts[s.arg or 0] if s.opcode in dis.hasconst else s.argval) for s in instructions(code)
    ]
    return repr((_frame(code), [(name, _constant(value, _steps)) for name, value in steps]))


def _frame(code: CodeType) -> tuple[Any, ...]:
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & 0xFFFF
    return counts, code.co_varnames, code.co_freevars, code.co_cellvars, code.co_exceptiontable


def _constant(value: Any, of_code: Any) -> Any:
    if isinstance(value, CodeType):
        return [of_code(value)]
    if isinstance(value, frozenset) and not all(isinstance(item, int | float) for item in value):
        return ["set", *sorted(map(repr, value))]  # whose order differs from process to process
    return value


@lru_cache(maxsize=64)
def _sources_in(text: bytes | str) -> dict[tuple[int, str], str]:
    """By first line and bytecode."""
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        functions = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef | ast.Lambda)]
        for node in functions:
            if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
                node.body = node.body[1:]
        starting: dict[tuple[int, str], list[str]] = {}
        for node in functions:
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            starting.setdefault((line, getattr(node, "name", "<lambda>")), []).append(ast.unparse(node))
        codes = code_objects(compile(text, "", "exec", dont_inherit=True))
        found = ((code, starting.get((code.co_firstlineno, code.co_name), [])) for code in codes)
        # Two lambdas on one line cannot be told apart by it.
        return {(code.co_firstlineno, bytecode(code)): texts[0] for code, texts in found if len(texts) == 1}
    return {}
