"""Two things get one identity only if they are certainly the same."""

import importlib
import pickle
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from study_support import RULE, Counting
from support import fused

import blindplay
from blindplay import InputError, Rule
from blindplay.actors import release, shipping
from blindplay.coordinator.setup import make_experiment
from blindplay.protocols import identity
from blindplay.protocols.channel import Channel
from blindplay.protocols.errors import BlindplayError
from blindplay.protocols.game import Game
from blindplay.protocols.identity import identify
from blindplay.protocols.loading import load_class, split_file_spec
from blindplay.protocols.metric import Metric
from blindplay.rules.catalog import load_rule, named_rules
from blindplay.studies import keys
from blindplay.studies.cells import make_cell
from blindplay.studies.grid import expand, read_study
from blindplay.studies.keys import cell_key

HEAD = """
import cmath, collections, dataclasses, enum, functools, math, os, re, types, typing
import numpy as np
from blindplay import Collided, Floats, OwnCount, Rule
"""
TAIL = """
class Mine(Rule):
    sees = Collided
    def act(self, rng):
        return X
"""
# A definition of X, or a line of the rule, and two things that can stand for `@@` in it.
EDITS = {
    "ufunc": ("X = np.@@", "log1p", "sqrt"),
    "library function": ("from @@ import log as X", "math", "cmath"),
    "library module": ("import @@ as X", "math", "cmath"),
    "SciPy's ufunc": ("from scipy.special import @@ as X", "erf", "erfc"),
    "method of a ufunc": ("X = np.@@.reduce", "add", "multiply"),
    "vectorize": ("X = np.vectorize(lambda x: x + @@)", "1", "2"),
    "numba": ("import numba\nX = numba.njit(lambda x: x + @@)", "1", "2"),
    "partial": ("X = functools.partial(round, ndigits=@@)", "1", "2"),
    "cache": ("@functools.cache\ndef X(): return @@", "1", "2"),
    "decorator": ("def d(f): return functools.wraps(f)(lambda: f() + @@)\nX = d(math.pi.__abs__)", "1", "2"),
    "disguise": ("X = functools.wraps(np.sum)(lambda x: @@)", "1", "2"),
    "closure": ("X = (lambda p: lambda: p)(@@)", "1", "2"),
    "default": ("P = @@\ndef X(*, p=P): return p", "1", "2"),
    "function's attribute": ("def X(): return X.p\nX.p = @@", "1", "2"),
    "function without a file": ("exec('def X(): return round(1.5, @@=0)')", "ndigits", "number"),
    "two lambdas": ("A, B = lambda: 1, lambda: 2\nX = @@", "A", "B"),
    "namedtuple": ("X = collections.namedtuple('P', '@@')(1, 2)", "a b", "b a"),
    "slice": ("X = slice(0, @@)", "1", "2"),
    "dataclass": ("@dataclasses.dataclass\nclass C:\n p: int\nX = C(@@)", "1", "2"),
    "slots": ("class C:\n __slots__ = 'p',\nX = C()\nX.p = @@", "1", "2"),
    "hidden state": ("class C:\n def __getstate__(self): return 0\nX = C()\nX.p = @@", "1", "2"),
    "subclass of list": ("class C(list): pass\nX = C([@@])", "1", "2"),
    "enum": ("class X(enum.IntEnum):\n A = @@", "1", "2"),
    "class attribute": ("class X:\n class Inner:\n  p = @@", "1", "2"),
    "property": ("class C:\n p = property(lambda self: @@)\nX = C()", "1", "2"),
    "frame": ("import pandas as pd\nX = pd.DataFrame({'a': [0.5] * 99 + [@@], 'b': 'x'})", "1.0", "2.0"),
    "frame's labels": ("import pandas as pd\nX = pd.Series([1, 2], index=list('@@'))", "ab", "ba"),
    "deep chain": ("X = @@\nfor _ in range(30): X = types.SimpleNamespace(agent=X)", "1", "2"),
    "cycle": ("X = [@@]\nX.append(X)", "1", "2"),
    "list of functions": ("X = [lambda: @@]", "1", "2"),
    "large array": ("X = np.zeros(9999)\nX[5000] = @@", "1", "2"),
    "array's type": ("X = np.zeros(2, '@@')", "int64", "float64"),
    "masked array": ("X = np.ma.array([1, 2], mask=[0, @@])", "0", "1"),
    "number's type": ("X = @@", "1", "1.0"),
    "zero's sign": ("X = @@", "0.0", "-0.0"),
    "dict's order": ("X = dict.fromkeys('@@')", "ab", "ba"),
    "defaultdict": ("X = collections.defaultdict(lambda: @@)", "1", "2"),
    "pattern": ("X = re.compile('@@')", "a", "b"),
    "alias": ("    def eager(self, c): return 1\n    def lazy(self, c): return 2\n    learn = @@", "eager", "lazy"),
    "staticmethod": ("    f = staticmethod(np.@@)", "sin", "cos"),
    "table in the class": ("    TABLE = (1, @@)", "1", "2"),
    "sees": ("    sees = @@", "Collided", "OwnCount"),
    "knows": ("    knows = '@@'", "n", "seat"),
    "shape": ("    q: typing.Annotated[Floats, lambda self: @@]", "1", "2"),
    "quoted shape": ("    q: 'typing.Annotated[Floats, SHAPE]'\nSHAPE = lambda self: @@", "1", "2"),
}


def write(path, text):
    path.write_text(textwrap.dedent(text))
    return str(path)


def rule_text(lines):
    return HEAD + ("X = 0" + TAIL + lines if lines.startswith(" ") else lines + TAIL)


@pytest.mark.parametrize(("form", "old", "new"), EDITS.values(), ids=EDITS)
def test_an_edit_changes_the_mix_the_kernel_and_the_cell_and_nothing_else_does(tmp_path, form, old, new):
    def identities(file, value, lead=""):
        plan = load_rule(write(tmp_path / file, lead + rule_text(form.replace("@@", value))))
        return plan.identity, plan.definition.code_hash, cell_key(make_experiment("dispersion:n=3", plan))

    before = identities("a.py", old)
    assert identities("b.py", old, "# Moved, and a line down.\n") == before
    same = [x == y for x, y in zip(identities("a.py", new), before, strict=True)]
    assert same == [False, "Annotated" in form, False]  # one kernel serves all shapes


def test_identities_are_the_same_in_another_process(tmp_path):
    forms = [form.replace("@@", old) for form, old, _ in EDITS.values() if "import" not in form]
    forms += ["X = {'a', 'b', 'c', 'd'}", "def X(x): return x in {'a', 'b', 'c', 'd'}"]
    files = [write(tmp_path / f"r{at}.py", rule_text(form)) for at, form in enumerate(forms)]
    code = (
        "import sys; from blindplay.rules.catalog import load_rule; from blindplay.protocols.identity import identify;"
        "print(*(identify(load_rule(rule).definition.cls) for rule in sys.argv[1:]))"
    )
    rules = [*files, *named_rules()]
    done = subprocess.run([sys.executable, "-c", code, *rules], capture_output=True, text=True, check=True)
    assert done.stdout.split() == [identify(load_rule(rule).definition.cls) for rule in rules]


@pytest.mark.parametrize(
    "form",
    [
        "X = (x for x in 'ab')",
        "import threading\nX = [threading.Lock()]",
        "X = np.frompyfunc(abs, 1, 1)",
        "X = []\nfor _ in range(10000): X = [X]",
        "def X(): return open('p').read()",
        "def X(): return np.load('p.npy')",
        "def X(): return os.environ['P']",
        "def X(): return globals()['P']",
        "def X():\n import no_such_helper",
    ],
)
def test_what_cannot_be_identified_is_the_same_as_nothing(tmp_path, form):
    file = write(tmp_path / "mine.py", rule_text(form))
    first, second = (make_experiment("dispersion:n=3", file) for _ in range(2))
    assert cell_key(first) != cell_key(second)
    assert first.groups[0].plan.definition.code_hash != second.groups[0].plan.definition.code_hash
    assert len(make_experiment("dispersion:n=3", [file, file]).groups) == 2
    assert "played anew each time" in keys.reuse_notes(first)[0]


def test_a_run_says_why_a_rule_is_never_taken_from_the_cache(tmp_path):
    file = write(tmp_path / "mine.py", rule_text("    spare = (x for x in 'ab')"))
    fused("dispersion:n=1", file, 1, watch=(watch := Counting()))
    assert "compiled anew each time" in watch.notes[0] and "generator" in watch.notes[0]


def test_a_library_counts_with_its_version(monkeypatch):
    before = identify([np.sqrt])
    monkeypatch.setattr("blindplay.protocols.identity._version", lambda package: "0.1")
    assert identify([np.sqrt]) != before


def test_a_library_that_was_installed_from_a_folder_counts_with_its_files(tmp_path, monkeypatch):
    (info := tmp_path / "site-packages" / "lab-1.0.dist-info").mkdir(parents=True)
    write(info.parent / "lab.py", "__version__ = '1.0'\ndef rate(): return 1")
    monkeypatch.syspath_prepend(info.parent)
    rule = write(tmp_path / "mine.py", rule_text("from lab import rate as X"))

    def installed(checksum):
        write(info / "RECORD", f"lab.py,sha256={checksum},40")
        identity._version.cache_clear()
        return cell_key(make_experiment("dispersion:n=3", rule))

    assert installed("a") == installed("b")  # a release is known by its version
    write(info / "direct_url.json", "{}")
    assert installed("a") == installed("a") != installed("b")
    del sys.modules["lab"]


LEARNER = """
from blindplay import {0}, Rule

class Learner(Rule):
    sees = {0}
    heard: float

    def act(self, rng):
        return rng.integers(self.k) if self.round == 1 or rng.random() * self.heard > 1 else self.action

    def learn(self, heard):
        self.heard = heard
"""


def test_two_rules_of_one_name_keep_their_own_channels_in_a_mix(tmp_path):
    counts, collisions = (write(tmp_path / f"{sees}.py", LEARNER.format(sees)) for sees in ("OwnCount", "Collided"))
    assert fused("dispersion:n=6", [counts, collisions], 500, rounds=500).converged == 262
    assert len(make_experiment("dispersion:n=6", [counts, counts]).groups) == 1


DECAYING = """
import numpy as np
from blindplay import Collided, Rule

DECAY = np.log1p

class Decaying(Rule):
    sees = Collided
    hit: bool

    def act(self, rng):
        moves = self.round == 1 or (self.hit and rng.random() < 1 / DECAY(1.0 + self.round))
        return rng.integers(self.k) if moves else self.action

    def learn(self, collided):
        self.hit = collided
"""


def test_an_edited_rule_never_plays_its_old_kernel(tmp_path):
    means = [
        fused("dispersion:n=8", write(tmp_path / "mine.py", DECAYING.replace("log1p", decay))).rounds_mean
        for decay in ("log1p", "sqrt")
    ]
    assert means == [27.09, 28.56]


@pytest.mark.parametrize(
    ("helper", "use"),
    [
        ("import types\nagent = types.SimpleNamespace(leave=@@)", "CFG.agent.leave"),
        ("leave = @@", "getattr(CFG, 'leave')"),
    ],
)
def test_a_value_in_a_module_beside_the_rule_counts(tmp_path, helper, use):
    def key(value):
        write(tmp_path / "settings.py", helper.replace("@@", value))
        return key_of(tmp_path, "import settings as CFG\n" + RULE.replace("< STAY", f"< {use}"))

    assert key("0.1") == key("0.1") != key("0.2")


def test_a_study_reuses_trials_only_while_the_file_that_prepare_reads_is_the_same(tmp_path):
    def played(stay, text):
        write(tmp_path / "table.csv", f"stay\n{stay}\n")
        study = {"game": "dispersion:n=3", "rule": write(tmp_path / "mine.py", text), "trials": 3, "audit": False}
        blindplay.sweep(study, tmp_path / "out", workers=1, watch=(watch := Counting()))
        return watch.played, any("played anew each time" in note for note in watch.notes)

    read = f"pd.read_csv({str(tmp_path / 'table.csv')!r})"
    head = "import pandas as pd\n" + RULE
    early = head.replace("stays(rng))", "rng.random() < self.table.stay[0])")
    early += f"\n    def prepare(self):\n        self.table = {read}\n"
    assert [played(stay, early) for stay in (0.5, 0.5, 0.6)] == [(3, False), (0, False), (3, False)]
    opaque = head.replace("STAY = 0.5", "import numpy\nSTAY = numpy.frompyfunc(abs, 1, 1)")
    assert [played(0.5, opaque.replace("< STAY", "< STAY(0.5)")) for _ in range(2)] == [(3, True), (3, True)]


def key_of(tmp_path, source):
    (tmp_path / "mine.py").write_text(source)
    return cell_key(make_experiment("dispersion:n=3", str(tmp_path / "mine.py")))


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("def stays(rng):", '# A comment.\n\ndef stays(rng):\n    """And a docstring."""', True),
        ("STAY = 0.5", "STAY = 0.5\nUNUSED = 1", True),
        ("STAY = 0.5", "STAY = 0.6", False),
        ("rng.random() < STAY", "rng.random() > STAY", False),
        ("not collided", "bool(collided)", False),
        ("fatal: int = 0", "fatal: int = 9", False),
    ],
)
def test_a_rule_is_its_code_with_helpers_and_constants(tmp_path, old, new, same):
    assert old in RULE
    assert (key_of(tmp_path, RULE) == key_of(tmp_path, RULE.replace(old, new))) == same


@pytest.mark.parametrize(
    "form", ["class Held:\n    p = {}\nSTAY = Held", "STAY = [lambda: {}]", "import numpy\nSTAY = numpy.full(9999, {})"]
)
def test_constants_count_wherever_they_are_kept(tmp_path, form):
    assert len({key_of(tmp_path, RULE.replace("STAY = 0.5", form.format(p))) for p in (0.1, 0.2, 0.1)}) == 2


def test_a_file_edited_after_import_does_not_lend_its_identity_to_the_old_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited_rule.py").write_text(RULE)
    old, edited = importlib.import_module("edited_rule").Mine, RULE.replace("< STAY", "> STAY")
    (tmp_path / "edited_rule.py").write_text(edited)
    assert cell_key(make_experiment("dispersion:n=3", old)) != key_of(tmp_path, edited)


def test_every_setting_that_changes_a_trial_changes_the_key(monkeypatch):
    def key(**change):
        return make_cell(next(iter(expand(*read_study({"game": "dispersion:n=4", "rule": "urn"} | change))))).key

    changes = [{"seed": 1}, {"rounds": 9}, {"stop": "never"}, {"loss": 0.1}, {"record": 2}, {"rule": "urn:balls=7"}]
    found = [key(), key(game="dispersion:n=4,payoff=common"), *(key(**change) for change in changes)]
    assert key(trials=7, placement="actors", name="other", loss=0) == found[0]
    monkeypatch.setattr(keys, "HISTORY_VERSION", 3)
    assert len({*found, key()}) == len(found) + 1


def test_cells_of_the_first_release_keep_their_keys(monkeypatch):
    def restricted():
        return cell_key(make_experiment("dispersion:n=8", "urn", loss=0.1))

    monkeypatch.setattr(keys, "HISTORY_VERSION", 1)
    old = restricted()
    monkeypatch.setattr(keys, "HISTORY_VERSION", 2)
    assert restricted() != old
    assert cell_key(make_experiment("six-actions", "q-learning", record="log")) == "df77a66b2840a37a34db"
    mix = make_experiment("dispersion:n=8", ["freeze", "urn", "freeze"], record=7, rounds=100, record_actions=True)

    def key(marks):
        return cell_key(replace(mix, recording=replace(mix.recording, rounds=marks)))

    assert cell_key(mix) == key(range(7, 107, 7)) == key(tuple(range(7, 107, 7))) == "a84aa44acbb6a8bbed03"
    assert key(range(2, 10**15 + 1, 2)) == key(range(2, 10**15 + 2, 2)) != key(range(1, 10**15))


FOUR = """
from blindplay import Collided, Rule
from blindplay.games.dispersion import Dispersion
from blindplay.protocols.metric import Metric
from shared_numbers import bonus

class Paid(Dispersion):
    def payoff(self, play, seat, action):
        return bonus() + 101

class Heard(Collided):
    @staticmethod
    def read(game, play, seat, index):
        return play.counts[play.actions[seat]] > 102

class Seen(Metric):
    name = "seen"

    def __init__(self, scale=103):
        self.scale = scale

    def update(self, game, play):
        return 104

class Mine(Rule):
    sees = Heard

    def act(self, rng):
        return 105 % self.k
"""


def experiment_of(game, metric, rule):
    return replace(make_experiment(game(3), rule), metrics=(metric(),))


def test_a_users_game_channel_and_metric_are_part_of_the_cell(tmp_path):
    def experiment(text=FOUR, bonus=1):
        write(tmp_path / "shared_numbers.py", f"def bonus(): return {bonus}")
        file = write(tmp_path / "four.py", text)
        return experiment_of(*(load_class(file, "", base) for base in (Game, Metric, Rule)))

    edited = [experiment(FOUR.replace(str(number), "7")) for number in range(101, 106)]
    edited += [experiment(bonus=2), replace(experiment(), burn_in=1), replace(experiment(), metrics=()), experiment()]
    assert len({cell_key(one) for one in edited}) == len(edited)
    assert len({one.root for one in edited}) == 1  # the streams stay, so that an edit can be compared trial by trial
    assert cell_key(experiment()) == cell_key(edited[-1])
    assert load_class(tmp_path / "four.py", "", Channel).__name__ == "Heard"


def test_all_four_kinds_travel_to_a_process_that_cannot_import_them(tmp_path, monkeypatch):
    from ray import cloudpickle

    imports, *classes = FOUR.split("\nclass ")
    write(tmp_path / "shared_numbers.py", "def bonus(): return 1")
    for name, text in zip(("my_game", "my_channel", "my_metric", "my_rule"), classes, strict=True):
        write(
            tmp_path / f"{name}.py", imports + "from my_channel import Heard\n" * (name == "my_rule") + "class " + text
        )
    monkeypatch.syspath_prepend(tmp_path)
    game, metric, rule = map(importlib.import_module, ("my_game", "my_metric", "my_rule"))
    experiment = experiment_of(game.Paid, metric.Seen, rule.Mine)
    shipping.ship(experiment)
    code = "x.game.payoff(0, 0, 0), x.metrics[0].update(0, 0), x.groups[0].plan.definition.cls.sees.__name__"
    assert elsewhere(cloudpickle.dumps(experiment), code) == "102 104 Heard"
    del sys.modules["shared_numbers"]


def elsewhere(pickled, expression):
    code = f"import pickle, sys; x = pickle.load(sys.stdin.buffer); print({expression})"
    return subprocess.check_output([sys.executable, "-c", code], input=pickled).decode().strip()


def test_a_result_whose_rule_came_from_a_file_can_be_pickled(tmp_path):
    result = fused("dispersion:n=3", write(tmp_path / "mine.py", RULE), 3)
    (tmp_path / "mine.py").unlink()
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
    assert elsewhere(pickle.dumps(result), "x.digest, x.parameters") == f"{result.digest} {result.parameters}"


def test_a_node_with_other_source_is_refused_before_it_unpickles_anything(monkeypatch):
    assert shipping.accepted(release.call(*shipping.packed(len, "abc"))) == 3
    here = shipping.SOURCE
    monkeypatch.setattr(shipping, "SOURCE", "0ther")
    with pytest.raises(BlindplayError, match=rf"runs blindplay .*{here}.*this machine runs blindplay .*0ther"):
        shipping.accepted(release.call(shipping.SOURCE, b"not a pickle"))


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        (Path("a/mine.py"), ("a/mine.py", "", {})),
        ("R.PY:Mine", ("R.PY", "Mine", {})),
        ("mine.py:leave=0.8", ("mine.py", "", {"leave": 0.8})),
        ("my.pyx/mine.py:Mine:leave=0.8,a=1", ("my.pyx/mine.py", "Mine", {"leave": 0.8, "a": 1})),
        ("urn:balls=1", None),
    ],
)
def test_a_file_is_named_as_people_name_it(spec, parts):
    assert split_file_spec(spec) == parts


def test_a_file_that_exits_is_an_error_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"mine\.py, line 2: it exits"):
        load_rule(write(tmp_path / "mine.py", "import sys\nsys.exit(0)"))
