"""Gambit's .nfg format."""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from functools import cache

import numpy as np

from blindplay.games.arrays import MAX_PAYOFF, check_size
from blindplay.games.formats.nfg_labels import from_comment, plain_names, to_comment
from blindplay.games.normal_form import MAX_AGENTS, NormalForm
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats
from blindplay.protocols.names import Names

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}"]|[^\s{}",]+', re.DOTALL)  # commas only separate
_DECIMAL = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]++)([eE][+-]?[0-9]++)?")
_FRACTION = re.compile(r"([+-]?[0-9]{1,400})/([0-9]{1,400})")


def parse_number(text: str) -> float:
    """A decimal or a fraction, rounded once, so that equal numbers stay equal however they are spelled."""
    value: float | Fraction
    if _DECIMAL.fullmatch(text):
        value = float(text)
    elif (match := _FRACTION.fullmatch(text)) and int(match[2]):
        value = Fraction(int(match[1]), int(match[2]))
    else:
        raise InputError(f"expected a number such as 2, -0.5 or 1/3, found {_shown(text)}")
    if not -MAX_PAYOFF <= value <= MAX_PAYOFF:
        raise InputError(f"{_shown(text)} is not within ±{MAX_PAYOFF}")
    return float(value)


def parse_nfg(text: str, source: str) -> NormalForm:
    """The game in `text`. Errors name `source` and the line."""
    reader = _Reader(text)
    try:
        return reader.game()
    except InputError as error:
        line = text.count("\n", 0, reader.position) + 1
        raise InputError(f"{source}, line {line}: {error}") from None


def format_nfg(game: NormalForm) -> str:
    """The game with its labels and a payoff body, one outcome to a line."""
    rows = _reverse_agents(game.table).reshape(-1, game.n).tolist()
    labels = [[game.label(seat, a) for a in range(count)] for seat, count in enumerate(game.shape)]
    exact = labels, list(map(game.agent, range(game.n))), game.names.title or game.name
    plain = plain_names(game.action_counts, *exact)
    comment = "" if plain == Names.checked(game.action_counts, *exact) else to_comment(exact)
    header = f"NFG 1 R {_quoted(plain.title)} {_braced(plain.agents)}"
    spell = cache(_spelled)
    body = (" ".join(map(spell, row)) for row in rows)
    return "\n".join([header, "{", *map(_braced, plain.labels), "}", _quoted(comment), "", *body, ""])


class _Reader:
    """Errors are raised before the token at fault is passed, so that `position` points at it."""

    def __init__(self, text: str) -> None:
        self.matches, self.position = _TOKEN.finditer(text), 0
        self.advance()

    def advance(self) -> None:
        match = next(self.matches, None)
        self.token, self.position = (match[0], match.start()) if match else ("", self.position)

    def accept(self, *tokens: str) -> bool:
        if found := self.token in tokens:
            self.advance()
        return found

    def expect(self, what: str, *tokens: str) -> None:
        if not self.accept(*tokens):
            raise InputError(f"expected {what}, found {_shown(self.token)}")

    def string(self, what: str) -> str:
        if self.token == '"':
            raise InputError("a quotation mark is never closed")
        if not self.token.startswith('"'):
            raise InputError(f"expected {what} in quotation marks, found {_shown(self.token)}")
        text = re.sub(r'\\(["\\])', r"\1", self.token[1:-1])
        self.advance()
        return text

    def strings(self, what: str) -> list[str]:
        self.expect(f"'{{' before {what}", "{")
        found = [self.string(what)]
        while not self.accept("}"):
            found.append(self.string(f"'}}' or {what}"))
        return found

    def whole(self, what: str, low: int, high: int) -> int:
        if not re.fullmatch("[0-9]{1,18}", self.token) or not low <= (value := int(self.token)) <= high:
            raise InputError(f"expected {what} from {low} to {high:,}, found {_shown(self.token)}")
        self.advance()
        return value

    def number(self) -> float:
        value = parse_number(self.token)
        self.advance()
        return value

    def run(self, count: int, what: str, end: str, outcomes: int | None = None) -> list[float]:
        """Exactly `count` payoffs, or outcome numbers up to `outcomes`, and then `end`."""
        values: list[float] = []
        first_extra = None
        while self.token not in (end, ""):
            if len(values) == count:
                first_extra = self.position
            values.append(self.number() if outcomes is None else self.whole("an outcome number", 0, outcomes))
        if len(values) != count:
            self.position = first_extra or self.position
            raise InputError(f"expected {count:,} {what}, found {len(values):,}")
        self.expect(repr(end), end)
        return values

    def game(self) -> NormalForm:
        self.expect("a Gambit normal-form game, which starts with NFG", "NFG")
        self.expect("format version 1", "1")
        self.expect("R or D", "R", "D")
        title, agents = self.string("the title"), self.strings("an agent's name")
        if len(agents) > MAX_AGENTS:
            raise InputError(f"a payoff table holds at most {MAX_AGENTS} agents, not {len(agents)}")
        counts, labels = self.actions(len(agents))
        comment = self.string("the comment") if self.token.startswith('"') else ""
        rows = self.body(len(agents), math.prod(counts))
        game = NormalForm(_reverse_agents(rows.reshape(*counts[::-1], len(agents)))).set_names(labels, agents, title)
        game.names = from_comment(comment, game.action_counts, game.names)
        return game

    def actions(self, n: int) -> tuple[list[int], list[list[str]] | None]:
        self.expect("'{' before the actions", "{")
        labels = []
        counts = []
        labelled = self.token == "{"
        while self.token != "}":
            if labelled:
                labels.append(self.strings("an action's label"))
            counts.append(len(labels[-1]) if labelled else self.whole("an action count", 1, 10**9))
        if len(counts) != n:
            raise InputError(f"expected the actions of {n} agents, found those of {len(counts)}")
        check_size("this game", n * math.prod(counts))
        self.advance()
        return counts, labels or None

    def body(self, n: int, profiles: int) -> Floats:
        if not self.accept("{"):
            return np.array(self.run(n * profiles, f"payoffs ({n} for each of {profiles:,} profiles)", ""))
        outcomes = [[0.0] * n]
        while not self.accept("}"):
            self.expect("'{' before an outcome, or '}' after the last", "{")
            self.string("the outcome's name")
            outcomes.append(self.run(n, "payoffs in this outcome", "}"))
        chosen = self.run(profiles, "outcome numbers, one per profile", "", len(outcomes) - 1)
        return np.array(outcomes)[np.array(chosen, np.int64)]


def _reverse_agents(table: Floats) -> Floats:
    """In a file the first agent's action changes fastest; in a table, the last one's."""
    n = table.ndim - 1
    return table.transpose(*reversed(range(n)), n)


def _spelled(value: float) -> str:
    """Gambit computes exactly, so a third is written as 1/3."""
    text = repr(value).removesuffix(".0").replace("e+", "e")
    if len(text) > 15 and abs(value) < 1e6 and float(fraction := Fraction(value).limit_denominator(1000)) == value:
        return str(fraction)
    return text


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def _braced(texts: Iterable[str]) -> str:
    return "{ " + " ".join(map(_quoted, texts)) + " }"


def _shown(token: str) -> str:
    return repr(token if len(token) <= 30 else token[:27] + "...") if token else "the end of the file"
