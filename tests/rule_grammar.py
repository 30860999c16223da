"""Random small rules in ordinary Python and NumPy, and a judge of what the compiler makes of them.

`python tests/rule_grammar.py 0 1000` judges a thousand, and prints the seed and the source of each that it faults.
`python tests/rule_grammar.py library` does so for every library function that may be compiled.
"""

import math  # noqa: F401 (the calls that are tried use it)
import random
import re
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import numpy as np
from numba.types import Array

from blindplay.native.allowed import FUNCTIONS, METHODS
from blindplay.native.compiler import Kernel
from blindplay.native.interpreter import interpret
from blindplay.native.layout import Layout
from blindplay.native.primitives import line
from blindplay.protocols.definition import define
from blindplay.protocols.fields import Indices
from blindplay.protocols.identity import identify
from blindplay.protocols.streams import Rng

K, ROUNDS = 4, 300

# I is an int, F a float, B a truth value, N any of them, A an array of floats, J one of ints, X an index and S a
# statement. The first three of each are leaves.
GRAMMAR = {
    "I": """self.i | self.j | <c> | self.round | counts[<X>] | self.v[<X>] | rng.integers(5) | WHOLE | <I> + <I>
        | <I> - <I> | <I> * <I> | <I> // <I> | <I> % <I> | <I> ** <c> | <c> ** <I> | <I> << <I> | <I> >> <I>
        | <I> & <I> | <I> ^ <I> | -<I> | ~<I> | abs(<I>) | int(<N>) | round(<F>) | math.floor(<N>) | math.ceil(<F>)
        | min(<I>, <I>) | <I> + <B> | <B> + <B> | <B> * <I> | <J>.sum() | <A>.argmax() | len(<A>)
        | divmod(<I>, <I>)[0] | rng.bits() | best(<A>, rng) | <I> if <B> else <I> | max(<J>) | rng.integers(<I>)
        | 4611686018427387904 | np.count_nonzero(<J>)""",
    "F": """self.x | rng.random() | <d> | self.q[<X>] | FRACTION | <F> + <N> | <N> - <F> | <F> * <N> | <N> / <N>
        | <F> // <N> | <N> % <F> | <F> ** <I> | <N> ** <F> | <c> ** -<I> | -<F> | abs(<F>) | float(<N>)
        | math.exp(<N>) | math.log(<N>) | math.sqrt(<N>) | np.exp(<F>) | np.log(<F>) | np.sqrt(<N>) | max(<F>, <N>)
        | min(<I>, <F>) | <A>.sum() | <A>.max() | np.mean(<A>) | min(<A>) | round(<F>, 1) | helper(<N>, <N>)
        | <I> if <B> else <F> | rng.uniform(<F>, <F>) | TABLE[<X>] | math.pow(<N>, <N>) | np.sign(<F>) | math.inf
        | np.std(<A>)""",
    "B": """self.b | self.round % 3 == 0 | rng.random() < 0.5 | <N> < <N> | <I> == <N> | <F> >= <F> | not <N>
        | <B> and <B> | <B> or <B> | <B> & <B> | <B> ^ <B> | ~<B> | bool(<N>) | (<A> > <F>).any() | <I> in (1, 2)
        | math.isnan(<F>) | <I> and <B>""",
    "N": "<I> | <F> | <I> | <F> | <B>",
    "A": """self.q | self.q | self.q[::-1] | self.q[<X>:] | self.q[:<X>] | <A> + <A> | <A> * <N> | <J> / <N>
        | <A> - <J> | np.exp(<A>) | np.zeros(<c>) | np.full(self.k, <F>) | <A>.copy() | <A> ** 2 | self.q[<J>]
        | self.q[<J> > 1] | np.maximum(<A>, <N>) | np.where(<J> > 1, <A>, <F>) | np.cumsum(<A>) | self.grid[<X>]
        | self.grid[:, <X>] | np.clip(<A>, 0, <F>) | <A> % <N>""",
    "J": """self.v | counts | self.v[1:] | counts[:<X>] | <J> + <I> | <J> * <J> | <J> // <I> | <J> % <I>
        | <J> ** <c> | <J> << <I> | np.arange(<c>) | np.argsort(<A>) | np.flatnonzero(<J>) | -<J>
        | <A>.astype(np.int64)""",
    "X": "0 | -1 | self.round % self.k | self.round % 6 - 1 | <c> | <I> | <I> % self.k",
    "S": """self.i = <I> | self.x = <F> | self.j += <I> | self.i <o>= <I> | self.x <o>= <N> | self.x = <N>
        | self.b = <B> | self.i = <N> | self.j = <I> % 70 - 3 | self.q[<X>] <o>= <N> | self.v[<X>] = <N>
        | self.v[<X>] <o>= <I> | self.q[<X>:] = <A> | self.q[:] <o>= <A> | self.v[:] <o>= <J>
        | self.q[1:] += self.q[:-1] | self.v[:] = <A> | self.q[<J>] = <N> | self.q[<J> > 1] <o>= <F>
        | self.grid[<X>, <X>] = <N> | self.grid[:, <X>] = <F> | np.add(<A>, <A>, self.q)
        | t = np.zeros(<c>);t += <A>;self.x = t.sum() | self.i, self.j = self.j, <I> | if <B>:;\t<S>
        | if <B>:;\tt = <N>;self.x = t | t = <I>;if <B>:;\tt = <F>;self.x = t <o> <N>
        | for u in range(<I> % 4):;\t<S>;self.j = u | w = 0;for z in <A>:;\tw <o>= z;self.x = w""",
    "c": "1 | 2 | 3 | 0 | 4 | 7 | -1 | -2 | 40 | 64",
    "d": "0.5 | 2.0 | 0.1 | -1.5 | 0.0 | 2.5 | 1e18",
    "o": "+ | - | * | + | - | * | / | // | % | ** | <<",
}
OPTIONS = {symbol: [option.strip(" \n") for option in text.split("|")] for symbol, text in GRAMMAR.items()}

TEMPLATE = """\
import math
from typing import Annotated
import numpy as np
from blindplay import AllCounts, Floats, IntPerAction, PerAction, Rule, best

WHOLE, FRACTION, TABLE = {c}, {d}, (0.25, {d}, 1.5, 3.0)

def helper(a, b, by={c}):
    return (a {o} b) * by + FRACTION

class Random(Rule):
    sees = AllCounts
    i: int
    j: int
    x: float
    b: bool
    q: PerAction
    v: IntPerAction
    grid: Annotated[Floats, lambda self: (2, self.k)]

    def act(self, rng):
        return 0

    def learn(self, counts, rng):
        {body}
"""
TWO_ARGUMENTS = ("pow", "hypot", "divmod", "min", "max", "dot", "searchsorted", "full_like")
STATE = ("i", "j", "x", "b", "q", "v", "grid")
EDITS = {" + ": " - ", " * ": " + ", " < ": " > ", "1": "2", "2": "3", "0.5": "0.75", "exp": "sqrt", "min": "max"}


def expand(symbol, chance, depth):
    def part(found):
        text = expand(found[1], chance, depth - (found[1] != "S" and symbol != "N"))
        return text if found[1] in "So" or re.fullmatch(r"[a-zA-Z_.]+", text) else f"({text})"

    options = OPTIONS[symbol]
    if symbol == "S" and depth == 2:
        options, depth = options[:12], 3
    leaf = symbol.isupper() and symbol != "N" and (depth <= 0 or (depth < 3 and chance.random() < 0.3))
    text = chance.choice(options[:3] if leaf else options)
    return re.sub(r"<(\w)>", part, text.replace("<S>", expand("S", chance, 2)) if "<S>" in text else text)


def generate(seed):
    chance = random.Random(seed)
    body = ";".join(expand("S", chance, 3) for _ in range(chance.choice((1, 1, 2))))
    constants = {symbol: expand(symbol, chance, 0) for symbol in "cdo"}
    return TEMPLATE.format(body=body.replace(";", "\n        ").replace("\t", "    "), **constants)


def edited(source, seed):
    """With one constant, operator or function changed, in the rule, its helper or its constants."""
    start = source.index("WHOLE")
    places = [(found.start(), old) for old in EDITS for found in re.finditer(re.escape(old), source)]
    at, old = random.Random(seed).choice(
        [(at, old) for at, old in places if at > start and "int64" not in source[at - 4 : at + 2]]
    )
    return source[:at] + EDITS[old] + source[at + len(old) :]


def load(source, folder):
    path = Path(folder) / f"rule{len(list(Path(folder).iterdir()))}.py"
    path.write_text(source)
    scope = {"__name__": "random_rule"}
    with warnings.catch_warnings(action="ignore"):
        exec(compile(source, str(path), "exec"), scope)
    return scope["Random"]


class Driver:
    """The least that calls a rule as the engine does."""

    agent: Any
    counts: Annotated[Indices, lambda self: (1, 1, K)]

    def run(self, _, round):
        self.agent.round = round
        self.agent.learn(line(self.counts, 0, 0, 0, K), Rng(round))
        return 0


class Player:
    def __init__(self, cls, compiled):
        hints = define(cls).hints | {"k": int, "round": int}
        self.layout = Layout(Driver, {"agent": Layout(cls, {"k": K}, hints=hints, guest=identify(cls))})
        self.row, self.compiled = self.layout.allocate(), compiled
        if compiled:
            self.run = Kernel(self.layout, self.layout).bind(self.row, self.row)
        else:
            self.driver = interpret(self.layout, self.row)

    def state(self):
        if self.compiled:
            return {name: self.layout.view(self.row, f"agent.{name}").copy()[()] for name in STATE}
        return {name: getattr(self.driver.agent, name) for name in STATE}

    def put(self, state):
        for name, value in state.items():
            if self.compiled:
                self.layout.view(self.row, f"agent.{name}")[...] = value
            else:
                setattr(self.driver.agent, name, np.copy(value) if np.ndim(value) else value)

    def play(self, round, counts):
        """The error, if any."""
        self.layout.view(self.row, "counts")[:] = counts
        try:
            with warnings.catch_warnings(action="ignore"):
                self.run(round) if self.compiled else self.driver.run(None, round)
        except Exception as error:
            return error


def situations(seed):
    """Each round's counts, and a state to start again from. Some are extreme, as they might be late in a trial."""
    chance = np.random.default_rng(seed)
    wholes, reals = [0, 1, 2, 3, 5, -1, -4, 62, 63, 64, 70], [0.0, 0.5, 1.5, 2.5, -0.7, 0.3, 3.0, 800.0]
    for round in range(1, ROUNDS + 1):
        wild = round > ROUNDS // 2
        ints = chance.choice(wholes + [2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)] * wild, 2 + K)
        floats = chance.choice(reals + [1e19, -1e300, np.inf, np.nan] * wild, 1 + 3 * K)
        state = {"i": int(ints[0]), "j": int(ints[1]), "x": float(floats[0]), "b": bool(round % 2), "v": ints[2:]}
        state |= {"q": floats[1 : K + 1], "grid": floats[K + 1 :].reshape(2, K)}
        yield round, chance.choice([0, 1, 2, 3] + [100_000] * wild, K), state


def same(compiled, python):
    try:
        if np.asarray(compiled).dtype.kind != "f":
            return bool(np.all(compiled == python))
        return np.allclose(compiled, np.asarray(python, float), rtol=1e-9, atol=1e-9, equal_nan=True)
    except (TypeError, OverflowError):
        return False


def compare(cls, seed):
    """A verdict. Compiled code may raise where Python does not, but may never go on with another state."""
    try:
        compiled = Player(cls, compiled=True)
    except Exception as error:
        return f"not compiled: {getattr(error, 'reason', type(error).__name__)}"
    python, raised, played = Player(cls, compiled=False), True, 0
    for round, counts, state in situations(seed):
        if raised or round % 3 == 0:
            compiled.put(state)
            python.put(state)
        before = compiled.state()
        if raised := compiled.play(round, counts):
            continue  # Python might now work out a number of a billion digits
        if error := python.play(round, counts):
            return f"FAULT: only Python raises {error!r} in round {round}, from {before} and {counts}"
        ours, theirs, played = compiled.state(), python.state(), played + 1
        if wrong := [name for name in STATE if not same(ours[name], theirs[name])]:
            found = {name: (ours[name], theirs[name]) for name in wrong}
            return f"FAULT: {found} in round {round}, from {before} and {counts}"
        python.put({name: ours[name] for name in ("q", "grid")})  # so that rounding does not add up
    return "same" if played else "always raises"


def history(cls, seed):
    """Interpreted, from mild states only."""
    player, found = Player(cls, compiled=False), []
    for round, counts, state in list(situations(seed))[:12]:
        player.put(state | {"i": state["i"] % 3, "j": state["j"] % 3})
        found.append(
            repr(player.play(round % 3 + 1, counts) or [np.asarray(x).tolist() for x in player.state().values()])
        )
    return found


def judge_identity(seed, folder):
    source = generate(seed)
    cls, again, other = (load(text, folder) for text in (source, source, edited(source, seed)))
    if identify(cls) != identify(again):
        return "FAULT: the same source has two identities"
    if identify(cls) == identify(other) and history(cls, seed) != history(other, seed):
        return "FAULT: an edit changes its play, but not its identity"
    return ""


def judge(seed, folder):
    return judge_identity(seed, folder) or compare(load(generate(seed), folder), seed)


def library_calls():
    """Statements that call each function and method that may be compiled, in each way that Python accepts."""
    floats, ints = "self.q[: self.j % 5]", "self.v[: self.j % 5]"
    alone = ["self.x", "self.i", floats, ints]
    pairs = ["self.x, self.q[0]", "self.i, self.j", f"{floats}, self.x", f"{ints}, self.i", f"self.q, {floats}"]
    calls = [f"{array}.{name}()" for name in METHODS[Array].split() for array in (floats, ints)]
    for function in sorted(FUNCTIONS, key=repr):
        module = next((f"{x}." for x in ("np", "math") if getattr(eval(x), function.__name__, 0) is function), "")
        two = getattr(function, "nin", 0) == 2 or function.__name__ in TWO_ARGUMENTS
        small = " % 7 - 1" * (function.__name__ in ("arange", "zeros", "ones"))  # these give a length
        calls += [f"{module}{function.__name__}({arguments}{small})" for arguments in alone + pairs * two]
    state = SimpleNamespace(x=0.5, i=1, j=4, q=np.ones(K), v=np.ones(K, int))
    for call in calls:
        with suppress(TypeError, ValueError, AttributeError), warnings.catch_warnings(action="ignore"):
            result = eval(call, globals(), {"self": state})
            call += "[0]" * isinstance(result, tuple)
            result = np.asarray(result[0] if isinstance(result, tuple) else result)
            array, number = {"f": ("q", "x"), "i": ("v", "i"), "b": ("v", "b")}.get(result.dtype.kind, ("", ""))
            if array:
                yield f"t = {call}; self.{array}[: len(t)] = t" if result.ndim else f"self.{number} = {call}"


def judge_statement(body, folder):
    return compare(load(TEMPLATE.format(body=body, c=1, d=0.5, o="+"), folder), seed=0)


if __name__ == "__main__":
    tally, library = Counter(), sys.argv[1:] == ["library"]
    for case in library_calls() if library else range(*map(int, sys.argv[1:])):
        with tempfile.TemporaryDirectory() as folder:
            verdict = (judge_statement if library else judge)(case, folder)
        tally[verdict.partition(":")[0]] += 1
        print(case, verdict, generate(case) if "FAULT" in verdict and not library else "", flush=True)
    print(dict(tally))
    sys.exit(tally["FAULT"] > 0)
