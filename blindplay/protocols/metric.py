"""The interface of a metric."""

from typing import Any, ClassVar

from blindplay.protocols.play import Play


class Metric:
    """Something to measure during play. Subclass it, and write `update` and `value`."""

    name: ClassVar[str]
    entries: ClassVar[str] = "one"

    @property
    def column(self) -> str:
        return self.name.replace("-", "_")

    def update(self, game: Any, play: Play) -> None:
        """Called after each round past the burn-in."""
