"""The points that differentiating a ReLU takes out of the domain."""

from dataclasses import dataclass
from itertools import product

from symbp.kernel import functions as fn
from symbp.kernel.integers import Facts, eliminate, equals_zero, implies, solve
from symbp.kernel.ring import ONE, Atom, Poly, freeze, multiply, named, scale, subtract, work
from symbp.kernel.sums import Substitution


@dataclass(frozen=True)
class Corner:
    """`argument` is not 0, wherever its bound indices meet `facts` and make none of `nonzero` 0."""

    argument: Poly
    facts: Facts
    nonzero: tuple[Poly, ...]

    def excludes(self, zero: Atom, fixed: set[Atom], facts: Facts) -> bool:
        """Whether [q = 0] is an instance of this corner. `fixed` has the claim's own indices."""
        if {a.label for a in zero.named if a.kind == "entry"} - {a.label for a in named(self.argument)}:
            return False
        loose = sorted({v for m in self.argument for a, _ in m for v in a.free if v.kind == "index"})
        # The sums around the corner must have run, whatever indices they ran over.
        reached = [dict(fact) for fact in sorted(self.facts)]
        for v in sorted({v for p in reached for m in p for a, _ in m for v in a.free if v.kind == "index"})[
            ::-1
        ]:
            if v not in fixed and v not in loose:
                reached = eliminate(reached, ((v, 1),))
        places = {arg for a in zero.named if a.kind == "entry" for arg in a.args}
        places |= {freeze(v.poly) for v in zero.free}
        for choice in product(sorted(places), repeat=len(loose)):
            work.spend(1)
            put = Substitution(dict(zip(loose, map(dict, choice), strict=True)))
            gaps = [subtract(v.poly, put.values[v]) for v in loose if v in fixed]
            needed = [*gaps, *(scale(gap, -1) for gap in gaps), *map(put, reached)]
            instance = put(self.argument)
            if (
                _forces(zero, fn.is_zero(instance))
                and all(implies(facts, p) for p in needed)
                and all(_harmless(put(p), instance, facts) for p in self.nonzero)
            ):
                return True
        return False


def _forces(zero: Atom, condition: Poly) -> bool:
    """Whether the condition holds wherever `zero` does. To be one of its cases is not enough."""
    return zero in named(condition) and not multiply(zero.poly, subtract(ONE, condition))


def _harmless(p: Poly, argument: Poly, facts: Facts) -> bool:
    """Whether p = 0 is impossible, or leaves the argument nonzero anyway, as j = y does s[j] − s[y] + 1."""
    roots = ({v: value} for m in p for v, _ in m if v.kind == "index" and (value := solve(p, v)) is not None)
    return not equals_zero(p, facts) or any(not fn.is_zero(Substitution(root)(argument)) for root in roots)
