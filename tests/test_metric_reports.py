"""A user's metric, and a game with no goal, work in every summary, plot and report."""

import io
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from rich.console import Console
from support import fused

import blindplay
from blindplay import Game, InputError, Metric
from blindplay.analysis.evidence import evidence
from blindplay.analysis.gallery import choose
from blindplay.cli.main import main
from blindplay.cli.result import result_table
from blindplay.cli.study_view import study_table


class Minority(Game):
    anonymous = True

    def __init__(self, n: int = 3):
        self.n, self.k = n, 2

    def payoff(self, play, seat, action):
        crowd = play.counts[action] + (play.actions[seat] != action)
        return 1.0 if 2 * crowd < self.n else 0.0

    def bounds(self):
        return 0, 1


class FirstLoad(Metric):
    total: float

    def update(self, game, play):
        self.total += play.counts[0]

    def value(self, game, play):
        return self.total / self.rounds


RULES = ["q-learning:temperature=0.05", "q-learning:temperature=0.5"]
SETTINGS = {"rounds": 40, "burn_in": 10, "record": 10, "metric": [FirstLoad, "payoff", "action-frequencies"]}


@pytest.fixture(scope="module")
def results():
    return [fused(Minority(), rule, 100, **SETTINGS) for rule in RULES]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    keys = {"game": Minority(), "rule": RULES, "trials": 100, "audit": False} | SETTINGS
    return blindplay.sweep(keys, tmp_path_factory.mktemp("metrics") / "study", workers=1)


@pytest.fixture
def ax():
    return Figure().add_subplot()


def text(renderable):
    console = Console(file=io.StringIO(), width=120)
    console.print(renderable)
    return console.file.getvalue()


def test_each_metric_has_a_mean_and_an_error(results):
    found, rows = results[0].summary(), results[0].scores.rows
    for column in ("first_load", "payoff", "action_frequencies"):
        assert found[f"{column}_mean"] == pytest.approx(rows[column].mean(0).tolist())
        assert found[f"{column}_se"] == pytest.approx((rows[column].std(0, ddof=1) / 10).tolist())
    table = text(result_table(results[0]))
    assert all(name in table for name in ("first load", "payoff, 3rd agent", "action frequencies, 2nd action"))


def test_nothing_speaks_of_a_goal_that_the_game_lacks(results, study):
    made = blindplay.report(study, figures=0)
    words = [repr(results[0]), text(result_table(results[0])), text(study_table(study)), made.page.read_text("utf-8")]
    words += [name + sketch.caption for name, sketch in choose(evidence(study), 9)[0].items()]
    assert not re.search("goal|reached|ended at|converge", " ".join(words))
    assert results[0].summary()["goal_share_mean"] is None
    with pytest.raises(InputError, match="no goal"):
        blindplay.plot_comparison(study, "goal_share")


def test_the_report_follows_the_metrics(study, ax):
    made, figures = blindplay.report(study, figures=0), choose(evidence(study), 1)[0]
    assert made.tables[0].header[2:] == ["welfare a round", "first load", "payoff, mean of agents"]
    assert [row[3] for row in made.contrasts.rows] == ["welfare a round", "first load", "payoff, mean of agents"]
    kinds = "first_load-by-temperature payoff-of-each action_frequencies-of-each learning-action_frequencies"
    assert set(kinds.split()) <= figures.keys()
    for sketch in figures.values():
        sketch.draw(ax=ax)


def test_plots_show_the_metrics_means(results, study):
    def drawn(plot, *arguments, **where):
        return plot(study, *arguments, ax=Figure().add_subplot(), **where).axes[0]

    rows = [result.scores.rows for result in results]
    line = drawn(blindplay.plot_against, "temperature", "first-load").lines[0]
    assert line.get_ydata() == pytest.approx([one["first_load"].mean() for one in rows])
    assert drawn(blindplay.plot_against, "temperature", FirstLoad).get_ylabel() == "first load"
    assert f"first load {results[0].estimate('first-load')}" in repr(results[0])
    bars = drawn(blindplay.plot_entries, "payoff").patches
    assert [bar.get_height() for bar in bars] == pytest.approx(np.ravel([one["payoff"].mean(0) for one in rows]))
    curves = drawn(blindplay.plot_learning, "payoff", temperature=0.5).lines
    expected = results[1].scores.trace["payoff"].reshape(100, 4, 3).mean(0).T
    assert np.isnan(expected[:, 0]).all()  # the burn-in
    assert np.array([curve.get_ydata() for curve in curves]) == pytest.approx(expected, nan_ok=True)


def test_compare_and_tune_take_a_metric(results):
    settings = {"rounds": 40, "burn_in": 10, "trials": 100}
    found = blindplay.compare(Minority(), RULES, metric="payoff", **settings)
    first, second = (result.scores.rows["payoff"].mean(0) for result in results)
    assert found.difference == pytest.approx((first - second).tolist()) and len(found.tables()[1].rows) == 3
    best = blindplay.tune(Minority(), "q-learning", "temperature=0.05..10", metric="payoff", candidates=3, **settings)
    # Greedy learners herd, so none beats the quarter that uniform play earns.
    assert best.parameters["temperature"] > 0.2 and first.mean() < best.estimate.low < 0.25 < best.estimate.high
    for metric, cause in ((FirstLoad, "better high or low"), ("action-frequencies", "for each action")):
        with pytest.raises(InputError, match=cause):
            blindplay.tune(Minority(), "q-learning", "rate=0.1..1", metric=metric)


def test_the_terminal_shows_every_metric_at_80_columns(results, study, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert main(["report", str(study.folder), "--figures", "0"]) == 0
    text = capsys.readouterr().out
    for column in "first_load", "payoff":
        assert column.replace("_", " ") in text and f"{results[0].scores.rows[column].mean():.4g} [" in text
