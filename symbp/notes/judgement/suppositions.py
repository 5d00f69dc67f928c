"""What would make a failing step true: a well-known function, a custom about the data, or a case that goes
unsaid.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from sympy import Mul, Pow

from symbp.counterexamples import Search
from symbp.network import Apply, Assumption, Claim, Entry, Indicator, Network
from symbp.network.expressions import entries, free_indices, nodes
from symbp.notes.judgement.domains import with_signs
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.terms import Ref, Transposed, bare
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, walk

WELL_KNOWN = {
    "sigmoid": r"\frac{1}{1+e^{-u}}",
    "tanh": r"\tanh(u)",
    "relu": r"\max(0, u)",
    "softplus": r"\log(1+e^u)",
    "exp": "e^u",
    "softmax": r"\mathrm{softmax}(u)",
}
_LABELS = {"y", "t", "Y", "target", "label"}


@dataclass(frozen=True)
class Cases:
    """The pairs of indices that a step's section compares, and those that the notes compare anywhere."""

    here: Collection[frozenset[str]]
    anywhere: Collection[frozenset[str]]


def seems_true(network: Network, claim: Claim) -> bool:
    """Whether the sides agree wherever they are tried. That is reason to doubt a refutation,
    never a proof.
    """
    search = Search(network, claim)
    if search.glance() is not None or not search.defined:
        return False
    # Longer recurrences are dear to evaluate, and a doubt too many is the safe error.
    return bool(network.graph.recurrent) or search.thorough() is None


def by_custom(footing: Footing, sides: list[Node]) -> Doubt | None:
    """A custom that the notes neither state nor rule out, and under which the step holds."""
    network, stated = footing.network, set(footing.network.assumptions)
    denied = {
        ref.name
        for f in footing.model.scope.facts
        if f.negated
        for s in f.subjects
        for ref in walk(s)
        if isinstance(ref, Ref)
    }
    for name, words, assumptions in _customs(footing, sides):
        if name in {*denied, *footing.lowered.signs} or (assumptions and set(assumptions) <= stated):
            continue
        if not assumptions and any(assumption.name == name for assumption in stated):
            continue
        supposed = network.copy() if assumptions else with_signs(network, [name])
        supposed.assumptions += assumptions
        if seems_true(supposed, footing.claim):
            signature = footing.model.table.signatures.get(name)
            shown = signature.ref.tex if signature else footing.show(name)
            said = f"{shown} is {words}" if assumptions else rf"{shown[:-1]} \in \{{-1, +1\}}$"
            return Doubt(f"it holds if {shown} is {words}, which the notes do not say", f'add "{said}"')
    return None


def _customs(footing: Footing, sides: list[Node]) -> Iterator[tuple[str, str, list[Assumption]]]:
    model, network = footing.model, footing.network
    free = sorted(filter(footing.is_free, footing.names))
    labels = {ref.name for ref in model.scope.said("role", "label")}
    for name in free:
        signature = model.table.signatures.get(name)
        letter = signature.ref.style.letter if signature and "_hat" not in name else name
        if name in labels or letter in _LABELS or (letter in ("T", "d") and network.quantities[name].ranges):
            binary = Assumption(name, "binary")
            for axis in range(-1, -1 - min(2, len(network.quantities[name].ranges)), -1):
                yield name, "one-hot", [binary, Assumption(name, "sums to one", axis)]
            yield name, "binary", [binary]
            yield name, "+1 or -1", []  # no assumption, but a change of variables
    for name in _quadratic(footing, [*sides, *(d.body for d in model.definitions.values())]):
        if (
            name in free
            and len(ranges := network.quantities[name].ranges) == 2
            and ranges[0].hi == ranges[1].hi
        ):
            yield name, "symmetric", [Assumption(name, "symmetric")]
    bits = {assumption.name for assumption in network.assumptions if assumption.property == "binary"}
    if scales := sorted(name for name in _scales(footing) & set(free) - bits if name[0] not in "xXzZwW"):
        yield scales[0], "positive", [Assumption(name, "positive") for name in scales]


def _quadratic(footing: Footing, sides: list[Node]) -> Iterator[str]:
    """The matrices that stand between a vector and itself."""
    for part in (part for side in sides for part in walk(side) if isinstance(part, tree.Product)):
        for a, b, c in zip(part.factors, part.factors[1:], part.factors[2:], strict=False):
            if isinstance(a, Transposed) and bare(a.body) == bare(c) and isinstance(b, Ref):
                yield b.name
        found = [f for f in part.factors if isinstance(f, Ref)]
        if len({ref.name for ref in found if len(ref.indices) == 1}) < sum(
            len(ref.indices) == 1 for ref in found
        ):
            yield from (ref.name for ref in found if len(ref.indices) == 2)


def _scales(footing: Footing) -> set[str]:
    """The quantities that stand as a factor under a root, a logarithm or bars."""
    bodies = [footing.network.quantities[name].body for name in footing.names]
    found = set()
    for node in (
        n
        for expr in (footing.claim.left, footing.claim.right, *bodies)
        if expr is not None
        for n in nodes(expr)
    ):
        rooted = isinstance(node, Pow) and not node.exp.is_Integer
        if rooted or node.func.__name__ == "log" or (isinstance(node, Apply) and node.name == "abs"):
            inside = node.arguments[0] if isinstance(node, Apply) else node.args[0]
            parts = (
                [p.base if isinstance(p, Pow) else p for p in nodes(inside)]
                if isinstance(inside, Mul | Pow | Entry)
                else []
            )
            found |= {p.name for p in parts if isinstance(p, Entry)} if len(entries(inside)) < 4 else set()
    return found


def by_case(footing: Footing, cases: Cases) -> Doubt | None:
    """The step holds where two indices differ, or agree, and the notes speak of just those cases."""
    claim = footing.claim
    for a, b in combinations(free_indices(claim.left, claim.right), 2):
        pair = frozenset((a.name, b.name))
        merged = pair in cases.anywhere and not (claim.right.has(a) and claim.right.has(b))
        if (pair in cases.here or merged) and not any(c.has(a) and c.has(b) for c in claim.conditions):
            for relation, shown in (("!=", r"\neq"), ("=", "=")):
                if seems_true(
                    footing.network, replace(claim, conditions=(*claim.conditions, Indicator(a, relation, b)))
                ):
                    case = f"${a.name} {shown} {b.name}$"
                    return Doubt(f"it holds only where {case}", f"write {case} at the end of the row")
    return None
