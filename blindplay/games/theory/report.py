"""Everything that can be said about a game, in one report."""

import math
from collections.abc import Iterable
from typing import Any

from blindplay.games.catalog import GameLike
from blindplay.games.tables import fixed_game, is_small, payoff_table
from blindplay.games.theory.additivity import has_constant_difference, is_additive, nearest_additive
from blindplay.games.theory.dispatch import by_family
from blindplay.games.theory.dispersion_classes import is_strong_dispersion_game, is_weak_dispersion_game
from blindplay.games.theory.equilibria import dominant_actions, equilibria_are_mdos, pure_equilibria
from blindplay.games.theory.mdo import mdo_count, mdo_count_log10
from blindplay.games.theory.outcomes import Outcomes, countable
from blindplay.games.theory.pareto import best_outcomes, is_pareto_optimal, pareto_optimal_outcomes
from blindplay.games.theory.symmetry import (
    is_action_symmetric,
    is_agent_symmetric,
    is_common_action,
    is_common_preference,
)
from blindplay.games.theory.verdict import Verdict
from blindplay.protocols.errors import InputError
from blindplay.protocols.game import Game

MAX_DESCRIBED = 10**6  # a report has entries for every agent
MAX_WITNESS = 10_000  # agents; the outcomes of a longer witness are left out

PROPERTIES = {
    "common_action": is_common_action,
    "common_preference": is_common_preference,
    "agent_symmetric": is_agent_symmetric,
    "action_symmetric": is_action_symmetric,
    "weak_dispersion_game": is_weak_dispersion_game,
    "strong_dispersion_game": is_strong_dispersion_game,
    "constant_difference": has_constant_difference,
    "additive": is_additive,
}


def describe(game: GameLike, limit: int | None = None) -> dict[str, Any]:
    """A game's properties, equilibria and best outcomes, as `blindplay game --json` prints them.

    Agents and actions are positions from 1, and None means unknown.

    Args:
        game: A game in any form that `load_game` takes.
        limit: The most outcomes that one list may hold.
    """
    game = fixed_game(game)
    if max(game.n, game.k) > MAX_DESCRIBED:
        raise InputError(f"a report covers at most {MAX_DESCRIBED:,} agents and actions, and {game.name} has more")
    verdicts = {name: judge(game) for name, judge in PROPERTIES.items()}
    equilibria = pure_equilibria(game, limit)
    if equilibria.listed:
        verdicts["first_equilibrium_pareto_optimal"] = is_pareto_optimal(game, equilibria.listed[0])
    fit = nearest_additive(game) if is_small(game) or by_family(game, "additive_form") else None
    common, welfare, best = verdicts["common_action"].holds, game.best_welfare(), best_outcomes(game, limit)
    if math.isnan(welfare) and is_small(game):
        welfare = float(payoff_table(game).sum(-1).max())
    return {
        "name": game.names.title or game.name,
        "kind": game.kind,
        "actions": game.action_counts.tolist(),
        "agents": list(game.names.agents) or None,
        "labels": [list(row) for row in game.names.labels] or None,
        **{name: verdict.holds for name, verdict in verdicts.items()},
        **({} if equilibria.listed else {"first_equilibrium_pareto_optimal": None}),
        "witnesses": {name: _witness(verdict, game.n) for name, verdict in verdicts.items() if not verdict.holds},
        "additive_rms_error": fit and fit.rms_error,
        "additive_max_error": fit and fit.max_error,
        "mdo_count": mdo_count(game.n, game.k) if common and countable(game) else None,
        "mdo_count_log10": mdo_count_log10(game.n, game.k) if common else None,
        "dominant_actions": _dominant(game, strict=True),
        "weakly_dominant_actions": _dominant(game, strict=False),
        **_listing("pure_equilibria", equilibria),
        "equilibria_are_mdos": equilibria_are_mdos(game) or None,
        **_listing("pareto_optimal", pareto_optimal_outcomes(game, limit)),
        "best_welfare": None if math.isnan(welfare) else welfare,
        **_listing("best_outcomes", best),
    }


def _dominant(game: Game, strict: bool) -> list[list[int]] | None:
    try:
        return _positions(dominant_actions(game, strict))
    except InputError:  # too many outcomes
        return None


def _positions(rows: Iterable[Iterable[int]]) -> list[list[int]]:
    return [[index + 1 for index in row] for row in rows]


def _listing(key: str, outcomes: Outcomes | None) -> dict[str, Any]:
    return {
        key: outcomes and _positions(outcomes.listed),
        f"{key}_count": outcomes and outcomes.total,
        f"{key}_complete": outcomes is not None and outcomes.complete,
    }


def _witness(verdict: Verdict, n: int) -> dict[str, Any]:
    outcomes = _positions(verdict.outcomes) if n <= MAX_WITNESS else None
    return {"reason": verdict.reason, "agents": [seat + 1 for seat in verdict.agents], "outcomes": outcomes}
