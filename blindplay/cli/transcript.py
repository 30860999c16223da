"""Shows what each agent heard, held and did in one trial, round by round."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from blindplay.channels.neighbours import has_graph
from blindplay.cli.text import plain
from blindplay.coordinator.measures import success
from blindplay.coordinator.result import Result
from blindplay.coordinator.stepping import Stepper, replay, step
from blindplay.engine.experiment import Recording
from blindplay.engine.inbox import Heard, Status
from blindplay.games.catalog import GameLike
from blindplay.protocols.errors import BlindplayError, InputError
from blindplay.protocols.game import Game
from blindplay.protocols.specs import listed, whole
from blindplay.rules.catalog import RuleLike

ROUNDS = "1..3,last3"
SEATS, ENTRIES, LETTERS, CLASHES = 8, 10, 120, 4  # at most this many are shown


def spans(what: str, text: str, first: int, last: int) -> list[range]:
    """What a text such as `1..3,7,last2` or `all` picks from `first` to `last`."""
    picked = []
    for part in text.lower().split(","):
        if not (found := re.fullmatch(r"all|last([1-9]\d*)?|(\d+)(?:(?:\.\.|-)(\d+))?", part.replace(" ", ""))):
            raise InputError(f"{what} takes `all`, or a list such as 1..3,7,last2; not {part.strip()!r}")
        if found[2]:
            low, high = (whole(what, int(number), first) for number in (found[2], found[3] or found[2]))
            if high < low:
                raise InputError(f"{what} has {part.strip()}, which runs backwards")
        else:
            low, high = first if found[0] == "all" else max(first, last + 1 - int(found[1] or 1)), last
        picked.append(range(low, high + 1))
    return picked


def _ascending(picked: list[range], last: int) -> Iterator[int]:
    start = 0
    for span in sorted(picked, key=lambda span: span.start):
        yield from range(max(start, span.start), min(span.stop, last + 1))
        start = max(start, span.stop)


def show(
    game: GameLike,
    rule: RuleLike | Sequence[RuleLike],
    *,
    trial: int = 0,
    show_rounds: str | None = None,
    show_seats: str | None = None,
    **settings: Any,
) -> Result:
    """Play one trial, print what each agent heard, held and did in it, and return its result.

    Args:
        game: As for `run`.
        rule: As for `run`.
        trial: The number of the trial, from 0.
        show_rounds: Such as "5,20..30,last2" or "all". The default is the first three and the last three.
        show_seats: Such as "0,4..6" or "all". The default is the eight that tell most.
        settings: Those of `run` that describe the experiment: `seed`, `rounds`, `stop`, the restrictions and so on.
    """
    stepper, console = step(game, rule, trial=trial, **settings), Console(force_jupyter=False)
    return transcribe(stepper, console, _text(show_rounds), _text(show_seats))


def _text(picked: Any) -> str | None:
    return None if picked is None else ",".join(map(str, listed(picked)))


def transcribe(stepper: Stepper, console: Console, rounds: str | None, seats: str | None) -> Result:
    """Play the trial, and print the chosen rounds and seats as it goes, so that a user's prints fall in between."""
    experiment, game = stepper.experiment, stepper.experiment.game
    spans("--show-rounds", rounds or ROUNDS, 1, experiment.rounds)
    picked = spans("--show-seats", seats or "all", 0, game.n - 1)
    whole("--show-seats", max(span.stop for span in picked) - 1, 0, game.n - 1)
    length, ahead = _look_ahead(stepper)
    shown = list(_ascending(picked, game.n - 1)) if seats else _telling_seats(game, ahead)
    head = (
        f"Trial {stepper.trial} of {experiment.rule} on {game.name}. Seats and actions count from 0 here, as in code."
    )
    head += f" {len(shown):,} of {game.n:,} seats are shown." * (len(shown) < game.n)
    head += " What agents heard and held is in their own labels." * experiment.restrictions.private_labels
    console.print(plain(head))
    for round in _ascending(spans("--show-rounds", rounds or ROUNDS, 1, length), length):
        if gap := round - stepper.round - 1:
            console.print(Text(f"\n({gap:,} round{'s' * (gap > 1)} not shown)", "dim"))
        stepper.play(gap)
        console.print()
        console.print(_title(stepper.play()), _table(stepper, shown, console.width))
    result = stepper.finish().result
    assert result
    console.print()
    console.print(plain(" ".join(_ending(stepper, result, ahead)), "bold"), "", sep="\n")
    if _names_places(game):
        console.print(Text("In brackets above, and in `ended on` below, actions are named from 1.", "dim"))
    return result


def _look_ahead(stepper: Stepper) -> tuple[int, dict[str, Any]]:
    """The round in which the trial will end or fail and, unless it fails, a sparse trace of it."""
    marks = tuple(sorted({round(1.25**step) for step in range(125)}))
    try:
        recorded = replace(stepper.experiment, recording=Recording(marks, actions=True))
        ahead = replay(recorded, stepper.trial, quiet=True).scores
    except BlindplayError as error:
        if not hasattr(error, "round"):
            raise
        return max(1, vars(error)["round"]), {}
    return int(ahead.rows["rounds"][0]), ahead.trace


def _crowded(game: Game, actions: Any) -> Any:
    """For each seat, whether its action has more agents than its share, and two more than some other action."""
    counts = np.bincount(actions[actions >= 0], minlength=game.k)
    return (actions >= 0) & (counts[actions] > max(counts.min() + 1, counts.mean()))


def _clashes(graph: Any, actions: Any) -> Any:
    """[edge, 2]: the ends of each edge that joins two vertices of one colour."""
    own, other = np.repeat(np.arange(graph.n, dtype=np.int32), np.diff(graph.starts)), graph.neighbours
    clash = (own < other) & (actions[own] == actions[other]) & (actions[own] >= 0)
    return np.column_stack([own[clash], other[clash]])


def _seat(game: Game, seat: int) -> str:
    return f"{seat} ({_value(game.agent(seat))})" if game.names.agents else str(seat)


def _telling_seats(game: Game, trace: dict[str, Any]) -> list[int]:
    """First those that end in a crowd or a clash, with those whom they meet, and then those that moved lately."""
    if not trace:
        return list(range(min(game.n, SEATS)))
    recent = trace["actions"][-3:]
    last, still = recent[-1], (recent == recent[-1]).all(0)
    if has_graph(game):
        crowd, ends = np.full(game.n, game.n), _clashes(game, last)[: SEATS**2]
        np.minimum.at(crowd, ends, np.arange(len(ends))[:, None])
    else:
        crowd = np.where(_crowded(game, last) & game.disperses, last, game.k)
    return sorted(np.lexsort((still, crowd))[:SEATS].tolist())


def _title(stepper: Stepper) -> Text:
    game, actions = stepper.experiment.game, stepper.actions
    title = Text.assemble((f"round {stepper.round:,}", "bold"))
    if game.anonymous:
        title.append(f"   counts {_value(np.bincount(actions[actions >= 0], minlength=game.k))}")
    if has_graph(game) and not stepper.at_goal:
        title.append(f"   clashing edges: {len(_clashes(game, actions)):,}")
    elif game.disperses and not stepper.at_goal:
        title.append(f"   {_crowded(game, actions).sum():,} agents in crowds")
    return title.append("   at the goal" * stepper.at_goal, "green")


def _table(stepper: Stepper, seats: Sequence[int], width: int) -> Table:
    game = stepper.experiment.game
    digits = min(20, max(4, *(len(_seat(game, seat)) for seat in seats)))
    wide = max(10, min(60, (width - digits - 18) // 2))
    widths = {"seat": digits, "heard": wide, "held": wide, "did": 12}
    columns = [Column(name, width=size, overflow="fold", header_style="dim") for name, size in widths.items()]
    table = Table(*columns, box=None, pad_edge=False)
    for seat in seats:
        (action, cause), held = stepper.did(seat), stepper.held(seat)
        if action is None or held["action"] == action:
            del held["action"]
        did = [] if action is None else [action, _label(game, seat, action)]
        words = " ".join(str(word) for word in [*did, None if cause == "chosen" else cause] if word is not None)
        table.add_row(plain(_seat(game, seat)), _heard(stepper.heard(seat)), plain(_fields(held)), plain(words))
    return table


def _names_places(game: Game) -> bool:
    """Whether the table of results shows outcomes, with actions that have no other names than 1, 2, ..."""
    return not (game.anonymous or has_graph(game) or game.names.labels)


def _label(game: Game, seat: int, action: int) -> str | None:
    """What the table of results calls it."""
    return f"({game.label(seat, action)})" if game.names.labels or _names_places(game) else None


def _heard(heard: Heard) -> Text:
    if heard.status is Status.HEARD:
        return plain(_fields(heard.values, heard.action))
    if heard.status is Status.LATE:
        return Text.assemble((f"LATE (round {heard.about}) ", "yellow"), plain(_fields(heard.values, heard.action)))
    if heard.status is Status.LOST:
        return Text(f"LOST (round {heard.about})", "red")
    return Text(heard.status.name.lower(), "dim")


def _fields(fields: dict[str, Any], own: int | None = None) -> str:
    return " ".join(f"{name}={_value(value, own)}" for name, value in fields.items())


def _value(value: Any, own: int | None = None) -> str:
    """A long array is cut short, but keeps the entry number `own`."""
    if isinstance(value, np.ndarray) and value.ndim:
        flat = value.ravel().astype(int) if value.dtype == bool else value.ravel()
        entries = [*map(_value, flat[:ENTRIES]), *["..."] * (len(flat) > ENTRIES)]
        entries += [f"{own}:{_value(flat[own])}"] if own is not None and ENTRIES <= own < len(flat) else []
        return f"[{' '.join(entries)}]"
    text = f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
    return text if len(text) <= LETTERS else text[:LETTERS] + "..."


def _ending(stepper: Stepper, result: Result, trace: dict[str, Any]) -> Iterator[str]:
    experiment, game, last = result.experiment, result.experiment.game, stepper.round
    if result.capped:
        yield f"It hit the cap of {last:,} rounds before the stop `{experiment.stop}` was met."
    elif experiment.stop.when == "never":
        yield f"It ended after its {last:,} rounds."
    else:
        yield f"It {success(str(experiment.stop), game.goal)} in round {last:,}."
        return
    if (quiet := int(trace["round"][(trace["digest"] == trace["digest"][-1]).argmax()])) < last:
        yield f"No action changed after round {quiet:,}."
    if has_graph(game):
        yield from _last_clashes(game, stepper.actions)
    elif game.disperses and not stepper.at_goal:
        actions = stepper.actions
        crowded, counts = np.unique(actions[_crowded(game, actions)]), np.bincount(actions + 1, None, game.k + 1)[1:]
        for action in crowded[:3]:
            yield f"Seats {_value(np.flatnonzero(actions == action))} end on action {action}."
        if len(crowded) > 3:
            yield f"{len(crowded) - 3:,} more actions are crowded."
        if len(crowded):
            yield f"Action {counts.argmin()} has {counts.min() or 'nobody'}."


def _last_clashes(graph: Any, actions: Any) -> Iterator[str]:
    ends = _clashes(graph, actions)
    for a, b in ends[:CLASHES].tolist():
        yield f"Seats {_seat(graph, a)} and {_seat(graph, b)} are neighbours, and end on action {actions[a]}."
    if len(ends) > CLASHES:
        yield f"In all, {len(ends):,} edges clash."
    near = {x: actions[graph.neighbours[graph.starts[x] : graph.starts[x + 1]]] for x in np.unique(ends[:CLASHES])}
    if stuck := [seat for seat, held in near.items() if len(np.unique(held[held >= 0])) == graph.k]:
        yield f"Seats {_value(np.array(stuck))} have no colour left: their neighbours hold all {graph.k:,} colours."
