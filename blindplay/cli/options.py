"""The options that describe an experiment, which every command that plays one shares."""

import argparse
from dataclasses import fields
from typing import Any

from blindplay.protocols.restrictions import Restrictions
from blindplay.protocols.specs import parse_value

CHANNEL = "refuse rules that need more; repeat to deal them to seats"
METRIC = "such as fairness, or my_metrics.py:Mine; may be repeated"


class Several(argparse.Action):
    """An option that may be repeated. Given once it is its value, and otherwise a list of them."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, option: Any = None) -> None:
        if (held := getattr(namespace, self.dest, None)) is not None:
            value = [*held, value] if isinstance(held, list) else [held, value]
        setattr(namespace, self.dest, value)


def add_experiment(parser: argparse.ArgumentParser, metric: str = METRIC, channel: str = CHANNEL) -> None:
    """Adds GAME, the settings of `make_experiment` and the restrictions. `metric` and `channel` are help texts.

    From here on, an option that is not given is left out, so that the defaults are those of the command's function.
    """
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("game", metavar="GAME", help="a name such as dispersion:n=8, or a file; see `blindplay list`")
    add("--rounds", type=parse_value, metavar="N", help="the cap (default 10^6), or with no stop the length (1,000)")
    add("--stop", metavar="WHEN", help="goal (default in dispersion games), never, stable:window=N or dominant")
    add("--seed", type=parse_value, metavar="S", help="default 0")
    add("--metric", action="append", metavar="NAME", help=metric)
    add("--burn-in", type=parse_value, metavar="N", help="first rounds that no mean or metric counts")
    add = parser.add_argument_group("restrictions", argument_default=argparse.SUPPRESS).add_argument
    add("--channel", action="append", metavar="NAME", help=channel)
    for option in fields(Restrictions):
        name, text = "--" + option.name.replace("_", "-"), option.metadata["help"].replace("%", "%%")
        if option.type is bool:
            add(name, action="store_true", help=text)
        elif text:
            action, shape = Several if option.name == "noise" else "store", "N" if option.type is int else "X"
            add(name, action=action, type=parse_value, metavar=shape, help=text)
    add("--stress", action="store_true", help="play a rule even where it lacks knowledge that it declares")


def add_workers(parser: argparse.ArgumentParser, placement: str = "fused (default), pooled or actors") -> None:
    """Adds the options that say where trials are played. `placement` is the help of --placement."""
    parser.add_argument("--placement", metavar="NAME", help=placement)
    parser.add_argument("--workers", type=parse_value, metavar="N", help="cores to use; default all")
    parser.add_argument("--address", metavar="ADDR", help="join this Ray cluster")


def keywords(args: argparse.Namespace, *own: str) -> dict[str, Any]:
    """The options that were given, for the command's function, without those that only the command reads."""
    return {name: value for name, value in vars(args).items() if name not in ("execute", "version", "json", *own)}
