"""Turns automata into rules: one rule that plays any table, and a readable file for one table.

Both are written from the same pieces and draw the same random numbers, so they give the same histories.
"""

import os
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from blindplay.protocols.fields import Ints
from blindplay.protocols.kinds import is_builtin
from blindplay.protocols.rule import Rule
from blindplay.search.automaton import Automaton, Branch, Entry
from blindplay.search.space import Reading, Space

HELPERS = {
    "another": '''
def another(action, k, rng):
    """Uniform among the other actions."""
    return (action + 1 + rng.integers(max(1, k - 1))) % k
''',
    "along": '''
def along(order, action, step, k):
    """The action `step` places further round the random order with this key."""
    return permute(order, (permute(order, action, k, True) + step) % k, k, False)
''',
    "seek": '''
def seek(entries, wanted, most, action, rng):
    """Uniform among the actions whose entry, capped at `most`, is `wanted`. If there is none, `action`."""
    found = 0
    for entry in entries:
        found += min(int(entry), most) == wanted
    left = rng.integers(max(1, found))
    for index in range(len(entries)):
        left -= min(int(entries[index]), most) == wanted
        if left < 0:
            return index
    return action
''',
}

RULE = '''
class Found(Rule):
    """{summary}"""

    sees = {sees}{members}
    state: int
    choice: int  # the action that it plays next

    def start(self, rng):
        self.choice = rng.integers(self.k){start}

    def act(self, rng):
        return self.choice

    def learn(self, {arguments}, rng):
{learn}
'''
LOADING = "from blindplay.protocols.channel import Channel\nfrom blindplay.protocols.loading import load_class\n"
COIN = "rng.random() < 0.5"
SURE, FLIPPING, RESTING = range(3)  # the kinds of entry
RESTS = "self.choice == self.action"  # which late feedback or a tremble can make false


def table_rule(space: Space) -> type[Rule]:
    """The rule that plays whichever automaton its parameter `table` holds, so that one kernel serves a whole search."""
    lines = ["symbol = 0"]
    for one in space.readings:
        place = f"min(max(int({one.variable}), {one.low}), {one.high}) - {one.low}"
        lines.append(f"symbol = symbol * {one.high - one.low + 1} + {place}")
    lines += [
        "at = 5 * (self.state * self.symbols + symbol)",
        f"self.asleep = self.table[at + 4] == {RESTING} and {RESTS}",
        f"if self.table[at + 4] == {FLIPPING} and not {COIN}:",
        "    at += 2",
        "move, self.state = self.table[at], self.table[at + 1]",
    ]
    lines += _choose([(f"move == {i}", [f"self.choice = {move.code}"]) for i, move in enumerate(space.moves.values())])
    members = ["table: Ints = IDLE", f"symbols: int = {len(space.symbols)}"]
    idle = np.zeros(5 * len(space.symbols), np.int64)
    return load(_module(space, "Plays `table`.", members, lines, None), space, Ints=Ints, IDLE=idle)


def packed(automaton: Automaton, space: Space) -> Ints:
    """The parameter `table`. An entry is each branch's move and state, and then its kind."""
    numbers, words = {name: number for number, name in enumerate(space.moves)}, []
    for state, _, (heads, tails) in automaton.entries():
        kind = FLIPPING if heads != tails else RESTING if heads == ("stay", state) else SURE
        words += [numbers[heads.move], heads.state, numbers[tails.move], tails.state, kind]
    return np.array(words, np.int64)


def rule_source(automaton: Automaton, space: Space, summary: str, folder: Path | None = None) -> str:
    """A rule file. `summary` becomes the docstring of its class, `Found`.

    It stands alone, but for a user's channel, which it loads by its path from `folder`.
    """

    def branch(state: int, taken: Branch) -> list[str]:
        lines = [f"self.choice = {space.moves[taken.move].code}  # {taken.move}"] * (taken.move != "stay")
        return lines + [f"self.state = {taken.state}"] * (taken.state != state)

    def entry(state: int, both: Entry) -> list[str]:
        heads, tails = (branch(state, taken) for taken in both)
        return _choose([(COIN, heads), ("", tails)]) if heads or tails else [f"self.asleep = {RESTS}"]

    tests = [" and ".join(map(Reading.test, space.readings, symbol)) for symbol in space.symbols]
    rows = [
        (f"self.state == {state}", _choose([(test, entry(state, both)) for test, both in zip(tests, row, strict=True)]))
        for state, row in enumerate(automaton.table)
    ]
    lines = _choose(rows, flat=False)
    opening = ["self.asleep = False"] * ("asleep" in str(lines))
    knows = ['knows = "labels"'] * any(space.moves[move].needs == "labels" for move in automaton.moves)
    return _module(space, summary, knows, opening + lines, folder)


def load(source: str, space: Space, **names: Any) -> type[Rule]:
    scope: dict[str, Any] = {one.channel.__name__: one.channel for one in space.readings}
    scope |= names | {"__name__": "automaton"}
    exec(source, scope)
    return scope["Found"]


def _choose(cases: list[tuple[str, list[str]]], flat: bool = True) -> list[str]:
    """An if statement over cases of which exactly one holds. The last becomes `else`, with any that act like it."""
    rest = cases[-1][1]
    lines: list[str] = []
    for test, body in cases:
        if body != rest:
            lines += [f"{'elif' if lines else 'if'} {test}:", *(f"    {line}" for line in body or ["pass"])]
    if not (lines and rest):
        return lines or rest
    if flat and rest[0].startswith("if "):
        return [*lines, "el" + rest[0], *rest[1:]]
    return [*lines, "else:", *(f"    {line}" for line in rest)]


def _module(space: Space, summary: str, members: list[str], learn: list[str], folder: Path | None) -> str:
    learn = [f"{one.variable} = {one.argument}[self.action]" for one in space.readings if one.per_action] + learn
    used = [name for name in HELPERS if f" {name}(" in str(learn)]
    channels = [one.channel.__name__ for one in space.readings]
    ordered = "along" in used
    words = summary.encode("unicode_escape").decode().replace('"', '\\"').replace("\\n", "\n")
    rule = RULE.format(
        summary=textwrap.indent(words, "    ").lstrip() + "\n    " * ("\n" in words),
        sees=", ".join(channels),
        members="".join(f"\n    {line}" for line in members + ["order: int  # the key of its own order"] * ordered),
        start="\n        self.order = rng.bits()" * ordered,
        arguments=", ".join(one.argument for one in space.readings),
        learn=textwrap.indent("\n".join(learn), " " * 8),
    )
    names = [one.channel.__name__ for one in space.readings if is_builtin(one.channel)]
    imports = f"from blindplay import {', '.join(sorted([*names, 'Rule', *['permute'] * ordered]))}\n"
    if folder and (own := [one for one in space.readings if one.file]):
        imports = f"from pathlib import Path\n\n{imports}{LOADING}\n"
        for one in own:
            name, path = one.channel.__name__, os.path.relpath(Path(one.file).expanduser().resolve(), folder.resolve())
            imports += f"{name} = load_class(Path(__file__).parent / {path!r}, {name!r}, Channel)\n"
    return "\n".join([imports, *(HELPERS[name] for name in used), rule])
