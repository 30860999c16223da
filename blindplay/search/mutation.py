"""Where a search starts, and the changes that it tries."""

from collections.abc import Iterator
from itertools import permutations

from blindplay.protocols.streams import Rng
from blindplay.search.automaton import Automaton, Branch
from blindplay.search.space import Space

Table = list[list[list[Branch]]]


def seeds(space: Space) -> list[Automaton]:
    """The simple known rules: stay on hearing one symbol, for now or for good, and otherwise make one kind of move.

    They include naive, freeze, basic-simple and win-stay-lose-shift. A random automaton seldom reaches a goal at all,
    and so gives a search nothing to climb.
    """
    found, symbols, stay = [], range(len(space.symbols)), Branch("stay", 0)
    moves = [name for name in space.moves if name in ("random", "other", "next", "first") or name.startswith("to ")]
    for content in sorted({*symbols[:2], symbols[-1]}):
        for leave in ([Branch(move, 0), tails] for move in moves[:6] for tails in (Branch(move, 0), stay)):
            found.append(Automaton.of([[[stay] * 2 if symbol == content else leave for symbol in symbols]]))
            if space.states > 1:
                kept = [Branch("stay", 1)] * 2
                first = [kept if symbol == content else leave for symbol in symbols]
                found.append(Automaton.of([first, [kept for _ in symbols]]))
    if "back" in space.moves and space.states > 3:
        leaves = (("next", "skip"), ("other", "other"))
        found += [_trusting(space, leave, credit) for leave in leaves for credit in range(min(3, space.states - 2))]
    return list(dict.fromkeys(found))


def _trusting(space: Space, leave: tuple[str, str], credit: int) -> Automaton:
    """For late feedback: probe until the first symbol is heard, go back there, and then count trust in that action."""
    away, others = [Branch(move, 0) for move in leave], len(space.symbols) - 1
    table = [[[Branch("back", 1)] * 2, *[away] * others], [[Branch("stay", 2 + credit)] * 2] * (1 + others)]
    for state in range(2, space.states):
        up, down = Branch("stay", min(state + 1, space.states - 1)), Branch("stay", state - 1)
        table.append([[up, up], *[away if state == 2 else [down, down]] * others])
    return Automaton.of(table)


def mutate(automaton: Automaton, space: Space, rng: Rng) -> Automaton:
    """One change, or less often several: some gains need two at once."""
    table, moves = automaton.editable(), list(space.moves)
    place = None
    while place is None or rng.random() < 0.45:
        place = _change(table, place, moves, space.states, rng)
    return Automaton.of(table)


def _change(table: Table, near: int | None, moves: list[str], states: int, rng: Rng) -> int:
    """Change one entry, in the state `near` if a coin says so. Returns the state that the entry now leads to."""
    row = table[near if near is not None and rng.random() < 0.5 else rng.integers(len(table))]
    symbol, side, kind = rng.integers(len(row)), rng.integers(2), rng.random()
    move, target = row[symbol][side]
    if kind < 0.55:
        move = "stay" if rng.random() < 0.15 else moves[rng.integers(len(moves))]
    if 0.35 < kind < 0.75:
        target = rng.integers(len(table))
    elif 0.75 < kind < 0.9 and states > 1:  # a copy of the target, which then differs in one entry
        table.append([list(entry) for entry in table[target]])
        target = len(table) - 1
    elif kind > 0.95:
        move, target = table[rng.integers(len(table))][symbol][rng.integers(2)]
    row[symbol][side] = Branch(move, target)
    if kind > 0.9 or rng.random() < 0.6:
        row[symbol][1 - side] = row[symbol][side]
    if len(row) > 2 and rng.random() < 0.3:  # large counts usually call for the same answer
        row[symbol:] = [list(row[symbol]) for _ in row[symbol:]]
    if 0.75 < kind < 0.9 and states > 1:
        if len(table) > states:
            gone = 1 + rng.integers(states - 1)
            _merge(table, gone, (gone + 1 + rng.integers(states)) % len(table))
            _merge(table, target, gone)
            table[gone], target = table[-1], gone
            table.pop()
        entry = table[target][rng.integers(len(row))]
        move, after = entry[side]
        entry[side] = (
            Branch(moves[rng.integers(len(moves))], after) if kind < 0.84 else Branch(move, rng.integers(len(table)))
        )
        if rng.random() < 0.6:
            entry[1 - side] = entry[side]
    return target


def _merge(table: Table, gone: int, kept: int) -> None:
    for row in table:
        for entry in row:
            entry[:] = [Branch(move, kept if target == gone else target) for move, target in entry]


def simplifications(automaton: Automaton) -> Iterator[Automaton]:
    """Those with one state fewer, then with one coin fewer, then with one entry made like the last in its state."""
    for gone, kept in permutations(range(automaton.states), 2):
        if gone:
            _merge(table := automaton.editable(), gone, kept)
            yield Automaton.of(table)
    for state, symbol, entry in automaton.entries():
        row = automaton.table[state]
        options = [[branch] * 2 for branch in entry if entry[0] != entry[1]]
        for option in options + [list(row[-1])] * (symbol > 0 and entry != row[-1] and row[-1][0] == row[-1][1]):
            table = automaton.editable()
            table[state][symbol] = option
            yield Automaton.of(table)
