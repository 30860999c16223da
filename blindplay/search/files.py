"""The three files of a search: the rule, its diagram and the checkpoint. None replaces a file that is the user's."""

import os
from pathlib import Path
from typing import Any

from blindplay.protocols.atomic import atomic
from blindplay.protocols.errors import InputError
from blindplay.search.automaton import Automaton
from blindplay.search.checkpoint import Checkpoint
from blindplay.search.diagram import draw
from blindplay.search.space import Space

SUFFIX = ".search.json"


class Files:
    def __init__(self, out: str | os.PathLike[str]) -> None:
        self.rule = Path(out).expanduser()
        if self.rule.suffix != ".py":
            raise InputError(f"a search writes a Python file, so out must end in .py, which {out} does not")
        self.diagram, self.checkpoint = self.rule.with_suffix(".png"), self.rule.with_suffix(SUFFIX)

    def open(self, fresh: Checkpoint) -> Checkpoint:
        """The stored state if it is that of this search, and otherwise `fresh`."""
        state = Checkpoint.load(self.checkpoint) if self.checkpoint.exists() else fresh
        if state.settings != fresh.settings:
            differing = [name for name in fresh.settings if state.settings.get(name) != fresh.settings[name]]
            raise InputError(
                f"{self.checkpoint} belongs to a search that differs in its {', '.join(differing)}; choose another "
                f"out, with start={self.rule} to build on that search"
            )
        for path in (self.rule, self.diagram):
            if path.exists() and not state.best:
                raise InputError(f"{path} exists, and a search never replaces a file; choose another out")
        if not self.rule.parent.is_dir():
            raise InputError(f"there is no folder {self.rule.parent}")
        return state

    def write(self, source: str, automaton: Automaton, symbols: list[str]) -> None:
        if not self.rule.exists():
            with atomic(self.rule, f".{self.rule.name}.tmp") as scratch:
                scratch.write_text(source, "utf-8")
        elif self.rule.read_text("utf-8", "replace") != source:
            raise InputError(f"{self.rule} is not as the search wrote it; move it away to get the search's rule again")
        if not self.diagram.exists():
            with atomic(self.diagram, f".{self.diagram.name}.tmp") as scratch:
                draw(automaton, symbols).savefig(scratch, format="png", dpi=130)


def starting_rule(start: Any, space: Space) -> Automaton:
    """The best rule of an earlier search, given as its `Finding`, its rule file or its checkpoint."""
    if isinstance(start, str | os.PathLike):
        path = Path(start).expanduser()
        stored = Checkpoint.load(path.with_suffix(SUFFIX) if path.suffix == ".py" else path)
        if not (rules := stored.best or stored.leaders or stored.seeds):
            raise InputError(f"the search of {start} has no rule yet")
        automaton, symbols = rules[-1], stored.symbols
    elif hasattr(start, "automaton"):
        automaton, symbols = start.automaton, start.symbols
    else:
        raise InputError(f"start is the result of an earlier search, or its file, not {start!r}")
    if symbols == ["not collided", "collided"] and (collisions := space.collisions()):
        automaton = Automaton(tuple(tuple(row[collided] for collided in collisions) for row in automaton.table))
    elif symbols != space.words:
        raise InputError(f"the rule to start from hears {'; '.join(symbols)}, but these hear {'; '.join(space.words)}")
    if automaton.states > space.states:
        raise InputError(f"the rule to start from has {automaton.states} states, which is more than {space.states}")
    if lacking := automaton.moves - set(space.moves):
        raise InputError(f"the rule to start from has the move {min(lacking)}, which these restrictions rule out")
    return automaton
