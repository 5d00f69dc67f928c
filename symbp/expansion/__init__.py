"""The second route: a claim written out at concrete sizes, and differentiated entry by entry by plain SymPy.

It shares no logic with the kernel or with `symbp.derivatives`, so a fault in either shows as a disagreement.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral

from symbp.errors import InputError, LimitError
from symbp.expansion.scalars import Outside, Scalars
from symbp.expansion.zero import ZeroTest
from symbp.network import Claim, Network, Size

DEFAULT_SIZE = 2
MAX_SIZE = 64
MAX_EQUATIONS = 5000


@dataclass(frozen=True)
class Tally:
    """Of a claim's `total` scalar equations, `equal` were shown to hold exactly."""

    equal: int
    total: int

    @property
    def complete(self) -> bool:
        return self.equal == self.total


def complete_sizes(network: Network, claims: Sequence[Claim], given: Mapping[str, int]) -> dict[str, int]:
    """A number for each size. One number serves for all the widths of a family."""
    parts = [side for claim in claims for side in (claim.left, claim.right)]
    for quantity in network.quantities.values():
        parts += [bound for r in quantity.ranges for bound in (r.lo, r.hi)]
        parts += [] if quantity.body is None else [quantity.body]
    used = sorted({size.name for part in parts for size in part.atoms(Size)})
    names = dict.fromkeys([*network.size_names, *used, *(q.name for q in network.with_role("size"))])
    for name, value in given.items():
        if name not in names:
            raise InputError(f"{network.name} has no size {name}; it has {', '.join(names) or 'none'}")
        if not isinstance(value, Integral) or value < 1:
            raise InputError(f"the size {name} must be a whole number from 1 up, not {value!r}")
        if value > MAX_SIZE:
            raise LimitError(f"the size {name}={value} is past the limit of {MAX_SIZE} for writing out")
    return {name: int(given.get(name, DEFAULT_SIZE)) for name in names}


def expand(
    network: Network,
    claims: Sequence[Claim],
    sizes: Mapping[str, int],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Tally]:
    """Test every claim at every value of its indices at which no entry is out of range."""
    scalars = Scalars(network, sizes)
    everywhere = ((n, indices) for n, claim in enumerate(claims) for indices in scalars.instances(claim))
    equations = list(islice(everywhere, MAX_EQUATIONS + 1))
    if len(equations) > MAX_EQUATIONS:
        raise LimitError(
            f"these sizes give more than {MAX_EQUATIONS} equations, the limit; choose smaller ones"
        )
    scalars.equations = len(equations)
    outcomes: list[list[bool]] = [[] for _ in claims]
    try:
        test = ZeroTest(scalars.assumed_zeros())
        for done, (n, indices) in enumerate(equations):
            progress(done, len(equations))
            try:
                sides = scalars.sides(claims[n], indices)
            except Outside:
                continue
            outcomes[n].append(test.equal(*sides))
    except RecursionError:
        raise LimitError("at these sizes the network is too deep to write out; choose smaller ones") from None
    return [Tally(sum(found), len(found)) for found in outcomes]
