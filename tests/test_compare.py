import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import optimize, stats
from support import fused, hall

import blindplay
from blindplay import InputError, compare
from blindplay.analysis.tables import Table
from blindplay.cli.main import main
from blindplay.rules.no_regret import RegretMatching

GAME = "dispersion:n=4"


def printed(capsys, command):
    assert main(command.split()) == 0
    return capsys.readouterr().out


def test_the_interval_is_that_of_the_paired_differences_of_two_runs(capsys):
    found = json.loads(printed(capsys, f"compare {GAME} --rule naive --rule freeze --trials 500 --seed 4 --json"))
    a, b = (fused(GAME, rule, 500, seed=4) for rule in ("naive", "freeze"))
    gaps, low = a.rows.rounds - b.rows.rounds, stats.ttest_rel(a.rows.rounds, b.rows.rounds).confidence_interval().low
    high = optimize.brentq(lambda x: hall(gaps, x) + stats.t.ppf(0.975, 499), gaps.mean(), gaps.max())  # the long side
    expected = [a.rounds_mean - b.rounds_mean, low, high, a.rounds_mean / b.rounds_mean, 500]
    assert [found[key] for key in ("difference", "low", "high", "ratio", "trials")] == pytest.approx(expected)
    assert [arm["digest"] for arm in found["arms"]] == [a.digest, b.digest]


def test_intervals_cover_the_exact_values():
    script = runpy.run_path(str(Path(__file__).parents[1] / "scripts/interval_coverage.py"))
    covered = script["coverage"](150)
    assert min(covered.values()) > 0.89 and 0.93 < np.mean(list(covered.values())) < 0.97


def test_the_same_draws_narrow_the_interval_of_a_restriction():
    done = compare(GAME, "freeze", versus="loss=0.05", trials=8000)
    plain, lossy = done.results.values()
    assert lossy.digest == fused(GAME, "freeze", 8000, loss=0.05).digest and done.high < 0
    assert done.high - done.difference < 0.5 * 1.96 * np.hypot(plain.rounds_se, lossy.rounds_se)


def test_three_rules_give_three_wider_intervals():
    two, three = (compare(GAME, ["naive", "freeze", "basic-simple"][:count]) for count in (2, 3))
    assert len(three.contrasts) == 3 and three.difference == two.difference
    assert three.low < two.low < two.high < three.high


def test_only_a_rule_s_difference_from_itself_is_certain():
    same = compare(GAME, ["freeze", "freeze"], trials=50)
    assert (same.difference, same.low, same.high, same.ratio) == (0, 0, 0, 1)
    rare = compare(GAME, "freeze", versus={"loss": 1e-9}, trials=50)
    assert (rare.difference, rare.low, rare.summary()["withheld"]) == (0, None, "all equal")


def test_capped_trials_give_one_bound_or_nothing():
    truth = blindplay.exact(GAME, "naive").rounds_mean - blindplay.exact(GAME, "basic-simple").rounds_mean
    slow, fast = (compare(GAME, ["naive", "basic-simple"][::step], rounds=25) for step in (1, -1))
    assert (slow.difference, slow.high, slow.ratio, fast.low) == (None,) * 4 and 0 < slow.low == -fast.high < truth
    both = compare(GAME, ["naive", "basic-simple"], rounds=2, precision=0.1)
    assert (both.difference, both.low, both.high, both.trials, both.precise) == (None, None, None, 200, False)
    shares = compare(GAME, ["naive", "basic-simple"], rounds=2, metric="converged")
    assert (
        shares.low < blindplay.exact(GAME, "naive").cdf(2) - blindplay.exact(GAME, "basic-simple").cdf(2) < shares.high
    )


def test_all_against_none_still_has_an_interval():
    done = compare("dispersion:n=30", ["basic-simple", "naive"], rounds=50, metric="converged", trials=100)
    assert (done.difference, done.high, done.ratio) == (1, 1, None) and 0.9 < done.low < 0.95


def test_a_precision_is_met_at_one_count_whatever_the_workers():
    one, two = (compare(GAME, ["naive", "freeze"], precision=0.05, workers=workers) for workers in (1, 2))
    assert one.precise and one.high - one.difference <= 0.05 * one.difference and one.trials > 200
    assert (
        (one.trials, one.low)
        == (two.trials, two.low)
        == (one.trials, compare(GAME, ["naive", "freeze"], trials=one.trials).low)
    )
    short = compare(GAME, ["naive", "freeze"], precision=0.05, trials=250)
    assert (short.trials, short.precise) == (250, False)


@pytest.mark.parametrize(
    ("rules", "settings", "message"),
    [
        ("freeze", {}, "two or more rules"),
        ("freeze", {"versus": "los=0.1"}, "did you mean 'loss'"),
        ("freeze", {"versus": {"seed": 1}}, "unknown restriction"),
        (["freeze"] * 33, {}, "more than the 32"),
        (["freeze", "naive"], {"metric": "rounds", "stop": "never"}, "have no rounds"),
        (["freeze", "naive"], {"metric": ["rounds", "welfare"]}, "one metric"),
        (["freeze", "naive"], {"trials": 10**13}, "would not fit"),
    ],
)
def test_bad_input_names_its_cause(rules, settings, message):
    with pytest.raises(InputError, match=message):
        compare(GAME, rules, **settings)


def test_the_command_prints_tables(capsys):
    command = f"compare {GAME} --rule freeze --versus private-labels=true --trials 100"
    assert r"freeze & freeze, private\_labels=True &" in printed(capsys, command + " --latex")
    assert r"| freeze | freeze, private\_labels=True |" in printed(capsys, command + " --markdown")
    assert "95% intervals" in printed(capsys, command)


def test_exported_tables_say_what_was_played_and_that_the_precision_fell_short(capsys):
    command = f"compare {GAME} --rule basic-simple --rule freeze --precision 0.02 --trials 200"
    for form in "", " --latex", " --markdown":
        text = " ".join(printed(capsys, command + form).replace("\\%", "%").split())
        assert all(part in text for part in ("200 trials for each rule", "95% intervals", "was not reached"))
    guess = int(re.search(r"it takes about ([\d,]+) trials", text)[1].replace(",", ""))
    done = compare(GAME, ["basic-simple", "freeze"], precision=0.02)
    assert guess / 2 < done.trials < 2 * guess and "not reached" not in done.latex()
    assert f"& $-${-done.difference:.4g} {{[}}$-$" in done.latex()


def test_text_stays_text_in_exported_tables():
    texts = ["[a](http://b) ![c](d)", r"a|b \| `c` *d* _e_ ~~f~~", "<b>&amp;</b>", "*$x^2$ 5% #1 {y} --", "\\"]
    table = Table(["name"], [[text] for text in texts])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(table.markdown())
    cells = [token.children for token in tokens if token.type == "inline"][1:]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [[("text", text)] for text in texts]
    rows = table.latex().splitlines()[4:-2]
    assert rows[3:] == [r"{*}\$x\textasciicircum{}2\$ 5\% \#1 \{y\} -{}- \\", r"\textbackslash{} \\"]
    assert not any(re.match(r"[\[*]", row) for row in rows)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("dispersion:n=4 --rule naive", "reached an MDO"),
        ("dispersion:n=4 --rule naive --stop never", "ended at an MDO"),
        ("dispersion:n=4 --rule naive --stop never", "welfare lost a round"),
        ("dispersion:n=4 --rule naive --trials 10", "no interval: few trials"),
    ],
)
def test_a_run_s_words_claim_no_more_than_its_numbers(capsys, command, said):
    text = printed(capsys, f"run {command} --placement fused")
    assert said in text and not re.search("converge|regret|±", text)


def test_a_result_has_errors_and_plain_words():
    result = fused(GAME, "naive", 50, stop="never", rounds=20)
    for name in ("welfare", "regret", "goal_share"):
        assert result.summary()[f"{name}_se"] == pytest.approx(result.rows[name].sem()) == result.estimate(name).se
    assert "ended at an MDO" in repr(result) and "reached an MDO" in repr(fused(GAME, "naive", 50))
    assert "unconditional" in RegretMatching.__doc__
