"""Forgotten paths: parts of the chain rule that a right side leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

from sympy import Add, Basic, Expr, S

from symbp.derivatives import backward
from symbp.explain.repair.forms import named, short_form, with_term
from symbp.explain.repair.probes import Probes, close
from symbp.explain.repair.trees import Edit, replaced
from symbp.network import Claim, Entry, Index, Network, Partial, Sum
from symbp.network.expressions import add, entries, multiply, nodes

_MOST_FORKS, _MOST_BRANCHES = 8, 6
_DEEPEST = 5  # sums inside one another; each multiplies the cost of a probe


@dataclass(frozen=True)
class _Path:
    """The part `term` of a derivative that flows along `stops`, and from there on by `rest`."""

    stops: tuple[Entry, ...]
    term: Expr
    rest: Partial | None


def forgotten_paths(network: Network, claim: Claim, probes: Probes) -> Iterator[Edit]:
    left = claim.left
    if isinstance(left, Entry) and left.name in network.graph.backward:
        quantity = network.quantities[left.name]
        left = quantity.at(left, quantity.body)
    derivatives = [node for node in nodes(left) if isinstance(node, Partial)]
    if len(derivatives) == 1 and isinstance(derivatives[0].expression, Entry):
        yield from _missing_branches(network, claim, probes, left, derivatives[0])
        yield from _diagonals(network, claim, probes, left, derivatives[0])


def _missing_branches(
    network: Network, claim: Claim, probes: Probes, left: Expr, total: Partial
) -> Iterator[Edit]:
    pending = [_Path((total.variable,), left, total)]
    shortfall = probes.targets[0] - (probes.first(claim.right) or 0)
    for path in islice(pending, _MOST_FORKS):
        branches = [b for b in _branches(network, path) if _depth(b.term) <= _DEEPEST][:_MOST_BRANCHES]
        pending += [b for b in branches if b.rest and len({stop.name for stop in b.stops}) == len(b.stops)]
        shares = {branch: probes.first(branch.term) or 0 for branch in branches if len(branches) > 1}
        for missing in (
            group for count in range(1, len(branches)) for group in combinations(branches, count)
        ):
            term = add(*(branch.term for branch in missing))
            if close(sum(map(shares.__getitem__, missing)), shortfall) and probes.agree(
                add(claim.right, term)
            ):
                words, parts = _routes(missing, total.expression)
                yield Edit("path", words, parts, with_term(network, claim, named(network, term)))


def _depth(expr: Basic) -> int:
    return isinstance(expr, Sum) + max(map(_depth, expr.args), default=0)


def _branches(network: Network, path: _Path) -> list[_Path]:
    """One step further along each edge."""
    assert path.rest is not None
    of, found = path.rest.expression, []
    for term in Add.make_args(backward(network, of, path.rest.variable)):
        rest = next((n for n in nodes(term) if isinstance(n, Partial) and n.expression == of), None)
        stop = () if rest is None else (_reader(network, rest.variable.name, path.stops[-1]),)
        found.append(_Path((*path.stops, *stop), replaced(path.term, path.rest, term), rest))
    return found


def _reader(network: Network, name: str, source: Entry) -> Entry:
    """The entry of `name` that reads `source`, as a person would call it: a[t + 1] for h[t]."""
    quantity = network.quantities[name]
    indices: dict[str, Expr] = {r.index.name: r.index for r in quantity.ranges}
    for used in entries(quantity.body):
        for written, wanted in (
            zip(used.indices, source.indices, strict=True) if used.name == source.name else ()
        ):
            shift, own = written.as_coeff_Add()
            if isinstance(own, Index) and own.name in indices:
                indices[own.name] = wanted - shift
    return Entry(name, *indices.values())


def _routes(paths: tuple[_Path, ...], end: Expr) -> tuple[str, tuple[Expr, ...]]:
    parts: list[Expr] = []
    routes = []
    for path in paths:
        stops = [*path.stops, end]
        routes.append(" → ".join(f"{{{len(parts) + n}}}" for n in range(len(stops))))
        parts += stops
    if len(paths) == 1:
        return f"the {'direct ' * (len(parts) == 2)}path {routes[0]} is forgotten", tuple(parts)
    return f"the paths {' and '.join(routes)} are forgotten", tuple(parts)


def _diagonals(network: Network, claim: Claim, probes: Probes, left: Expr, total: Partial) -> Iterator[Edit]:
    """A right side that follows x[i] only to u[i], though x[i] moves every entry of u."""
    graph, of, variable = network.graph, total.expression, total.variable
    between = [
        n for n in graph.order if variable.name in graph.ancestors(n) and n in graph.ancestors(of.name)
    ]
    for name in between[:_MOST_FORKS]:
        if len(network.quantities[name].ranges) != len(variable.indices):
            continue
        twin = Entry(name, *variable.indices)
        counted = replaced(left, total, multiply(Partial(of, twin), Partial(twin, variable)))
        gap = add(claim.left, claim.right, multiply(S.NegativeOne, counted))
        if probes.agree(gap):
            whole = short_form(network, claim, claim.left)
            shared = [
                n
                for n in between
                if n in graph.ancestors(name) and len(network.quantities[n].ranges) < len(variable.indices)
            ]
            words = "only the path through {1} is counted, but {0} also moves the other entries"
            through = tuple(_reader(network, n, variable) for n in shared[-1:])
            yield Edit(
                "path", words + (", through {2}" if through else ""), (variable, twin, *through), whole
            )
