"""The story of the mistakes: which undo or only inherit an earlier one, and whether a chain
still ends right.
"""

from dataclasses import dataclass, replace

from sympy import Basic, Expr

from symbp.counterexamples import Search
from symbp.network import Apply, Binder, Claim, Derivative, Entry, Index, Network
from symbp.network.expressions import entries, rebuild, substitute
from symbp.notes.judgement.judging import Finding
from symbp.notes.judgement.review import Review
from symbp.notes.meaning.claims import Lowered, Sides
from symbp.notes.names.equations import Equation
from symbp.notes.syntax.tree import Node, Product

MOST_CAUSES = 6  # how far back a cause is looked for, which keeps the work linear


@dataclass
class Story:
    follows: Equation | None = None
    cancels: Equation | None = None
    end_right: bool | None = None


def stories(review: Review) -> dict[Equation, Story]:
    told: dict[Equation, Story] = {}
    causes: list[tuple[Equation, Lowered]] = []
    seen: dict[tuple[frozenset[Node], ...], Equation] = {}
    for chain in review.chains.values():
        steps = [e for e in chain if e in review.findings and review.findings[e].verdict != "definition"]
        wrong = [e for e in steps if review.findings[e].verdict == "refuted"]
        if not wrong:
            continue
        end_right = (
            False
            if len(wrong) == 1 and all(review.findings[e].verdict in ("proved", "refuted") for e in steps)
            else _equal(review, steps[0], steps[-1])
        )
        open_error: Equation | None = None
        for equation in wrong:
            story = told[equation] = Story(end_right=end_right)
            first = seen.setdefault(_difference(equation), equation)
            if open_error is not None and _equal(review, open_error, equation):
                story.cancels, open_error = open_error, None
                continue
            story.follows = _cause(review.findings[equation].lowered, causes[-MOST_CAUSES:])
            if story.follows is None and first is not equation:
                story.follows = open_error or first
            open_error = open_error or equation
        if not end_right and open_error is not None:
            whole = review.judge.readings(Sides(chain[0].left, steps[-1].right, steps[-1].conditions))
            lowered = next((reading for reading in whole if isinstance(reading, Lowered)), None)
            causes += [(told[open_error].follows or open_error, lowered)] if lowered else []
    return told


def _equal(review: Review, first: Equation, last: Equation) -> bool | None:
    verdict = review.judge.attempt(Sides(first.left, last.right, last.conditions)).verdict
    return {"proved": True, "refuted": False}.get(verdict)


def _cause(lowered: Lowered | None, causes: list[tuple[Equation, Lowered]]) -> Equation | None:
    """An earlier wrong result that makes this step true when it is put in."""
    for equation, cause in causes if lowered else ():
        assert lowered is not None
        if not cause.local <= lowered.local or not isinstance(cause.claim.left, Entry | Derivative):
            continue
        left, right = (
            _put(lowered.network, side, cause.claim) for side in (lowered.claim.left, lowered.claim.right)
        )
        if _agree(lowered.network, replace(lowered.claim, left=left, right=right)):
            return equation
    return None


def _put(network: Network, expr: Basic, result: Claim) -> Expr:
    """`expr` with the right side of `result` wherever its left side stands, even inside an error term."""
    values: dict[Index, Expr] = {}
    if _matches(result.left, expr, values):
        return substitute(result.right, values)
    if isinstance(expr, Entry) and expr.name in network.graph.backward:
        quantity = network.quantities[expr.name]
        return _put(network, quantity.at(expr, quantity.body), result)
    if not expr.args or isinstance(expr, Entry | Derivative):
        return expr
    return rebuild(expr, [_put(network, arg, result) for arg in expr.args])


def _matches(pattern: Basic, expr: Basic, values: dict[Index, Expr]) -> bool:
    if isinstance(pattern, Index):
        return bool(values.setdefault(pattern, expr) == expr)
    if type(pattern) is not type(expr) or len(pattern.args) != len(expr.args) or not pattern.args:
        return bool(pattern == expr)
    return all(_matches(a, b, values) for a, b in zip(pattern.args, expr.args, strict=True))


def turns_on(finding: Finding, name: str) -> bool:
    """Whether a mistake is one only under the definition of `name`: its repair fails for some other."""
    lowered = finding.lowered
    if finding.verdict != "refuted" or lowered is None or finding.repaired is None:
        return True
    quantity = lowered.network.quantities.get(name)
    if (
        quantity is None
        or quantity.body is None
        or quantity.body.has(Binder)
        or name in lowered.network.graph.backward
    ):
        return True
    changed = set(entries(finding.repaired)) ^ set(entries(lowered.claim.right))
    sides = [{e.name for e in entries(side)} for side in (lowered.claim.left, lowered.claim.right)]
    if any(entry.name == name for entry in changed) or (
        name in sides[1] and not lowered.claim.left.has(Derivative)
    ):
        return True
    other = lowered.network.copy()
    other.put(replace(quantity, body=Apply(name, (), *entries(quantity.body))))
    return not _agree(other, replace(lowered.claim, right=finding.repaired))


def _agree(network: Network, claim: Claim) -> bool:
    """A glance is enough, since only the telling of a mistake turns on it."""
    search = Search(network, claim)
    return search.glance() is None and search.defined


def _difference(equation: Equation) -> tuple[frozenset[Node], ...]:
    """The factors that only the left side has, and those that only the right has."""
    left, right = (
        frozenset(s.factors if isinstance(s, Product) else [s]) for s in (equation.left, equation.right)
    )
    return left - right, right - left
