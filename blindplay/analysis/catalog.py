"""Describes the built-in rules, games, channels and metrics, from their code."""

import inspect
from typing import Any

from blindplay.games.catalog import named_games
from blindplay.metrics.catalog import metric_defaults, named_metrics
from blindplay.protocols.channel import named_channels
from blindplay.protocols.definition import define
from blindplay.rules.catalog import named_rules


def catalog() -> dict[str, dict[str, Any]]:
    """What `blindplay list` shows. An option or parameter with no fixed default has the value None."""
    rules = {
        name: _text(cls)
        | {
            "sees": [channel.name for channel in define(cls).sees],
            "knows": list(define(cls).knows),
            "parameters": define(cls).defaults,
            "source": cls.source,
        }
        for name, cls in sorted(named_rules().items())
    }
    games = {
        name: _text(factory)
        | {
            "options": {
                p.name: None if p.default is p.empty else p.default
                for p in inspect.signature(factory).parameters.values()
            }
        }
        for name, factory in named_games().items()
    }
    channels = {
        name: _text(c) | {"gives": list(c.gives), "derived_from": c.basis} for name, c in named_channels().items()
    }
    metrics = {
        name: _text(cls) | {"entries": cls.entries, "parameters": metric_defaults(cls)}
        for name, cls in sorted(named_metrics().items())
    }
    return {"rules": rules, "games": games, "channels": channels, "metrics": metrics}


def _text(owner: Any) -> dict[str, Any]:
    summary, _, details = inspect.cleandoc(owner.__doc__).partition("\n\n")
    return {"summary": " ".join(summary.split()), "details": " ".join(details.split())}
