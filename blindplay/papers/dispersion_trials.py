"""The claims of "Dispersion Games" that rest on simulation."""

import math
from collections.abc import Iterator
from dataclasses import replace

from blindplay.analysis.growth import Kind
from blindplay.coordinator.estimates import mean
from blindplay.games.theory.mdo import mdo_count
from blindplay.papers.claims import Checks, Finding, always, both, finding, share_of
from blindplay.papers.results import Results, Rows, growth, mean_rounds

CHECKS = Checks("Dispersion Games")
claim = CHECKS.claim
Findings = Iterator[Finding]

LINEAR = 0.9, 1.1  # exponents
FORMS = {"log": "log, {} ln n", "power": "power, exponent {}", "exponential": "exponential, rate {}"}


def _grows(setting: str, rows: Rows, *kinds: Kind, exponents: tuple[float, float] | None = None) -> Finding:
    fit = growth(rows)
    if fit.kind == "cannot tell":
        return Finding(setting, str(fit), None)
    parameter = fit.estimate
    holds = both(fit.kind in kinds, parameter.within(*exponents) if exponents else True)
    return finding(setting, parameter, holds, f"{FORMS[fit.kind]}, n to {rows['n'].max():,}")


def _nearest(setting: str, rows: Rows, *kinds: Kind) -> Finding:
    """For claims that only set one broad class against another, which need no law to fit exactly."""
    fit = growth(rows)
    if fit.kind == fit.closest:
        return _grows(setting, rows, *kinds)
    return Finding(
        setting, f"nearest to {fit.closest}, but no exact fit, n to {rows['n'].max():,}", fit.closest in kinds
    )


def _fictitious(results: Results) -> Iterator[tuple[str, Rows]]:
    yield "utility 1 at an MDO, noise added", results.rows("figure-2", "fictitious-play")
    for (payoff, rule), rows in results.rows("utility").groupby(["payoff", "rule"]):
        utility = "1 at an MDO" if payoff == "common" else "= actions in use"
        yield f"utility {utility}, noise {'multiplied' if 'multiplicative' in rule else 'added'}", rows


def _temperatures(results: Results) -> Iterator[tuple[str, Rows]]:
    for block in (results.rows("figure-2", "q-learning"), results.rows("temperature")):
        for temperature, rows in block.groupby("temperature"):
            yield f"temperature {temperature:g}", rows


@claim(
    "naive-mean",
    "Learning Strategy Definitions",
    "A formula gives the naive rule's mean time.",
    value="k^n / MDO(n, k)",
    criterion="Rounds over the formula average between 0.95 and 1.05, all sizes pooled.",
)
def _(results: Results) -> Findings:
    for setting, rows in (("n = k", results.rows("figure-2", "naive")), ("n ≠ k", results.rows("naive-uneven"))):
        formula = [k**n / mdo_count(n, k) for n, k in zip(rows["n"].tolist(), rows["k"].tolist(), strict=True)]
        ratio = mean(rows["rounds"] / formula, rows["capped"])
        yield finding(setting, ratio, ratio.within(0.95, 1.05))


@claim(
    "naive-growth",
    "Table 1",
    "The naive rule takes exponential time.",
    value="EXP",
    criterion="An exponential fits clearly better than a power or log.",
)
def _(results: Results) -> Findings:
    yield _nearest("n = k", results.rows("figure-2", "naive"), "exponential")


@claim(
    "fictitious-converges",
    "Experimental Results",
    "Stochastic fictitious play always reaches an MDO.",
    value="always",
    criterion="Every trial does within 10^6 rounds, all sizes pooled.",
)
def _(results: Results) -> Findings:
    for setting, rows in _fictitious(results):
        converged = share_of(rows["converged"])
        yield finding(setting, converged, always(converged), f"{{}}, n to {rows['n'].max()}")
    # A million rounds would take a quarter of an hour a trial here, and a miss in fewer refutes nothing.
    for (n, cap), rows in results.rows("fictitious-large").groupby(["n", "cap"]):
        holds = None if rows["capped"].any() else always(share_of(rows["converged"]))
        measured = f"{rows['converged'].sum()} of {len(rows)} trials within {cap:,} rounds, the most that was tried"
        yield Finding(f"utility = actions in use, noise multiplied, n = {n}", measured, holds)


@claim(
    "fictitious-growth",
    "Table 1",
    "Fictitious play takes exponential time.",
    value="EXP",
    criterion="An exponential fits clearly better than a power or log.",
)
def _(results: Results) -> Findings:
    for setting, rows in _fictitious(results):
        yield _nearest(setting, rows, "exponential")


@claim(
    "footnote-5",
    "footnote 5",
    "For small n, a bounded memory plays like the full history.",
    value="no difference",
    criterion="Mean rounds over those with the full history lie between 0.9 and 1.1.",
)
def _(results: Results) -> Findings:
    for (memory, n), rows in results.rows("footnote-5").query("memory > 0").groupby(["memory", "n"]):
        ratio = mean_rounds(rows) / mean_rounds(results.rows("footnote-5", memory=0, n=n))
        yield finding(f"memory {memory:g}, n = {n}", ratio, ratio.within(0.9, 1.1))


@claim(
    "q-growth",
    "Table 1",
    "Q-learning takes polynomial time.",
    value="POLY",
    criterion="Of the three classes, a power or log fits clearly best.",
)
def _(results: Results) -> Findings:
    for setting, rows in _temperatures(results):
        yield _nearest(setting, rows, "power", "log")


@claim(
    "q-linear",
    "Experimental Results",
    "Q-learning takes linear time.",
    value="exponent 1",
    criterion="From an eighth of the largest n to the largest, mean rounds grow with an exponent between 0.9 and 1.1.",
)
def _(results: Results) -> Findings:
    for setting, rows in _temperatures(results):
        n = rows["n"].max()
        ratio = mean_rounds(rows[rows["n"] == n]) / mean_rounds(rows[rows["n"] == n // 8])
        value, low, high = (math.log(x, 8) if x > 0 else x for x in (ratio.value, ratio.low, ratio.high))
        exponent = replace(ratio, value=value, low=low, high=high)
        yield finding(setting, exponent, exponent.within(*LINEAR), f"exponent {{}}, n = {n // 8} to {n}")


@claim(
    "q-initial",
    "Reinforcement Learning",
    "The best initial Q lies between the two highest payoffs.",
    value="between 1/2 and 1",
    criterion="At n = 16, mean rounds from another initial Q are more than from 0.75.",
)
def _(results: Results) -> Findings:
    between = mean_rounds(results.rows("initial-q", initial=0.75))
    for initial, rows in results.rows("initial-q").query("initial != 0.75").groupby("initial"):
        ratio = mean_rounds(rows) / between
        yield finding(f"initial Q {initial:g}", ratio, ratio.within(1), "{} times")


@claim(
    "q-mixes",
    "Experimental Results",
    "For n ≠ k, Q-learning does not settle on one action for each agent.",
    value="mixed strategies",
    criterion="In most trials, someone still switches between rounds 4,000 and 5,000.",
)
def _(results: Results) -> Findings:
    for (n, k), rows in results.rows("uneven").groupby(["n", "k"]):
        switching = share_of(results.traced(rows, 4000)["digest"] != results.traced(rows, 5000)["digest"])
        yield finding(f"n = {n}, k = {k}", switching, switching.within(0.5))


@claim(
    "q-near-optimal",
    "Experimental Results",
    "For n ≠ k, Q-learning soon earns nearly the optimal payoff.",
    value="close to the optimum",
    criterion="Mean welfare over the first 5,000 rounds closes 90% of the gap from uniform play to an MDO.",
)
def _(results: Results) -> Findings:
    for (n, k), rows in results.rows("uneven").groupby(["n", "k"]):
        uniform = k * (1 - (1 - 1 / k) ** n)  # welfare is the number of actions in use
        closed = mean((rows["welfare"] - uniform) / (min(n, k) - uniform))
        closed = replace(closed, percent=True)
        yield finding(f"n = {n}, k = {k}", closed, closed.within(0.9))


@claim(
    "freeze-converges",
    "Specialized Strategies",
    "Freeze is sure to converge to an MDO.",
    value="always",
    criterion="With 4 agents, every trial is at an MDO in round 1,000.",
)
def _(results: Results) -> Findings:
    for k, rows in results.rows("crowded").groupby("k"):
        there = share_of(rows["converged"])
        yield finding(f"n {'>' if k < 4 else '='} k = {k}", there, always(there))


@claim(
    "freeze-growth",
    "Table 1",
    "Freeze takes linear time.",
    value="LINEAR",
    criterion="The fitted class is a power, with an exponent between 0.9 and 1.1.",
)
def _(results: Results) -> Findings:
    yield _grows("n = k", results.rows("figure-2", "freeze"), "power", exponents=LINEAR)


@claim(
    "simple-growth",
    "Table 1",
    "Basic and extended simple take logarithmic time.",
    value="LOG",
    criterion="The fitted class is log.",
)
def _(results: Results) -> Findings:
    for rule in ("basic-simple", "extended-simple"):
        yield _grows(rule, results.rows("figure-2", rule), "log")


@claim(
    "specialized",
    "Experimental Results",
    "The specialized strategies generally beat the learning rules.",
    value="faster",
    criterion="At the largest n that both played, mean rounds are fewer than the learner's, at each temperature tried.",
)
def _(results: Results) -> Findings:
    learners = {f"Q at {setting}": rows for setting, rows in _temperatures(results)}
    learners["fictitious play"] = results.rows("figure-2", "fictitious-play")
    for rule in ("freeze", "basic-simple", "extended-simple"):
        own, found = results.rows("figure-2", rule), []
        for learner, rows in learners.items():
            if n := max(set(own["n"]) & set(rows["n"]), default=0):
                ratio = mean_rounds(own[own["n"] == n]) / mean_rounds(rows[rows["n"] == n])
                found.append(finding(f"{rule} against {learner}", ratio, ratio.within(most=1), f"{{}} times, n = {n}"))
        if found and all(one.holds for one in found):
            closest = max(found, key=lambda one: one.value or 0)
            nearest = f"{closest.measured}, {closest.setting.removeprefix(rule + ' ')}, which comes nearest"
            found = [replace(closest, setting=f"{rule} against all", measured=nearest)]
        yield from found


@claim(
    "footnote-6",
    "footnote 6",
    "For some ratios n/k, extended simple is slower than logarithmic.",
    value="superlogarithmic",
    criterion="As published, a power or an exponential fits clearly best.",
)
def _(results: Results) -> Findings:
    yield _nearest("n/k = 1.5", results.rows("footnote-6", reading="published"), "power", "exponential")


@claim(
    "footnote-6-repair",
    "footnote 6",
    "A slight change makes it logarithmic.",
    value="logarithmic",
    criterion="With the repair, the fitted class is log.",
)
def _(results: Results) -> Findings:
    for ratio, rows in results.rows("footnote-6", rule="extended-simple").groupby("ratio"):
        yield _grows(f"n/k = {ratio:g}", rows, "log")


@claim(
    "emptier",
    "after Definition 9",
    "Favouring emptier actions is faster.",
    value="faster",
    criterion="With targets drawn in proportion to their free places, mean rounds at k = 32 are fewer.",
)
def _(results: Results) -> Findings:
    for load, rows in results.rows("emptier", emptier=1).groupby("ratio"):
        ratio = mean_rounds(rows) / mean_rounds(results.rows("emptier", emptier=0, ratio=load))
        yield finding(f"n/k = {load:g}", ratio, ratio.within(most=1), "{} times")
