"""Congestion games (Rosenthal), in which agents pay for the links of their routes by how many use them."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from blindplay.games.arrays import EPSILON, MAX_NUMBERS, TIE, check_size
from blindplay.games.networks import Population, end_to_end, least_cost, population, tabulate
from blindplay.games.registry import named, toml_kind
from blindplay.protocols.errors import InputError
from blindplay.protocols.fields import Floats, Ints
from blindplay.protocols.game import EQUILIBRIUM, Game
from blindplay.protocols.names import Names
from blindplay.protocols.play import Play
from blindplay.protocols.specs import flag, format_spec, is_listed, whole

Routes = Mapping[str, Sequence[str]] | Sequence[Sequence[str]]


class Congestion(Game):
    """Each agent picks a route, and its payoff is minus the sum of the costs of that route's links.

    Args:
        links: Each link's cost by name: a number, a function of its load, `{"polynomial": [50, 1]}` for 50 + load, or
            `{"by_load": [51, 52]}` for the loads 1, 2 and so on.
        routes: What the agents choose among. Each route is a list of links.
        n: The number of agents.
        groups: In place of `routes` and `n`, if agents have different routes: dictionaries with those two keys.
        name: The game's name in results.
    """

    kind, goal, scratch = "congestion", EQUILIBRIUM, True
    bases: tuple[tuple[str, str], ...] = (("action-payoffs", "all-counts"),)

    n: int
    k: int
    costs: Floats  # [link, load]
    starts: Ints  # for each route, where its links start in `links`
    links: Ints
    first: Ints  # for each seat: the route that its action 0 stands for, ...
    sizes: Ints  # ... and its number of routes
    rivals: Ints  # for each route: the first of its group's routes, and the one after the last
    tie: float
    users: Annotated[Ints, lambda self: len(self.rivals)]  # of each route
    loads: Annotated[Ints, lambda self: len(self.costs)]

    def __init__(
        self,
        links: Mapping[str, Any],
        routes: Routes | None = None,
        n: int | None = None,
        groups: Sequence[Mapping[str, Any]] | None = None,
        name: str = "congestion",
    ) -> None:
        if not (isinstance(links, Mapping) and links):
            raise InputError("links must give each link's cost by its name, as in {a = 1, b = {polynomial = [0, 1]}}")
        self.name, self.link_names = name, tuple(map(str, links))
        self.groups = _populations(routes, n, groups, {link: at for at, link in enumerate(self.link_names)})
        heads, widths = [one.n for one in self.groups], [len(one.routes) for one in self.groups]
        self.n, self.k = sum(heads), max(widths)
        check_size(name, len(links) * (self.n + 1))
        self.reach = np.zeros(len(links), np.int64)  # the most agents that can use each link
        for one in self.groups:
            self.reach[list(set().union(*one.routes.values()))] += one.n
        self.costs = np.zeros((len(links), self.n + 1))
        for row, (link, cost), most in zip(self.costs, links.items(), self.reach.tolist(), strict=True):
            row[1 : most + 1] = tabulate(link, cost, most)
        self.starts, self.links = end_to_end([route for one in self.groups for route in one.routes.values()])
        ends = np.cumsum(widths)
        self.first, self.sizes = (ends - widths).repeat(heads), np.repeat(widths, heads)
        self.rivals = np.stack([ends - widths, ends], 1).repeat(widths, 0)
        self.tie = TIE + EPSILON * int(np.diff(self.starts).max())
        self._optima: dict[int, float] = {}
        labels = [tuple(one.routes) for one in self.groups]
        self.anonymous = len(self.groups) == 1
        if self.anonymous:
            self.names = Names((labels[0],))
        else:  # one action stands for several routes, so its count means nothing
            self.names = Names(tuple(row for row, size in zip(labels, heads, strict=True) for _ in range(size)))
            self.hides, self.bases = ("mdo-bit", "singles", "all-counts"), ()

    @property
    def action_counts(self) -> Ints:
        return self.sizes

    def update(self, play: Play) -> None:
        for route in range(len(self.users)):
            self.users[route] = 0
        for seat in range(self.n):
            if play.actions[seat] < self.k:
                self.users[self.first[seat] + play.actions[seat]] += 1
        for link in range(len(self.loads)):
            self.loads[link] = 0
        for route in range(len(self.users)):
            for at in range(self.starts[route], self.starts[route + 1]):
                self.loads[self.links[at]] += self.users[route]

    def cost(self, route: int, own: int) -> tuple[float, float]:
        """Of `route` to an agent that is now on `own` (or -1), and the size of its terms, which bounds the rounding."""
        held, end = (self.starts[own], self.starts[own + 1]) if own >= 0 else (0, 0)
        total = size = 0.0
        for at in range(self.starts[route], self.starts[route + 1]):
            link = self.links[at]
            while held < end and self.links[held] < link:
                held += 1
            cost = self.costs[link, self.loads[link] + int(held == end or self.links[held] != link)]
            total, size = total + cost, size + abs(cost)
        return total, size

    def payoff(self, play: Play, seat: int, action: int) -> float:
        own, first = play.actions[seat], self.first[seat]
        return 0.0 - self.cost(first + action, first + own if own < self.k else -1)[0]

    def sharing(self, play: Play, seat: int) -> int:
        own = play.actions[seat]
        return self.users[self.first[seat] + own] if own < self.k else 1

    def welfare(self, play: Play) -> float:
        total = 0.0
        for link in range(len(self.loads)):
            total -= self.loads[link] * self.costs[link, self.loads[link]]
        return total

    def at_goal(self, play: Play) -> bool:
        for own in range(len(self.users)):
            if self.users[own]:
                paid, size = self.cost(own, own)
                for route in range(self.rivals[own, 0], self.rivals[own, 1]):
                    other, other_size = self.cost(route, own)
                    if paid - other > self.tie * max(size, other_size):
                        return False
        return True

    def content(self) -> tuple[Any, ...]:
        return self.costs, self.starts, self.links, self.first

    def bounds(self) -> tuple[float, float]:
        rows = [row[1 : max(1, most) + 1] for row, most in zip(self.costs, self.reach.tolist(), strict=True)]
        routes = [route for one in self.groups for route in one.routes.values()]
        least, most = np.array([[row.min(), row.max()] for row in rows]).T
        return -float(max(sum(most[x]) for x in routes)), 0.0 - float(min(sum(least[x]) for x in routes))

    def best_welfare(self, present: int | None = None) -> float:
        n = self.n if present is None else present
        if n < self.n and len(self.groups) > 1:  # it depends on who is absent
            return math.nan
        if n not in self._optima:
            groups = self.groups if n == self.n else [self.groups[0]._replace(n=n)]
            self._optima[n] = 0.0 - least_cost(self.costs, groups)
        return self._optima[n]

    def payoff_channel(self) -> str:
        return "all-counts" if len(self.groups) == 1 else "full-profile"


def _populations(routes: Any, n: Any, groups: Any, links: dict[str, int]) -> list[Population]:
    if groups is None:
        if routes is None or n is None:
            raise InputError("a congestion game needs n and routes or, if agents have different routes, groups")
        return [population(n, routes, links)]
    if routes is not None or n is not None:
        raise InputError("groups each give their own n and routes, so those cannot also be given for everyone")
    sound = is_listed(groups) and all(isinstance(one, Mapping) and set(one) == {"n", "routes"} for one in groups)
    if not (sound and len(groups)):
        raise InputError("groups must be a list of tables, each with n and routes and nothing else")
    found = []
    for number, one in enumerate(groups, 1):
        try:
            found.append(population(one["n"], one["routes"], links))
        except InputError as error:
            raise InputError(f"groups, number {number}: {error}") from None
    return found


def _keys(game: Congestion) -> dict[str, Any]:
    names = game.link_names
    costs = [{"by_load": row[1 : most + 1].tolist()} for row, most in zip(game.costs, game.reach, strict=True)]
    groups = [
        {"n": n, "routes": {name: [names[link] for link in route] for name, route in routes.items()}}
        for n, routes in game.groups
    ]
    return {"links": dict(zip(names, costs, strict=True))} | (groups[0] if len(groups) == 1 else {"groups": groups})


toml_kind("congestion", Congestion, _keys)(Congestion)


@named("braess")
def braess(n: int = 6, bridge: bool = True) -> Congestion:
    """Braess's network. Routes cost 10x then 50 + x, or the reverse, or both 10x links with a bridge of 10 + x."""
    n, bridge = whole("n", n, 1, MAX_NUMBERS), flag("bridge", bridge)
    steep, long = {"polynomial": [0, 10]}, {"polynomial": [50, 1]}
    links = {"AB": steep, "BD": long, "AC": long, "CD": steep} | ({"BC": {"polynomial": [10, 1]}} if bridge else {})
    routes = {"top": ["AB", "BD"], "bottom": ["AC", "CD"]} | ({"bridge": ["AB", "BC", "CD"]} if bridge else {})
    return Congestion(links, routes, n, name=format_spec("braess", {"n": n, "bridge": bridge}))


@named("pigou")
def pigou(n: int = 100) -> Congestion:
    """Pigou's two roads. The wide one costs 1, and the narrow one costs the share of the agents that take it."""
    n = whole("n", n, 1, MAX_NUMBERS)
    links = {"wide": 1, "narrow": {"polynomial": [0, 1 / n]}}
    return Congestion(links, [["wide"], ["narrow"]], n, name=format_spec("pigou", {"n": n}))
