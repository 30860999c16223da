"""What makes two cells the same, so that stored trials are reused exactly when they would be played alike."""

import hashlib
from functools import lru_cache
from typing import Any

import numpy as np

from blindplay.engine.experiment import HISTORY_VERSION, Experiment, Group
from blindplay.protocols.definition import Definition
from blindplay.protocols.game import Game
from blindplay.protocols.identity import Identity, examine, is_builtin

LONGEST_SPELLED = 10**4  # recorded rounds; a longer range is keyed by its ends and its step


def short_hash(*parts: Any) -> str:
    return hashlib.sha256(_spelled(parts).encode()).hexdigest()[:20]


def _spelled(value: Any) -> str:
    """Stored studies hold hashes of this text, so for plain data it must never change."""
    if value is None or isinstance(value, int | float | str | bytes | range | np.generic):
        return repr(value)
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if type(value) in (tuple, list):
        return f"{type(value).__name__}{[_spelled(item) for item in value]}"
    return examine(value, stored=True).key()


def cell_key(experiment: Experiment) -> str:
    """Placement and the number of trials are no part of it, since they change no trial."""
    recording, stop, restrictions = experiment.recording, experiment.stop, experiment.restrictions.active()
    marks = recording.rounds
    if isinstance(marks, range):
        marks = tuple(marks) if len(marks) <= LONGEST_SPELLED else range(marks[0], marks[-1] + 1, marks.step)
    return short_hash(
        1 if HISTORY_VERSION == 2 and not restrictions else HISTORY_VERSION,  # 2 changed play under restrictions only
        experiment.game.fingerprint,
        [_group(group) for group in experiment.groups],
        (experiment.rounds, stop.when, stop.share, stop.window, experiment.seed),
        sorted(restrictions.items()),
        (hashlib.sha256(repr(marks).encode()).digest(), recording.actions, sorted(recording.state)),
        *[identity.key() for _, identity in _identities(experiment)],
        *[experiment.burn_in] * bool(experiment.burn_in),
    )


def reuse_notes(experiment: Experiment) -> list[str]:
    """Tells the user why stored trials of this cell will never be reused, if that is so."""
    return [
        f"the trials of {what} are played anew each time, because there is no telling whether {identity.doubts[0]} "
        "is the same as before; work it out in `prepare` or `__init__`, and keep only the numbers"
        for what, identity in _identities(experiment)
        if identity.doubts
    ]


def _identities(experiment: Experiment) -> list[tuple[str, Identity]]:
    """Of the metrics and of the user's own code. HISTORY_VERSION vouches for built-in games and rules."""
    game = experiment.game
    found = [] if _is_its_content(game) else [(f"game {game.name}", examine(game, stored=True))]
    found += [(f"metric {metric.name}", examine(metric, stored=True)) for metric in experiment.metrics]
    for group in experiment.groups:
        if not (definition := group.plan.definition).builtin:
            values = examine(dict(sorted(group.values.items())), stored=True)
            found += [(f"rule {definition.name}", identity) for identity in (_rule(definition), values)]
    return found


def _is_its_content(game: Game) -> bool:
    """Whether the fingerprint tells all, as it does for a built-in game that lists its own content."""
    return is_builtin(type(game)) and type(game).content is not Game.content


def _group(group: Group) -> str:
    definition = group.plan.definition
    pairs = [(name, group.values[name]) for name in sorted(definition.defaults) if definition.builtin]
    parameters = short_hash(*(short_hash(repr(name), _spelled(value)) for name, value in pairs))
    seats = group.seats if isinstance(group.seats, range) else group.seats.astype("<i8")
    return short_hash(definition.name if definition.builtin else None, parameters, seats, bool(group.plan.obstacle))


@lru_cache(maxsize=1024)
def _rule(definition: Definition) -> Identity:
    return examine([definition.cls, definition.sees], stored=True)


def source_hash(definition: Definition) -> str:
    """Tells rules of one name apart."""
    return _rule(definition).hash[:20]


def game_hash(game: Game) -> str:
    """Tells games of one name apart."""
    return game.fingerprint if _is_its_content(game) else examine(game, stored=True).hash
