"""What makes two cells the same, so that stored trials are reused exactly when they would be played alike."""

import ast
import hashlib
import linecache
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, get_args

from blindplay.engine.experiment import HISTORY_VERSION, Experiment, Group
from blindplay.protocols.definition import Definition
from blindplay.protocols.inspection import code_objects, describe, is_library, references


def short_hash(*parts: Any) -> str:
    return hashlib.sha256(describe(parts).encode()).hexdigest()[:20]


def cell_key(experiment: Experiment) -> str:
    """Placement and the number of trials are no part of it, since they change no trial."""
    recording, stop = experiment.recording, experiment.stop
    return short_hash(
        HISTORY_VERSION,
        experiment.game.fingerprint,
        [_group(group) for group in experiment.groups],
        (experiment.rounds, stop.when, stop.share, stop.window, experiment.seed),
        sorted(experiment.restrictions.active().items()),
        (hashlib.sha256(repr(recording.rounds).encode()).digest(), recording.actions, sorted(recording.state)),
    )


def _group(group: Group) -> str:
    definition = group.plan.definition
    if definition.builtin:  # HISTORY_VERSION vouches for its code and for what it prepares
        code, values = definition.name, {name: group.values[name] for name in definition.defaults}
    else:
        code, values = source_hash(definition), dict(group.values)
    seats = group.seats if isinstance(group.seats, range) else group.seats.astype("<i8")
    return short_hash(code, Sources("").of(dict(sorted(values.items()))), seats, bool(group.plan.obstacle))


@lru_cache(maxsize=1024)
def source_hash(definition: Definition) -> str:
    """Of a rule's code, with its helpers and the constants that they read. Comments and layout do not count."""
    sources = Sources(definition.cls.__module__.partition(".")[0])
    hints = [sorted(hints.items()) for hints in (definition.hints, definition.summary_hints)]
    declared = [channel.name for channel in definition.sees], definition.knows
    return short_hash(sources.of(definition.cls), sources.of(hints), declared)


class Sources:
    """Replaces the functions and classes in a value by their source, leaving out all libraries but `home`."""

    def __init__(self, home: str) -> None:
        self.home = home
        self.seen: set[int] = set()

    def of(self, value: Any) -> str:
        if isinstance(value, int | float | str | None):
            return repr(value)
        if isinstance(value, dict):
            value = list(value.items())
        if isinstance(value, staticmethod | classmethod | property | partial):
            value = [getattr(value, name, None) for name in ("__func__", "fget", "func", "args", "keywords")]
        if isinstance(value, list | tuple):
            return short_hash(*map(self.of, value))
        if arguments := get_args(value):  # an annotation, which may hold a function for its shape
            return self.of(arguments)
        if callable(value):
            value = getattr(value, "__wrapped__", value) if not isinstance(value, FunctionType | type) else value
        owner = value if isinstance(value, FunctionType | type) else type(value)
        if id(value) in self.seen or not self._counts(owner):
            return describe(value)
        self.seen.add(id(value))
        if isinstance(value, FunctionType):
            used = sorted(references(value).items())
            return self.of([_source(value.__code__), value.__defaults__, value.__kwdefaults__, used])
        if isinstance(value, type):
            members = [(k, v) for k, v in sorted(vars(value).items()) if k[:2] != "__" or isinstance(v, FunctionType)]
            return self.of([value.__bases__, [(k, v) for k, v in members if k not in ("_abc_impl", "source")]])
        return self.of([owner, describe(value)])

    def _counts(self, owner: Any) -> bool:
        module = owner.__module__ or ""
        if module.startswith("blindplay."):
            return self.home == "blindplay" and module.startswith("blindplay.rules.")
        return module.partition(".")[0] == self.home or not is_library(owner, short_hash)


def _source(code: CodeType) -> str:
    """The function's source if it is what runs, which an edited file need not be. Otherwise its bytecode."""
    try:
        text: bytes | str = Path(code.co_filename).read_bytes()
    except (OSError, ValueError):  # a notebook's cell
        text = "".join(linecache.getlines(code.co_filename))
    return _sources_in(text).get((code.co_firstlineno, describe(code)), describe(code))


@lru_cache(maxsize=64)
def _sources_in(text: bytes | str) -> dict[tuple[int, str], str]:
    try:
        tree, module = ast.parse(text), compile(text, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}
    starting: dict[int, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            line = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            starting[line] = starting.get(line, "") + ast.unparse(node)
    codes = [code for code in code_objects(module) if code.co_firstlineno in starting]
    lines = [code.co_firstlineno for code in codes if code.co_name == "<lambda>"]
    # Two lambdas on one line cannot be told apart by it.
    return {
        (c.co_firstlineno, describe(c)): starting[c.co_firstlineno] for c in codes if lines.count(c.co_firstlineno) < 2
    }
