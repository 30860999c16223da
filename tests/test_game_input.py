"""Games and numbers as people type them, save them and hold them in Python."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blindplay
from blindplay import Dispersion, InputError, NormalForm, describe, load_game, payoff_table, save_game
from blindplay.games import registry
from blindplay.games.catalog import is_game_file
from blindplay.games.formats.nfg import format_nfg, parse_nfg
from blindplay.games.theory.report import PROPERTIES
from blindplay.protocols.specs import flag, listed, parse_options, parse_value, real, whole

A = np.array([[3, 0], [5, 1]])
B = A.T
TABLE = np.stack([A, B], -1).tolist()
MINE = """
import sys
from blindplay import Game

class Minority(Game):
    def __init__(self, n: int = 3, prize=1.0):
        self.n, self.k, self.prize = n, 2, prize / (n - 7) * (n - 7)
        if n == 9:
            sys.exit(0)

    def payoff(self, play, seat, action):
        crowd = play.counts[action] + (play.actions[seat] != action)
        return self.prize if 2 * crowd < self.n else 0.0
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    return type(load_game("mine.py"))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        *[(text, 10**6) for text in ("10^6", "10**6", "1e6", "1,000,000", "1.000.000", "1 000 000", "1_000_000")],
        *[("1,000", 1000), ("2^10", 1024), ("5x10^3", 5000), ("10.0", 10), ("10/2", 5), ("10^18", 10**18)],
    ],
)
def test_counts(text, count):
    assert whole("n", parse_value(text)) == whole("n", text) == count
    assert parse_options(f"n={text},k=2") == {"n": count, "k": 2}


@pytest.mark.parametrize(
    ("text", "chance"),
    [*[(text, 0.05) for text in ("5%", "5 %", "1/20", "0,05", "5*10^-2")], ("1.000", 1), ("0.100", 0.1), ("100%", 1)],
)
def test_chances(text, chance):
    assert type(value := real("p", pickle.loads(pickle.dumps(parse_options(f"p={text}")["p"])))) is float
    assert value == chance


@pytest.mark.parametrize(
    ("check", "text", "message"),
    [
        (whole, "10.000", "ambiguous as 10.000: write 10000 or 10"),
        (whole, "1.500", "write 1500 or 1.5"),
        (real, "1,500", "write 1500 or 1.5"),
        (whole, "100%", "is a count"),
        (whole, "1/20", "whole number"),
        (whole, "1000000000000.5", "whole number"),
        (whole, "999999999^99", "at most"),
        (real, "1/0", "finite number"),
        (real, "999999999^99", "finite number"),
    ],
)
def test_doubtful_numbers_are_refused(check, text, message):
    with pytest.raises(InputError, match=message):
        check("x", parse_value(text))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dispersion:n=1.000", "n is ambiguous"),
        ("dispersion:n=8,16", "one value"),
        ("weighted:weights=3,2", "one value"),
        ("weighted:weights=300,200", r"with \+"),
        ("weighted:weights=300,200,100", r"with \+"),
        ("DISPERSION:n=2", "did you mean 'dispersion'"),
        ("coloring:graph=dir/a.toml", "unknown game 'coloring'"),
    ],
)
def test_doubtful_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_game(name)


def test_numpy_values_are_python_values():
    assert [load_game("dispersion", n=n).n for n in np.geomspace(2, 64, 6)] == [2, 4, 8, 16, 32, 64]
    assert (whole("n", np.float32(8)), whole("n", np.array(8)), flag("on", np.True_)) == (8, 8, True)
    assert load_game("dispersion:n=1,000").n == 1000
    for value in ([1, 2], (np.int8(1), 2), range(1, 3), np.array([1, 2]), pd.Series([1, 2], [7, 8]), pd.Index([1, 2])):
        assert [(type(item), item) for item in listed(value)] == [(int, 1), (int, 2)]
    assert (listed("ab"), listed(np.float64(2)), listed(None)) == (["ab"], [2], [None])
    assert load_game((A, B)).set_names(np.array(["c", "d"]), pd.Series(["x", "y"])).label(1, 1) == "d"


@pytest.mark.parametrize("make", [load_game, NormalForm])
def test_an_array_for_each_agent(make):
    for payoffs in ((A, B), [A, B], (A, B.tolist()), np.array(TABLE), (pd.DataFrame(A), pd.DataFrame(B))):
        assert (make(payoffs).table.tolist(), make(payoffs).names.labels) == (TABLE, ())
    for payoffs in ((A,), (A, B, A), pd.DataFrame(A), (A.tolist(), B.tolist())):
        with pytest.raises(InputError, match=r"n axes|pass a pair|one table or"):
            make(payoffs)


def test_frames_are_aligned_and_keep_their_labels():
    first, second = (pd.DataFrame(x, ["up", "down"], ["left", "right"]) for x in (A, B))
    game = load_game((first, second.iloc[::-1, ::-1]))
    assert (game.table.tolist(), game.names.labels) == (TABLE, (("up", "down"), ("left", "right")))
    with pytest.raises(InputError, match="same row labels"):
        load_game((first, second.T))


@pytest.mark.parametrize(
    "ask",
    [
        *PROPERTIES.values(),
        *(getattr(blindplay, name) for name in ("pure_equilibria", "dominant_actions", "best_outcomes")),
        blindplay.pareto_optimal_outcomes,
        lambda game: blindplay.is_pareto_optimal(game, np.array([1, 1])),
        lambda game: blindplay.nearest_additive(game).rms_error,
        lambda game: blindplay.to_normal_form(game).fingerprint,
        lambda game: payoff_table(game).tolist(),
    ],
)
def test_every_question_takes_any_game_like_value(ask):
    for game in ("six-actions", (A, B)):
        assert ask(game) == ask(load_game(game))
    assert blindplay.pure_equilibria((A, B)).listed == [(1, 1)] and blindplay.to_additive("six-actions").k == 6


@pytest.mark.parametrize(
    "text",
    [
        ',C,D\nC,"3,3","0,5"\nD,"5,0","1,1"\n',
        '\ufeffDilemma,,\r\n,,\r\nrow,C,D\r\nC,"(3, 3)","(0, 5)"\r\nD,"(5, 0)","(1, 1)"\r\n,,\r\nby Zoë,,\r\n',
        ";C;D\nC;3, 3;0, 5\nD;5, 0;1, 1\n",
        ",C,D\nC,3;3,0;5\nD,5;0,1;1\n",
        'sep=;\n;C;D\nC;"3,0; 3,0";"0,0; 5,0"\nD;"5,0; 0,0";"1,0; 1,0"\n',
        "\t\tBob\t\n\t\tC\tD\nAnn\tC\t3, 3\t0, 5\n\tD\t5, 0\t1, 1\n",
        "Ann,C,D\nC,3,0\nD,5,1\n\nBob,D,C\nD,1,0\nC,5,3\n",
        ";C;D\nC;3,0;0,0\nD;5,0;1,0\n;;\n;C;D\nC;3,0;5,0\nD;0,0;1,0\n",
        "Ann,C,D\r\r\nC,3,0\r\r\nD,5,1\r\r\nBob,C,D\r\r\nC,3,5\r\r\nD,0,1\r\r\n",
        ",C,,D,\nC,3,3,0,5\nD,5,0,1,1\n",
    ],
)
def test_a_matrix_from_a_spreadsheet(tmp_path, text):
    (path := tmp_path / "a.CSV").write_bytes(text.encode())
    game = load_game(str(path))
    assert (game.table.tolist(), game.names.labels) == (TABLE, (("C", "D"), ("C", "D")))


def test_an_adjacency_matrix_is_not_read_as_a_list_of_edges(tmp_path):
    (path := tmp_path / "square.csv").write_text("0,1,0,1\n1,0,1,0\n" * 2)
    with pytest.raises(InputError, match="may be an adjacency matrix"):
        blindplay.Colouring(path, k=2)


@pytest.mark.parametrize("text", ['"3,3","0,5"\n"5,0","1,1"', "3,0\n5,1\n\n3,5\n0,1", ",1,2\n1,3 3,0 5\n2,5 0,1 1"])
def test_a_matrix_without_words(tmp_path, text):
    (path := tmp_path / "a.csv").write_text(text)
    assert load_game(path).table.tolist() == TABLE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",C,D\nC,3,0\nD,5,1", "payoffs of two agents"),
        (";C;D\nC;3,5;0,5\nD;5,5;1,5", "line 2: 3,5 may be one number or two"),
        (',C,D\nC,"3,3",\nD,"5,0","1,1"', "line 2: .* an empty cell"),
        (',C,D\nC,"3,3","0,5"\nD,5-Jan,1-Jan', "line 3: .* '5-Jan'"),
        (',C,D,E\nC,"3,3","0,5"\nD,"5,0","1,1"', "line 2: .* an empty cell"),
        (',C,D\nC,3,0\nD,"5,0","1,1"', "line 2: .* '3'"),
        (",C,D\nC,3,0\nD,5,1\n\n,C,E\nC,3,5\nD,0,1", "same rows and the same columns"),
        ("3;0,5\n1.250;1\n\n3;5\n0;1\n", r"line 2: .* the point in 1\.250 may mark thousands"),
        ("", "line 1"),
    ],
)
def test_a_doubtful_matrix_is_refused(tmp_path, text, message):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=rf"a\.csv, .*{message}"):
        load_game(path)


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(st.text('e é\\"\n中', max_size=4), min_size=2, max_size=2))
def test_gambit_can_read_every_label_and_we_get_it_back(labels):
    game = NormalForm((A, B)).set_names([labels, labels], labels, "t" + labels[0])
    text = format_nfg(game)
    assert text.isascii() and "\\" not in text.replace('\\"', "")
    edited = parse_nfg(text.replace('"t', '"new', 1), "test").names  # so that the comment no longer counts
    assert edited.title.startswith("new") and parse_nfg(text, "test").names == game.names
    assert all(x.isascii() and x.isprintable() and x == " ".join(x.split()) for x in edited.agents + edited.labels[0])


def test_a_users_game_loads_from_its_class_or_file(mine, tmp_path):
    assert {load_game(game).name for game in (mine, "mine.py", "mine.py:Minority", tmp_path / "mine.py")} == {
        "Minority:n=3,prize=1.0"
    }
    for game in (load_game(mine, n=np.int64(5)), load_game("mine.py:n=5"), load_game("mine.py:Minority:n=5e0")):
        assert (game.name, type(game.n)) == ("Minority:n=5,prize=1.0", int)
    assert load_game("mine.py:prize=2.000").prize == 2
    for options, message in [
        ("n=7", r"Minority \(mine.py, line 7\): ZeroDivisionError"),
        ("n=9", r"Minority \(mine.py, line 9\): SystemExit"),
        ("n=1.000", "ambiguous"),
        ("price=2", "did you mean 'prize'"),
    ]:
        with pytest.raises(InputError, match=message):
            load_game(f"mine.py:{options}")


def test_a_users_game_is_described(mine):
    report = describe(mine)
    assert report["pure_equilibria"] == [list(o) for o in itertools.product((1, 2), repeat=3) if len(set(o)) == 2]
    assert (report["best_welfare"], report["action_symmetric"], report["additive"]) == (1, True, False)
    large = describe("mine.py:n=101")
    assert (large["action_symmetric"], large["dominant_actions"], large["pure_equilibria_count"]) == (None, None, None)


def test_a_subclass_with_its_own_payoff_inherits_no_theorem(tmp_path):
    class Herd(Dispersion):
        def payoff(self, play, seat, action):
            return -super().payoff(play, seat, action)

    assert blindplay.pure_equilibria(Herd(3, 2)).listed == [(0, 0, 0), (1, 1, 1)]
    with pytest.raises(InputError, match="TOML has no form"):
        save_game(Herd(3, 2), tmp_path / "a.toml")


@pytest.mark.parametrize("n", [3, 101])
def test_a_game_with_no_one_table_says_so(mine, n):
    class Seasons(mine):
        def payoff(self, play, seat, action):
            return float(play.round > 500)

    class Stock(mine):
        used = 0

        def update(self, play):
            self.used += play.actions[0]

    class Weather(mine):
        def update(self, play, rng):
            self.prize = rng.random()

    class Climate(mine):
        def start(self, rng):
            self.prize = np.float64(2) * (rng.random() < 0.5) + 1

    class Storms(mine):
        def update(self, play, rng):
            if rng.random() < 1e-9:
                self.prize = 0

    class Once(mine):
        drawn = False

        def update(self, play, rng):
            if not self.drawn:
                self.prize, self.drawn = np.exp(rng.normal()), True

    class Stored(mine):
        def start(self, rng):
            self.prizes = np.zeros(2)
            self.prizes[0] = rng.random()

    drawn = [(cls, "what it draws") for cls in (Weather, Climate, Storms, Once, Stored)]
    for cls, cause in (Seasons, "the round"), (Stock, "a state"), *drawn:
        with pytest.raises(InputError, match=f"{cls.__name__}:n={n}.* depends on {cause}"):
            describe(load_game(cls, n=n))


def test_draws_that_leave_the_expected_payoffs_alone_do_not_keep_a_game_from_being_described():
    bandits = describe("bandits:n=2,means=0.1+0.5+0.9")
    assert bandits["pure_equilibria"] == [[2, 3], [3, 2]] and bandits["best_welfare"] == pytest.approx(1.4)
    for history in "real", "random":
        assert describe(f"minority:n=5,history={history}")["pure_equilibria_count"] == 20  # two of five on either side
    assert describe("minority")["best_welfare"] == 50


def test_one_file_adds_a_name_and_a_toml_kind(mine, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_named", registry.named_games())
    monkeypatch.setattr(registry, "_kinds", registry.toml_kinds())
    registry.toml_kind("few", mine, lambda game: {"n": game.n, "prize": game.prize}, ("prize",))(mine)
    registry.named("few")(lambda graph, n=3: mine(n, len(graph)))
    for path in ("dir/a.col", "a.toml", "dir/a.py"):
        assert not is_game_file(f"few:graph={path}") and load_game(f"few:graph={path},n=5").prize == len(path)
    (tmp_path / "a.toml").write_text('game = "few"\nprize = "1/4"')
    save_game("a.toml", "b.toml")
    assert load_game("b.toml").prize == 0.25
