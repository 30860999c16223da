"""A rule with a few states of memory, as data, and the moves that it may make."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, Self


class Move(NamedTuple):
    """`code` is the new action, as the rule file writes it."""

    code: str
    meaning: str
    needs: str = ""  # "labels" that all share, or "lag" between an action and its feedback


MOVES = {
    "stay": Move("self.choice", "keep the action"),
    "random": Move("rng.integers(self.k)", "draw an action"),
    "other": Move("another(self.choice, self.k, rng)", "draw one of the other actions"),
    "next": Move("along(self.order, self.choice, 1, self.k)", "the next action in its own random order"),
    "previous": Move("along(self.order, self.choice, -1, self.k)", "the action before, in that order"),
    "skip": Move("along(self.order, self.choice, 2, self.k)", "the next but one, in that order"),
    "back": Move("self.action", "the action that the feedback is about", "lag"),
    "+1": Move("(self.choice + 1) % self.k", "one action up, in the shared numbering", "labels"),
    "-1": Move("(self.choice - 1) % self.k", "one action down", "labels"),
    "+2": Move("(self.choice + 2) % self.k", "two actions up", "labels"),
    "-2": Move("(self.choice - 2) % self.k", "two actions down", "labels"),
    "across": Move("(self.choice + self.k // 2) % self.k", "half way round the actions", "labels"),
    "mirror": Move("self.k - 1 - self.choice", "the same place from the other end", "labels"),
    "first": Move("0", "action 0", "labels"),
}


class Branch(NamedTuple):
    move: str
    state: int


Entry = tuple[Branch, Branch]  # a fair coin picks one


class Automaton(NamedTuple):
    """`table[state][symbol]` is an agent's answer to the symbol. It starts in state 0, on a random action."""

    table: tuple[tuple[Entry, ...], ...]

    @classmethod
    def of(cls, table: list[list[list[Branch]]]) -> Self:
        """Without states that cannot be reached, and numbered as they are met, so that most equal rules are equal."""
        numbers, order = {0: 0}, [0]
        for state in order:
            for entry in table[state]:
                for _, target in sorted(entry):
                    if target not in numbers:
                        numbers[target] = len(order)
                        order.append(target)

        def renumbered(entry: list[Branch]) -> Entry:
            one, other = (Branch(move, numbers[target]) for move, target in entry)
            return (one, other) if one <= other else (other, one)

        return cls(tuple(tuple(map(renumbered, table[state])) for state in order))

    def minimal(self) -> Self:
        """The same rule, with one state for each set of states that no feedback tells apart."""
        kinds, before = [0] * self.states, None  # each state's first twin, refined until that changes nothing
        while kinds != before:
            rows = [
                [sorted(Branch(move, kinds[state]) for move, state in entry) for entry in row] for row in self.table
            ]
            kinds, before = [rows.index(row) for row in rows], kinds
        return self.of(rows)

    def editable(self) -> list[list[list[Branch]]]:
        return [[list(entry) for entry in row] for row in self.table]

    def entries(self) -> Iterator[tuple[int, int, Entry]]:
        """Each with its state and its symbol."""
        return ((state, symbol, entry) for state, row in enumerate(self.table) for symbol, entry in enumerate(row))

    @property
    def states(self) -> int:
        return len(self.table)

    @property
    def moves(self) -> set[str]:
        return {branch.move for _, _, entry in self.entries() for branch in entry}

    def describe(self, symbols: list[str]) -> list[list[tuple[str, str]]]:
        """For each state: what is heard, and what follows. Neighbouring symbols with one answer share a line."""
        described = []
        for state, row in enumerate(self.table):
            lines = []
            for entry, run in groupby(range(len(row)), row.__getitem__):
                first, *rest = (symbols[symbol] for symbol in run)
                ends = [move + f" → {target}" * (target != state) for move, target in dict.fromkeys(entry)]
                heard = "always" if len(rest) + 1 == len(row) else f"{first} … {rest[-1]}" if rest else first
                lines.append((heard, ends[0] if len(ends) == 1 else f"½ {ends[0]}, ½ {ends[1]}"))
            described.append(lines)
        return described
