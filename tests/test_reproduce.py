import csv
import json
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import command

import blindplay
from blindplay.coordinator.estimates import Estimate, mean
from blindplay.games.theory.mdo import mdo_count
from blindplay.papers import additive_theory, additive_trials, dispersion_theory, dispersion_trials, docs
from blindplay.papers.claims import FAILS, HOLDS, SETTING, UNDECIDED, Claim, Finding, always, share_of
from blindplay.papers.experiments import DILEMMA, HORIZONS, SHIFTED, SIX, experiments, sampled_rounds
from blindplay.papers.results import Results
from blindplay.studies.cells import make_cell
from blindplay.studies.grid import expand, read_study


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        ([True, True], HOLDS),
        ([False, False], FAILS),
        ([True, False], SETTING),
        ([True, None, False], SETTING),
        ([True, None], UNDECIDED),
        ([False, None], UNDECIDED),
        ([], UNDECIDED),
    ],
)
def test_findings_make_the_verdict(answers, verdict):
    claim = Claim("", "", "", "", "", findings=tuple(Finding(f"s{at}", "", x) for at, x in enumerate(answers)))
    assert claim.verdict == verdict
    stated = "holds only for: s0" + " (undecided for: s1)" * (None in answers)
    assert claim.ruling == (stated if verdict == SETTING else verdict)


def test_only_a_whole_interval_decides():
    assert [Estimate(2, 1, 3).within(least) for least in (0.5, 1.5, 2.5, 3.5)] == [True, None, None, False]
    assert [always(share_of([True] * trials)) for trials in (0, 20, 400)] == [None, None, True]
    assert always(share_of([True] * 9999 + [False])) is False


def test_a_capped_mean_is_only_a_lower_bound():
    capped, plain = mean([10, 11, 12] * 20, capped=True), mean([100, 110, 120] * 20)
    assert str(capped).startswith("≥") and str(plain / capped).startswith("≤")
    assert [(capped / plain).within(most=1), (plain / capped).within(1), (capped / capped).within(1)] == [None] * 3


def test_a_ratio_s_interval_covers_the_truth():
    rng = np.random.default_rng(1)
    ratios = [mean(rng.exponential(3, 200)) / mean(rng.exponential(2, 200)) for _ in range(500)]
    assert 0.92 < np.mean([ratio.low < 1.5 < ratio.high for ratio in ratios]) < 0.98


def cell(name, rule="", rounds=100.0, *, play=None, urn=None, digest=None, **columns):
    """500 invented trials. `play` gives the actions in a round, and `urn` both urns; a list is dealt to the trials."""

    def dealt(value):
        return value * (500 // len(value)) if isinstance(value, list) else [value] * 500

    keys = {"cell": repr((name, rule, columns)), "trial": range(500)}
    trials = {"name": name, "rule": rule, "rounds": dealt([0.99 * rounds, 1.01 * rounds]), "capped": False}
    marks = [mark for horizon in HORIZONS for mark in sampled_rounds(horizon)]
    trace = [keys | {"round": mark, "actions": dealt(play(mark))} for mark in marks] if play else []
    trace += [keys | {"round": mark, "digest": digest(mark)} for mark in (4000, 5000)] if digest else []
    state = [keys | {"seat": seat, "values": [one[seat] for one in dealt(urn)]} for seat in (0, 1)] if urn else []
    return [keys | trials | columns], trace, state


def invented(cells):
    tables = ([pd.DataFrame(part) for one in cells for part in one[table]] for table in range(3))
    trials, trace, state = (pd.concat(parts or [pd.DataFrame()], ignore_index=True) for parts in tables)
    return Results(
        trials.assign(**dict.fromkeys({"payoff", "temperature", "cap"} - set(trials), math.nan)), trace, state
    )


def series(name, rule, law, **columns):
    return [cell(name, rule, law(n), n=n, k=n, **columns) for n in (4, 8, 16, 24, 32, 64)]


def log(n):
    return 2 * math.log(n)


def linear(n):
    return 2 * n


def square(n):
    return n * n


def exponential(n):
    return 1.3**n


def urn(game, rounds, dominant, balls=50):
    """`dominant` is the share of the dominant action in both urns, or a list of such."""

    def urns(x):
        return ((x, 1 - x),) * 2 if game == SHIFTED else ((1 - x, 0, 0, 0, 0, x), (1 - x, 0, 0, 0, x, 0))

    return cell("urn", game=game, cap=rounds, balls=balls, urn=[urns(x) for x in np.atleast_1d(dominant)])


def learners(name, game, play, **columns):
    return [cell(name, game=game, initial=initial, play=play, **columns) for initial in (0, math.nan)]


def urn_play(game, outcomes):
    return cell("urn", game=game, cap=10**6, balls=50, play=lambda _: outcomes)


def shifts(before, after):
    return lambda round: before if round < 10**6 else after


# For each claim: cells made from one value, a value that bears the claim out, and one that contradicts it.
FLIPS = {
    "naive-mean": (
        lambda x: [
            cell(name, "naive", x * k**5 / mdo_count(5, k), n=5, k=k)
            for name, k in (("figure-2", 5), ("naive-uneven", 3))
        ],
        *(1, 1.1),
    ),
    "naive-growth": (lambda x: series("figure-2", "naive", x), exponential, square),
    "fictitious-converges": (lambda x: [cell("figure-2", "fictitious-play", n=4, converged=x)], True, False),
    "fictitious-growth": (lambda x: series("figure-2", "fictitious-play", x), exponential, square),
    "footnote-5": (lambda x: [cell("footnote-5", memory=0, n=4), cell("footnote-5", "", x, memory=5, n=4)], 100, 80),
    "q-growth": (lambda x: series("figure-2", "q-learning", x, temperature=1), square, exponential),
    "q-linear": (lambda x: series("figure-2", "q-learning", x, temperature=1), linear, lambda n: n**0.8),
    "q-initial": (lambda x: [cell("initial-q", initial=0.75), cell("initial-q", "", x, initial=0.25)], 110, 90),
    "q-mixes": (lambda x: [cell("uneven", n=3, k=2, digest=x)], lambda round: round, lambda _: 7),
    "q-near-optimal": (
        lambda x: [cell("uneven", n=20, k=6, welfare=[x - 0.001, x + 0.001] * 250)],
        5.99,
        5.85,
    ),  # uniform play earns 5.84
    "freeze-converges": (lambda x: [cell("crowded", k=4, converged=x)], True, False),
    "freeze-growth": (lambda x: series("figure-2", "freeze", x), linear, square),
    "simple-growth": (
        lambda x: series("figure-2", "basic-simple", x) + series("figure-2", "extended-simple", x),
        *(log, linear),
    ),
    "specialized": (
        lambda x: [
            cell("figure-2", "q-learning", n=8, temperature=1),
            *(cell("figure-2", rule, x, n=8) for rule in ("freeze", "basic-simple", "extended-simple")),
        ],
        *(90, 110),
    ),
    "footnote-6": (lambda x: series("footnote-6", "", x, reading="published"), exponential, log),
    "footnote-6-repair": (lambda x: series("footnote-6", "extended-simple", x, ratio=1.5), log, linear),
    "emptier": (lambda x: [cell("emptier", emptier=0, ratio=2), cell("emptier", "", x, emptier=1, ratio=2)], 95, 105),
    "urn-1-ball": (lambda x: [urn(SHIFTED, 10**6, x, balls=1)], [0.1, 0.9], 0.9),
    "urn-50-balls": (lambda x: [urn(SHIFTED, 10**6, x)], 0.9, [0.9] * 9 + [0.4]),
    "urn-90": (lambda x: [urn(SHIFTED, 10**5, x), urn(SHIFTED, 10**6, 0.95)], 0.85, 0.92),
    "urn-90-fastest": (lambda x: [urn(SHIFTED, 10**5, x)], 0.85, [0.85, 0.92]),
    "urn-80": (lambda x: [urn(SIX, 10**7, x), urn(SIX, 10**8, 0.85)], 0.75, 0.82),
    "constant-temperature": (
        lambda x: [urn_play(SHIFTED, (0, 0)), *learners("constant", DILEMMA, lambda _: x, temperature=1)],
        *((1, 1), [(0, 0), (0, 0), (0, 0), (1, 1)]),
    ),
    "dilemma-converges": (lambda x: learners("cooling", DILEMMA, shifts((1, 1), x)), (0, 0), (0, 1)),
    "dilemma-late-switch": (lambda x: learners("cooling", DILEMMA, shifts(x, (0, 0))), (1, 1), (0, 0)),
    "six-found": (lambda x: learners("cooling", SIX, shifts(x, (5, 4))), (5, 4), (4, 5)),
    "six-late-switch": (lambda x: learners("cooling", SIX, shifts((5, 2), x)), (5, 4), (5, 2)),
    "q-beats-urn": (
        lambda x: [
            *(cell("urn-share", game=game, goal_share=[0.8, 0.9] * 250) for game in (SHIFTED, SIX)),
            *(
                one
                for game in (DILEMMA, SIX)
                for one in learners("cooling", game, None, goal_share=[x] * 495 + [0] * 5)
            ),
        ],
        *(0.9999, 0.7),  # in the first case, the urn is ahead in a few trials
    ),
}
MEASURED = {key: checks for checks in (dispersion_trials.CHECKS, additive_trials.CHECKS) for key in checks.checks}


@pytest.mark.parametrize("key", MEASURED)
def test_a_measured_verdict_follows_the_data(key):
    cells, *values = FLIPS[key]
    assert [MEASURED[key].judge(key, invented(cells(x))).verdict for x in values] == [HOLDS, FAILS]


def test_no_growth_class_is_named_from_capped_trials():
    results = invented(series("figure-2", "freeze", linear, capped=True))
    assert dispersion_trials.CHECKS.judge("freeze-growth", results).verdict == UNDECIDED


def test_freeze_is_set_against_every_temperature():
    learners = [cell("temperature", "", rounds, n=8, temperature=x) for x, rounds in ((0.002, 243), (0.006, 503))]
    own = [cell("figure-2", rule, x, n=8) for rule, x in (("freeze", 398), ("basic-simple", 12))]
    found = dispersion_trials.CHECKS.judge("specialized", invented(learners + own)).findings
    assert {one.setting: one.holds for one in found} == {
        "freeze against Q at temperature 0.002": False,
        "freeze against Q at temperature 0.006": True,
        "basic-simple against all": True,
    }


def test_fictitious_play_is_not_said_to_always_finish_when_a_larger_game_did_not():
    small = cell("figure-2", "fictitious-play", n=4, converged=True)
    large = cell("fictitious-large", n=64, cap=4000, converged=False, capped=True)
    claim = dispersion_trials.CHECKS.judge("fictitious-converges", invented([small, large]))
    assert claim.verdict == UNDECIDED and claim.findings[-1].measured.startswith("0 of 500 trials within 4,000")
    assert any(block["n"] == 64 for block in experiments()["cells"] if block["name"] == "fictitious-large")


def policy(stay):
    return lambda n: SimpleNamespace(stay_probability=lambda *_: stay)


def cubic(game, rule):
    return SimpleNamespace(rounds_mean=blindplay.load_game(game).n ** 3)


def refusal(*_, **__):
    raise blindplay.InputError("it needs more")


# For each claim: its verdict, and a changed fact that must give it the last verdict.
THEORY = {
    "mdo-count": (HOLDS, "mdo_count", lambda n, k: math.factorial(n), FAILS),
    "more-actions": (HOLDS, "mdo_count", lambda n, k: math.factorial(n), FAILS),
    "footnote-3": (HOLDS, "mdos", lambda n, k: [(0, 0), (0, 1)], FAILS),
    "order": (HOLDS, "more_dispersed", lambda a, b, k: a > b, FAILS),
    "entropy": (HOLDS, "entropy", sum, FAILS),
    "founders": (HOLDS, "is_strong_dispersion_game", lambda game: True, FAILS),
    "information": (HOLDS, "make_experiment", refusal, FAILS),
    "definition-9": (SETTING, "definition_9_fault", lambda *_: None, HOLDS),
    "improvements": (HOLDS, "exact", cubic, FAILS),
    "proposition-1": (HOLDS, "exact", cubic, FAILS),
    "freeze-bound": (HOLDS, "exact", cubic, FAILS),
    "stay-not-half": (HOLDS, "optimal_policy", policy(0.5), FAILS),
    "stay-probability": (FAILS, "optimal_policy", policy(0.51183), HOLDS),
    "theorem-1-only-if": (HOLDS, "_tables", lambda n: [blindplay.load_game("matching-pennies")], FAILS),
    "theorem-1-if": (SETTING, "has_constant_difference", blindplay.is_additive, HOLDS),
    "theorem-2": (SETTING, "theorem_2", blindplay.to_additive, HOLDS),
    "conversion": (HOLDS, "DILEMMA", [[(2, 2), (5, 1)], [(1, 5), (4, 4)]], FAILS),
    "matching-pennies": (HOLDS, "load_game", lambda _: blindplay.load_game(SIX), FAILS),
    "theorem-3": (HOLDS, "dominant_actions", lambda game: [[0]] * game.n, FAILS),
    "dominant": (HOLDS, "load_game", lambda _: blindplay.load_game("matching-pennies"), FAILS),
    "pareto": (HOLDS, "DILEMMA", [[(9, 9), (4, 0)], [(0, 4), (3, 3)]], FAILS),
    "pareto-unlikely": (SETTING, "is_pareto_optimal", lambda *_: True, FAILS),
}


@pytest.mark.parametrize(
    ("module", "key"),
    [(module, key) for module in (dispersion_theory, additive_theory) for key in module.CHECKS.checks],
)
def test_a_theoretical_verdict_follows_the_facts(module, key, monkeypatch):
    verdict, name, changed, flipped = THEORY[key]
    assert module.CHECKS.judge(key).verdict == verdict
    monkeypatch.setattr(module, name, changed)
    assert module.CHECKS.judge(key).verdict == flipped


def test_the_errata_s_counterexamples():
    fault = dispersion_theory.definition_9_fault
    assert fault(2, 3, math.floor) == "sticks at {2,0,0}"
    assert fault(5, 3, math.floor) == "sticks at {3,1,1}"
    assert fault(3, 2, math.ceil) == "leaves {2,1}"
    table = np.zeros((2, 2, 2, 3))
    table[:, 1, :, 0] = 1  # agent 1 earns 1 if agent 2 plays action 2
    game = blindplay.NormalForm(table)
    assert blindplay.is_additive(game) and not additive_theory.theorem_2(game).matrices.any()


def test_the_quick_study_is_part_of_the_full_one():
    full, quick = (
        {x.key: x.trials for x in map(make_cell, expand(*read_study(experiments(q))))} for q in (False, True)
    )
    assert all(trials <= full[key] for key, trials in quick.items())


def test_other_folders_are_left_alone(tmp_path):
    blindplay.run(
        "dispersion:n=2", "freeze", trials=2, placement="fused", workers=1, out=tmp_path / "study", audit=False
    )
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "index.html").write_text("mine")
    for folder, cause in (("study", "holds another study"), ("files", "holds other files")):
        before = {path: path.read_bytes() for path in (tmp_path / folder).iterdir()}
        with pytest.raises(blindplay.InputError, match=cause):
            blindplay.reproduce(tmp_path / folder, quick=True)
        assert before == {path: path.read_bytes() for path in (tmp_path / folder).iterdir()}


def test_a_quick_reproduction(tmp_path, monkeypatch):
    """One test, since the run is too dear to repeat."""
    out = tmp_path / "out"
    done = command("reproduce", "--quick", "--out", out, "--json")
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    assert printed == json.loads((out / "claims.json").read_text()) and printed["format_version"] == 1
    verdicts = {claim["key"]: claim["verdict"] for claim in printed["claims"]}
    assert verdicts.keys() == FLIPS.keys() | THEORY.keys()
    assert {verdicts[key] for key in ("naive-growth", "freeze-growth", "simple-growth")} == {HOLDS}
    assert (verdicts["q-mixes"], verdicts["urn-80"], verdicts["urn-50-balls"]) == (SETTING, UNDECIDED, UNDECIDED)

    with (out / "claims.csv").open(encoding="utf-8-sig") as file:
        assert {row["key"]: row["verdict"] for row in csv.DictReader(file)} == verdicts
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "data:image/png" in page and "0.509610" in page and "A quick run" in page
    assert [one["passed"] for one in blindplay.load(out).audit] == [True]

    stored = (out / "trials.parquet").stat().st_mtime_ns
    again = command("reproduce", "--quick", "--out", out)
    assert again.returncode == 0 and "0.509610" in again.stdout
    assert (out / "trials.parquet").stat().st_mtime_ns == stored
    assert json.loads((out / "claims.json").read_text()) == printed

    markdown = tmp_path / "papers.md"
    markdown.write_text(f"before\n{docs.BEGIN}\nstale\n{docs.END}\nafter\n")
    with pytest.raises(blindplay.InputError, match="no finished full reproduction"):
        docs.refresh(out, markdown)
    monkeypatch.setattr(docs, "experiments", lambda: experiments(quick=True))
    docs.refresh(out, markdown)
    text = markdown.read_text(encoding="utf-8")
    assert text.startswith("before\n") and text.endswith("\nafter\n") and "stale" not in text and "0.509610" in text
    assert (tmp_path / "img" / "figure2.png").stat().st_size < 200_000
