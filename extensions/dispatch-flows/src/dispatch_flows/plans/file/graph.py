"""Orders and paths in a graph, given as each name's needs. No recursion, since a chain may be 10,000 long."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

Needs = Mapping[str, Sequence[str]]


def cycles(needs: Needs) -> Iterator[list[str]]:
    """Yield cycles that share no name. In each, a name needs the next, and the last needs the first."""
    left = dict(needs)
    while True:
        try:
            return TopologicalSorter(left).prepare()
        except CycleError as error:
            cycle = error.args[1][:0:-1]
        yield cycle
        left |= dict.fromkeys(cycle, ())


def in_order(needs: Needs) -> list[str]:
    """Sort the names wave by wave, and within a wave as given. Raises `CycleError`."""
    wave = waves({name: needs[name] for name in TopologicalSorter(needs).static_order()})
    return sorted(needs, key=wave.__getitem__)


def waves(ordered: Needs) -> dict[str, int]:
    """Number the waves: 1 for names that need nothing, and for the rest one more than the latest need."""
    wave: dict[str, int] = {}
    for name, needed in ordered.items():
        wave[name] = 1 + max((wave[other] for other in needed), default=0)
    return wave


def with_descendants(ordered: Needs, names: Iterable[str]) -> set[str]:
    """Return these names, and all that need one of them, however indirectly."""
    found = set(names)
    for name, needed in ordered.items():
        if not found.isdisjoint(needed):
            found.add(name)
    return found


def lengths_ahead(ordered: Needs, weights: Mapping[str, float]) -> dict[str, float]:
    """Work out, for each name, the weight of the longest path that begins with it."""
    ahead = dict.fromkeys(ordered, 0.0)
    for name in reversed(list(ordered)):
        ahead[name] += weights[name]
        for other in ordered[name]:
            ahead[other] = max(ahead[other], ahead[name])
    return ahead


def longest_path(ordered: Needs, weights: Mapping[str, float]) -> list[str]:
    behind: dict[str, float] = {}  # the weight of the longest path that ends with each name
    for name, needed in ordered.items():
        behind[name] = weights[name] + max((behind[other] for other in needed), default=0)
    path: list[str] = []
    choices: Sequence[str] = list(ordered)
    while choices:
        path.append(max(choices, key=behind.__getitem__))
        choices = ordered[path[-1]]
    return path[::-1]
