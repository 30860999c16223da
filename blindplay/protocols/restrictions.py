"""What an experiment may take away from its agents, beyond the choice of channel."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from blindplay.protocols.errors import InputError
from blindplay.protocols.specs import flag, format_spec, listed, one_of, parse_options, real, whole


def _spelling(channel: str) -> str:
    return str(channel).replace("_", "-")


def _option(default: Any, text: str, low: float = 0, high: float = 2**62) -> Any:
    return field(default=default, metadata={"help": text, "range": (low, high)})


@dataclass(frozen=True)
class Restrictions:
    """Each is off at its default, and draws from a random stream of its own."""

    noise: float = _option(0.0, "chance of a wrong bit or count, or a payoff's deviation; NAME=X blurs one channel")
    channel_noise: str = _option("", "")  # the NAME=X of `noise`
    delay: int = _option(0, "rounds by which feedback is late")
    loss: float = _option(0.0, "chance that an agent's feedback on a round is lost", high=1)
    count_cap: int = _option(0, "counts above this are reported as this")
    sample: int = _option(0, "of the actions' counts, an agent sees only this many, drawn at random")
    private_labels: bool = _option(False, "each agent numbers the actions in its own random order")
    idle: float = _option(0.0, "chance that an agent sits a round out: it hears nothing and repeats its action", high=1)
    tremble: float = _option(0.0, "chance that an action is replaced by a uniformly random one", high=1)
    crash: float = _option(0.0, "share of the agents that crash, rounded up", high=1)
    crash_round: int = _option(100, "the first round that crashed agents miss", low=2)
    join: float = _option(0.0, "share of the agents that join late, rounded up", high=1)
    join_round: int = _option(100, "the first round that late agents play", low=2)
    revise: str = _option("all", "`one`: in each round after the first, one random agent may change its action")

    def __post_init__(self) -> None:
        self._split_noise()
        one_of("value of revise", self.revise, ("all", "one"))
        for option in fields(self):
            value, limits = getattr(self, option.name), option.metadata["range"]
            if option.type is bool:
                object.__setattr__(self, option.name, flag(option.name, value))
            elif option.type is not str:
                object.__setattr__(
                    self, option.name, (whole if option.type is int else real)(option.name, value, *limits)
                )

    def _split_noise(self) -> None:
        """`noise` may hold a number for all channels, levels for single ones, or a list of both."""
        common, levels = [], {}
        for part in [*listed(self.noise), *[self.channel_noise] * bool(self.channel_noise)]:
            if not (isinstance(part, Mapping) or (isinstance(part, str) and "=" in part)):
                common.append(part)
                continue
            for key, level in (part if isinstance(part, Mapping) else parse_options(part)).items():
                name = _spelling(getattr(key, "name", key))
                if name in levels:
                    raise InputError(f"the noise on {name} is given twice")
                levels[name] = real(f"noise on {name}", level, 0)
        if len(common) > 1:
            raise InputError("noise takes one number for all channels, and NAME=X for single ones")
        object.__setattr__(self, "noise", common[0] if common else 0.0)
        object.__setattr__(self, "channel_noise", format_spec("", dict(sorted(levels.items())))[1:])

    def noise_levels(self) -> dict[str, float]:
        """The channels that have a level of their own."""
        return {_spelling(name): level for name, level in parse_options(self.channel_noise).items()}

    def noise_on(self, channel: str) -> float:
        return float(self.noise_levels().get(_spelling(channel), self.noise) if self.channel_noise else self.noise)

    def active(self) -> dict[str, Any]:
        """Those that are switched on."""
        on = {name: value for name, value in vars(self).items() if value and value != "all"}
        return {name: value for name, value in on.items() if name.removesuffix("_round") in on}

    def withheld(self) -> dict[str, str]:
        """Knowledge that is no longer true, and the restriction that makes it so."""
        causes = [("n", "crash"), ("n", "join"), ("clock", "join"), ("labels", "private_labels")]
        return {fact: name for fact, name in causes if getattr(self, name)}

    def turnover(self, n: int) -> tuple[int, int]:
        """How many of n agents crash, and how many others join late."""
        crashing, joining = (math.ceil(round(share * n, 9)) for share in (self.crash, self.join))
        if crashing + joining >= n:
            raise InputError(f"of {n} agents, {crashing} would crash and {joining} join late: one must stay throughout")
        return crashing, joining

    @property
    def shock(self) -> int:
        """The last round in which agents come or go, or 0."""
        return max(self.crash_round if self.crash else 0, self.join_round if self.join else 0)
