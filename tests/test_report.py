import base64
import math
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from html import escape
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from scipy import stats
from support import fused, hall

import blindplay
from blindplay import InputError
from blindplay.analysis import estimates, findings, means, series
from blindplay.analysis.evidence import Evidence, evidence
from blindplay.analysis.gallery import choose
from blindplay.cli.main import main
from blindplay.coordinator.estimates import share
from blindplay.studies.cells import make_cell
from blindplay.studies.grid import expand, read_study
from blindplay.studies.manifest import write_manifest

EXAMPLES = Path(__file__).parents[1] / "examples"
NAME = r"<script>alert(1)</script> $\nonsense{$ [/bold] é"
STUDY = {
    "game": "dispersion",
    "trials": 200,
    "seed": 3,
    "audit": False,
    "cells": [
        {"name": "growth", "rule": "naive", "n": [2, 3, 4, 5, 6, 7, 8]},
        {"name": "growth", "rule": "naive", "n": [9, 30], "rounds": 500},
        {"name": "growth", "rule": ["freeze", "basic-simple"], "n": [4, 16, 64, 256]},
        {"name": NAME, "rule": "freeze", "n": 6, "k": [6, 8, 12], "record": [1, 2, 4, 8, 16]},
        {"name": "fixed", "mix": ["freeze", "naive"], "n": 4, "stop": "never", "rounds": 50, "trials": 1},
    ],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return blindplay.sweep(STUDY, tmp_path_factory.mktemp("report") / "study", workers=2)


@pytest.fixture(scope="module")
def made(study):
    return blindplay.report(study.folder, figures=1)


@pytest.fixture
def ax():
    return Figure(layout="constrained").add_subplot()


def copy(study, folder, **changes):
    shutil.copytree(study.folder, folder, ignore=shutil.ignore_patterns("report"))
    write_manifest(folder, study.manifest | changes)
    return folder


def one_cell(study, **where):
    (cell,) = series.select(Evidence(study).cells, where)
    return cell


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data + "|"


def test_the_growth_fit_names_the_papers_classes_and_skips_capped_sizes(made):
    fits = {name: (fit.partition(":")[0], sizes) for name, fit, sizes in made.growth.rows}
    assert fits == {
        "naive": ("exponential", "7 of 9, n=2 to 8"),
        "freeze": ("power", "4 of 4, n=4 to 256"),
        "basic-simple": ("log", "4 of 4, n=4 to 256"),
    }


def test_a_few_trials_a_size_name_no_class(study):
    cells = series.select(Evidence(study).cells, {"rule": "basic-simple"})
    (few,) = series.along([cell | {"figures": cell["figures"] | {"trials": 2}} for cell in cells], "n")
    assert estimates.growth(few)[0].kind == "cannot tell"


def test_the_page_stands_alone_and_keeps_text_as_text(made):
    page = Page(made.page)
    images = [attrs["src"].removeprefix("data:image/png;base64,") for _, attrs in page.tags if "src" in attrs]
    assert sorted(map(base64.b64decode, images)) == sorted(png.read_bytes() for png in made.figures) != []
    assert all(png.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for png in made.figures)
    assert NAME in page.text and not {"script", "link"} & {tag for tag, _ in page.tags}
    assert "|freeze|collided|nothing|" in page.text and "none was audited" in page.text


def test_capped_trials_give_bounds_and_never_means(study, made, ax):
    rows = {row[0]: row for row in made.tables[0].rows}
    assert rows["growth, naive, n=30, rounds=500"][2:] == ["0% [0%, 1.8%]", "≥ 500 [above 490.9]", *["> 500"] * 5]
    assert "In 2 of 21 cells some trials hit the cap" in made.cautions[0]
    blindplay.plot_convergence(study, ax=ax, rule="naive", exact=False)
    line, bounds = ax.lines
    assert np.isnan(line.get_ydata()).tolist() == [False] * 7 + [True] * 2
    assert (bounds.get_xdata().tolist(), bounds.get_marker(), bounds.get_linestyle()) == ([9, 30], "^", "None")


def test_the_convergence_plot_shows_the_trials_and_the_exact_means(study, ax):
    assert blindplay.plot_convergence(study, ax=ax, name="growth", rule="freeze") is ax.figure
    exact, line = ax.lines
    rounds = study.trials.query("name == 'growth' and rule == 'freeze'").groupby("n").rounds
    assert line.get_ydata() == pytest.approx(rounds.mean().to_numpy())
    low, high = np.transpose([segment[:, 1] for segment in ax.collections[0].get_segments()])
    assert rounds.mean().to_numpy() - low == pytest.approx(1.972 * rounds.sem().to_numpy(), rel=1e-3)
    assert [hall(x, end) for (_, x), end in zip(rounds, high, strict=True)] == pytest.approx([-1.972] * len(high), 1e-3)
    assert [*exact.get_ydata()] == [
        blindplay.exact(f"dispersion:n={n}", "freeze").rounds_mean for n in (4, 16, 64, 256)
    ]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())


def test_there_is_no_exact_law_for_an_experiment_that_theory_does_not_cover(study):
    cell = one_cell(study, rule="freeze", n=16)
    assert estimates.exact_law(cell)
    for change in (
        {"restrictions": {"loss": 0.1}},
        {"rules": [cell["rules"][0] | {"builtin": False}]},
        {"rules": cell["rules"] * 2},
        {"game": cell["game"] | {"kind": "partial"}},
        {"columns": cell["columns"] | {"stop": "goal:share=1.0,window=5"}},
    ):
        assert estimates.exact_law(cell | change) is None


def test_the_distribution_ends_below_one_at_the_cap(study, ax):
    blindplay.plot_distribution(study, ax=ax, n=9, exact=False)
    x, y = ax.lines[0].get_data()
    rows = study.trials.query("n == 9")
    assert list(y[1:]) == pytest.approx([(rows.converged & (rows.rounds <= t)).mean() for t in x[1:]])
    assert x[-1] == 500 and 0 < y[-1] < 1


@pytest.mark.parametrize("batch", [41, 10**6])
def test_learning_curves_keep_the_trials_that_ended(study, batch):
    cell = one_cell(study, name=NAME, k=6)
    trace = study.table("trace", cell["id"])

    class Batches(Evidence):
        def read(self, table, cell, columns):
            return (trace.select(columns).slice(start, batch) for start in range(0, len(trace), batch))

    for measure in ("at_goal", "welfare"):
        curve = estimates.learning_curve(Batches(study), cell, measure)
        filled = (
            trace.to_pandas().astype({measure: float}).pivot(index="round", columns="trial", values=measure).ffill()
        )
        assert list(curve.index) == [1, 2, 4, 8, 16, filled.index.max()]
        assert curve["mean"].to_numpy() == pytest.approx(filled.mean(axis=1)[curve.index].to_numpy())
    widths = (curve.high - curve["mean"]).to_numpy()
    assert widths[:4] == pytest.approx(1.972 * filled.sem(axis=1)[curve.index[:4]].to_numpy(), 1e-3)
    assert np.isnan(widths[-1])  # all trials have ended with one welfare, which says nothing of its spread


def test_the_picture_of_a_trial_shows_its_actions(study, ax):
    blindplay.plot_trial(study, ax=ax, name="fixed")
    actions = np.stack(study.openings.query("rule == 'freeze + naive'").actions.tolist()).T
    shown = ax.images[0].get_array()
    crowded = (actions[:, None] == actions[None]).sum(1) > 1
    assert shown.shape[1] > 4 and (shown == crowded[:, : shown.shape[1]]).all()


def test_results_of_runs_plot_like_a_study(study, ax):
    results = [fused(f"dispersion:n={n}", "freeze", 200, seed=3) for n in (4, 16)]
    blindplay.plot_convergence(results, ax=ax, exact=False)
    assert list(ax.lines[0].get_ydata()) == pytest.approx([result.rounds_mean for result in results])
    assert evidence(results[1]).cells[0]["figures"] | {"cell": 0} == one_cell(study, rule="freeze", n=16)["figures"] | {
        "cell": 0
    }


def test_results_that_differ_under_one_name_are_not_merged():
    game = blindplay.Dispersion(4)
    short, long, changed = fused(game, "freeze", 20), fused(game, "freeze", 40), fused(game, "freeze", 30, seed=1)
    assert [cell["figures"]["trials"] for cell in evidence([short, long]).cells] == [40]
    with pytest.raises(InputError, match="changed between the runs"):  # as if it had read a constant that was edited
        blindplay.plot_comparison([long, replace(changed, experiment=long.experiment)])


def test_a_series_is_not_hidden_by_an_equal_one(ax):
    results = [fused(f"dispersion:n={n}", rule, 20) for rule in ("freeze", "basic-simple") for n in (4, 16)]
    blindplay.plot_against(results, "n", "converged", ax=ax)
    under, over = ax.lines
    assert [*under.get_ydata()] == [*over.get_ydata()] == [1, 1]
    assert under.get_markersize() > over.get_markersize()


def test_the_peak_is_the_fullest_action_of_the_last_round(ax):
    settings = {"rounds": 3, "record": 1, "record_actions": True}
    results = [fused(f"dispersion:n={n},k=3", "naive", 50, **settings) for n in (6, 30)]
    blindplay.plot_against(results, "n", "peak", ax=ax)
    last = [result.trace.groupby("trial").actions.last() for result in results]
    assert list(ax.lines[0].get_ydata()) == pytest.approx(
        [np.mean([np.bincount(a).max() for a in one]) for one in last]
    )


def test_one_run_of_an_additive_game(tmp_path, ax, capsys):
    result = fused("prisoners-dilemma", "urn", 40, rounds=30, record="log", record_actions=True, out=tmp_path)
    blindplay.plot_outcomes(tmp_path, ax=ax)
    bars = {tick.get_text(): bar.get_width() for tick, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)}
    assert bars == {f"({', '.join(labels)})": count / 40 for labels, count in result.outcomes}
    lines = blindplay.plot_actions(result, 1, ax=Figure().add_subplot()).axes[0].lines
    second = result.trace.assign(played=lambda rows: rows.actions.str[1]).groupby("round").played.mean()
    assert lines[1].get_ydata() == pytest.approx(second.to_numpy()) == 1 - lines[0].get_ydata()
    assert main(["report", str(tmp_path), "--figures", "0"]) == 0
    assert "40 trials in 1 cell" in capsys.readouterr().out
    assert {"learning-welfare", "outcomes", "trial"} <= choose(evidence(tmp_path), 1)[0].keys()
    with pytest.raises(InputError, match="fixed number of rounds"):
        blindplay.plot_convergence(result, ax=ax)


def entry(rule="freeze", n=8, k=8, restrictions=(), **columns):
    columns = {"game": f"dispersion:n={n},k={k}", "rule": rule, "n": n, "k": k, "stop": "goal", "cap": 99} | columns
    return {"columns": columns, "restrictions": dict(restrictions)}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([entry(n=n, k=n) for n in (4, 8, 16)], {"n": [[4, 8, 16]]}),
        ([entry(n=n, k=8) for n in (4, 8, 16)], {"n": [[4, 8, 16]]}),
        ([entry(n=n, k=n, cap=n * n) for n in (4, 8)], {"n": [[4, 8]]}),
        ([entry(restrictions=loss) for loss in ({"loss": 0.1}, {})], {"loss": [[0, 0.1]]}),
        (
            [entry(restrictions=crash, stop="never") for crash in ({"crash": 0.1, "crash_round": 5}, {})],
            {"crash": [[0, 0.1]]},
        ),
        ([entry(f"q:rate={r}", rate=r, seed=s) for r in (0.1, 1) for s in (1, 2)], {"rate": [[0.1, 1]] * 2}),
        ([entry(f"q:rate={r} + q:rate=0.5", n=n, k=n) for r in (0.1, 1) for n in (2, 4)], {"n": [[2, 4]] * 2}),
        ([entry(n=n, k=2, game=f"additive:n={n},m=2,seed={s}") for n in (2, 3) for s in (0, 1)], {"n": [[2, 3]] * 2}),
        ([entry("freeze", 4, 4), entry("naive", 8, 8)], {}),
        ([entry(x, game=f"Mine:n=8,risk={r}", risk=r) for x in "ab" for r in (0.5, 1)], {"risk": [[0.5, 1]] * 2}),
        ([entry(n=n, game=f"Mine:n={n},risk={r}") for n, r in ((4, 0.5), (8, 1))], {}),
        (
            [entry(f"q:rate={r}", rate=r, game=f"Mine:rate={g}") for r in (0.1, 1) for g in (1, 2)],
            {"rate": [[0.1, 1]] * 2, "game_rate": [[1, 2]] * 2},
        ),
    ],
)
def test_series_follow_what_was_swept(cells, expected):
    assert {x: [one.x for one in series.along(cells, x)] for x in series.axes(cells)} == expected


def test_an_unfinished_study_with_a_failed_cell_and_audit_says_so(study, tmp_path, ax):
    first, second, *rest = study.manifest["cells"]
    cells = [first | {"error": "it <b>raised</b>"}, second | {"trials": 500}, *rest]
    audit = [{"cell": "this", "placement": "actors", "passed": False, "problem": "from round 7"}]
    folder = copy(study, tmp_path / "study", cells=cells, audit=audit, status="interrupted", files=[])
    made = blindplay.report(folder, figures=0)
    text = Page(made.page).text
    assert all(part in text for part in ("it <b>raised</b>", "unfinished: 200 of 500 trials", "FAILED: from round 7"))
    assert made.growth.rows[0][2] == "6 of 8, n=3 to 8"
    failed = blindplay.Study(copy(study, tmp_path / "failed", audit=audit, status="audit failed"))
    assert "cannot be trusted" in findings.cautions(failed, evidence(failed).cells)[0]
    assert blindplay.plot_convergence(blindplay.Study(folder), ax=ax).axes[0].get_title("left").startswith("UNFINISHED")
    cell = one_cell(study, n=9)
    assert estimates.converged_by(evidence(blindplay.Study(folder)), cell).equals(
        estimates.converged_by(evidence(study), cell)
    )


def test_a_report_replaces_only_its_own_files_and_the_study_still_resumes(study, made, tmp_path):
    folder = shutil.copytree(study.folder, tmp_path / "study")
    (folder / "report" / "mine.png").write_text("mine")
    blindplay.report(folder, figures=0)
    assert {path.name for path in (folder / "report").glob("[!.]*")} == {
        "index.html",
        "tables.md",
        "tables.tex",
        "mine.png",
    }
    assert blindplay.sweep(STUDY, folder).summary.equals(study.summary)
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not from an earlier report"):
        blindplay.report(folder, out=tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"


def test_drawing_leaves_matplotlib_as_it_was(study, tmp_path):
    code = f"""
import sys, matplotlib, blindplay
from matplotlib.figure import Figure
matplotlib.use("svg"); matplotlib.rcParams["font.size"] = 31
before = dict(matplotlib.rcParams)
blindplay.plot_learning({str(study.folder)!r}, ax=Figure().add_subplot())
from blindplay.analysis import gallery, report
report.draw(gallery.Sketch("", "", "", lambda ax: ax.plot([1])), report.Path({str(tmp_path / "a.png")!r}))
assert dict(matplotlib.rcParams) == before and "matplotlib.pyplot" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_bad_input_names_its_cause(study, ax, tmp_path):
    for call, message in [
        (lambda: blindplay.report(tmp_path), "holds no study"),
        (lambda: blindplay.report(study, figures=-1), "figures must be at least 0"),
        (lambda: blindplay.plot_convergence([1], ax=ax), "expected a study"),
        (lambda: blindplay.plot_convergence(study, ax=ax, rules="freeze"), "unknown setting 'rules'"),
        (lambda: blindplay.plot_convergence(study, ax=ax, n=77), "no cell with n=77"),
        (lambda: blindplay.plot_convergence(study, ax=[ax]), "one matplotlib Axes"),
        (lambda: blindplay.plot_against(study, "rule", ax=ax), "no cell has a number for 'rule'"),
        (lambda: blindplay.plot_against(study, "n", "recovery", ax=ax), "no cell has a mean recovery"),
        (lambda: blindplay.plot_learning(study, ax=ax, name="growth"), "set `record`"),
        (lambda: blindplay.plot_outcomes(study, ax=ax), "dispersion games do not"),
    ]:
        with pytest.raises(InputError, match=re.escape(message)):
            call()


def test_one_trial_has_no_interval_and_shares_are_not_rounded_to_all(study):
    cell = one_cell(study, name="fixed")
    assert math.isnan(means.estimate(evidence(study), cell, "welfare").low)
    assert findings.shown(evidence(study), cell, "welfare").endswith("[no interval: few trials]")
    assert str(share(10**6 - 1, 10**6)).startswith(">99.9%")


def test_a_report_says_what_was_reached_and_has_one_kind_of_interval(made):
    text = Page(made.page).text
    assert [table.header[2] for table in made.tables] == ["reached the goal", "ended at the goal"]
    assert "welfare lost a round" in made.tables[1].header
    assert not re.search("converge|regret|±", text)


def test_the_contrasts_are_paired_and_corrected_for_their_number(study, made):
    rows = {(place, a, b): rest for place, a, b, *rest in made.contrasts.rows}
    ((_, difference, _, _),) = [rest for (place, *arms), rest in rows.items() if "n=16" in place]
    rounds = study.trials.query("n == 16").pivot(index="trial", columns="rule", values="rounds")
    gaps = rounds["freeze"] - rounds["basic-simple"]
    half = stats.t.ppf(1 - 0.025 / len(rows), 199) * gaps.sem()
    shown = [float(x) for x in re.findall(r"[\d.]+", difference)]
    assert len(rows) == 7 and shown[:2] == pytest.approx([gaps.mean(), gaps.mean() - half], 1e-3)
    assert 1 < (shown[2] - shown[0]) / half < 1.5  # it reaches further into the long tail


def test_the_exported_tables_keep_text_as_text(made):
    latex, markdown = ((made.page.parent / name).read_text("utf-8") for name in ("tables.tex", "tables.md"))
    assert r"\textless{}script\textgreater{}" in latex and r"\$\textbackslash{}nonsense\{\$ {[}/bold] é" in latex
    assert latex.count(r"\begin{tabular}") == 4 and not re.search(r"(?<!\\)%", latex)
    html = MarkdownIt().enable("table").render(markdown)
    assert html.count("<table>") == 4 and escape(NAME) in html


def test_the_servers_example_shows_that_seeing_more_can_harm(tmp_path, ax):
    keys = tomllib.loads((EXAMPLES / "servers.toml").read_text()) | {"sample": [1, 15], "trials": 10, "audit": False}
    data = evidence(blindplay.sweep(keys, tmp_path, workers=2))
    figures = choose(data, 1)[0]
    assert "converged-by-sample" in figures and "rounds-by-sample" not in figures
    figures["peak-by-sample"].draw(ax=ax)
    few, many = ax.lines[0].get_ydata()
    assert 10 < few < 12 and many > 30


def test_the_map_plays_the_rules_that_it_draws():
    example = runpy.run_path(str(EXAMPLES / "map.py"))
    played = {(cell.name, cell.experiment.rule) for cell in map(make_cell, expand(*read_study(EXAMPLES / "map.toml")))}
    rules = {rule for paper, others in example["CHANNELS"].values() for rule in paper + others}
    faulty = {(fault, rule) for fault in example["FAULTS"] for rule in rules - {"naive"}}
    assert played == {("size", rule) for rule in rules} | faulty


def test_a_colouring_gets_no_figure_of_its_outcomes(tmp_path):
    fused("colouring:n=6,edges=6,k=3", "dsa", 5, rounds=50, out=tmp_path)
    assert choose(evidence(tmp_path), 1)[0].keys() == {"distribution", "trial"}
