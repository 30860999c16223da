"""The links and routes of a congestion game: checking them, and finding their best use."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from blindplay.protocols.errors import InputError, unknown
from blindplay.protocols.fields import Floats, Ints
from blindplay.protocols.options import place
from blindplay.protocols.specs import is_listed, listed, one_of, real, whole

MAX_SEARCH = 2**24  # ways to spread the agents over the routes, times the links
MAX_COST = 1e100


class Population(NamedTuple):
    """Agents that choose among the same routes."""

    n: int
    routes: dict[str, list[int]]  # by name: its links, in ascending order


def population(n: Any, routes: Any, links: dict[str, int]) -> Population:
    """`routes` holds lists of links, by name or in a list."""
    if is_listed(routes):
        pairs = [("-".join(map(str, listed(route))), route) for route in listed(routes)]
    elif isinstance(routes, Mapping):
        pairs = [(str(name), route) for name, route in routes.items()]
    else:
        raise InputError(f'routes must hold lists of links, as in [["a", "b"], ["c"]], not {routes!r}')
    found: dict[str, list[int]] = {}
    for name, route in pairs:
        used = [str(link) for link in listed(route)]
        for link in used:
            if link not in links:
                raise InputError(f"routes: {unknown('link', link, links)}")
        if len(set(used)) < len(used):
            raise InputError(f"routes: {name} takes one link twice")
        if name in found:
            raise InputError(f"routes: {name} is listed twice")
        found[name] = sorted(links[link] for link in used)
    if not found:
        raise InputError("routes is empty")
    return Population(whole("n", n, 1), found)


def tabulate(link: str, cost: Any, most: int) -> Floats:
    """The cost of a link to each of its users, at the loads from 1 to `most`."""
    what, loads = f"links: the cost of {link}", range(1, most + 1)
    if callable(cost):
        try:
            returned = [cost(load) for load in loads]
        except Exception as error:
            raise InputError(f"{what} failed{place(error)}: {type(error).__name__}: {error}") from None
        values = np.array([real(what, value) for value in returned])
    elif isinstance(cost, Mapping) and len(cost) == 1:
        ((form, given),) = cost.items()
        one_of("links: form of a cost", form, ("polynomial", "by_load"))
        numbers = [real(what, value) for value in listed(given)]
        if len(numbers) < (most if form == "by_load" else 1):
            raise InputError(f"{what} has {len(numbers)} numbers, and up to {most} agents can use that link")
        with np.errstate(all="ignore"):
            values = np.array(numbers[:most]) if form == "by_load" else np.polyval(numbers[::-1], np.array(loads))
    elif isinstance(cost, Mapping) or is_listed(cost):
        raise InputError(f"{what} must be a number, {{polynomial = [50, 1]}} for 50 + load, or {{by_load = [51, 52]}}")
    else:
        values = np.full(most, real(what, cost))
    if not (np.abs(values) <= MAX_COST).all():
        raise InputError(f"{what} must stay within ±{MAX_COST}")
    return values


def least_cost(costs: Floats, populations: list[Population]) -> float:
    """The least total cost, over every way to spread the agents over their routes. NaN if there are too many."""
    size = len(costs)
    for n, routes in populations:
        for step in range(1, len(routes)):  # a binomial coefficient, given up as soon as it is too large
            if (size := size * (n + step) // step) > MAX_SEARCH:
                return math.nan
    loads: Ints = np.zeros((1, len(costs)), np.int32)
    for n, routes in populations:
        left = np.full(len(loads), n)
        *others, last = routes.values()
        for route in others:
            rows = np.arange(len(loads)).repeat(left + 1)
            taken = np.arange(len(rows)) - np.searchsorted(rows, rows)
            loads, left = loads[rows], left[rows] - taken
            loads[:, route] += taken[:, None]
        loads[:, last] += left[:, None]
    return float(np.min(sum(load * cost[load] for load, cost in zip(loads.T, costs, strict=True))))


def end_to_end(lists: list[list[int]]) -> tuple[Ints, Ints]:
    """Where each list starts and the last one ends, and all their items."""
    return np.cumsum([0, *map(len, lists)]), np.fromiter(itertools.chain.from_iterable(lists), np.int64)
