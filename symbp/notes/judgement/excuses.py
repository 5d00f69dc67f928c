"""What stands around a refuted step, and makes it true: values that are put in, or a lost separator."""

import re
from collections.abc import Sequence
from dataclasses import replace

from symbp.notes.judgement.judging import Judge, sides_of
from symbp.notes.meaning.products import joined
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import Equation
from symbp.notes.names.terms import Ref, names
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.syntax import tree

NEAR = 3  # formulas
_ONCE = re.compile(r"initial|for (?:example|instance)|初始|初值|例如|比如", re.IGNORECASE)


def by_values(judge: Judge, equation: Equation) -> Doubt | None:
    """ "…, where we have put x = 1 and y = 0"."""
    definitions = judge.model.definitions
    lost = closure(names(equation.left), definitions) - set(names(equation.right)) - set(definitions)
    values = [
        Definition(e.left, e.right, e)
        for e in judge.model.scope.values
        if isinstance(e.left, Ref) and e.left.name in lost and not e.left.scripts
        if abs(e.position - equation.position) <= NEAR and not _ONCE.search(e.sentence)
    ]
    if values and judge.supposing(tuple(d.equation for d in values), *values).seems_true(sides_of(equation)):
        return Doubt("it holds for the values given beside it, but not in general", "put them in as numbers")
    return None


def run_together(judge: Judge, equation: Equation, chain: Sequence[Equation]) -> Doubt | None:
    """`∂z/∂b = 1 ∂z/∂x = w` is two equations with only a space between them."""
    n = chain.index(equation)
    for first, second in zip(chain[max(n - 1, 0) : n + 1], chain[max(n, 1) : n + 2], strict=False):
        middle = first.right
        if not isinstance(middle, tree.Product) or not isinstance(middle.factors[-1], tree.Derivative):
            continue
        halves = (
            replace(sides_of(first), right=joined(middle.factors[:-1], middle.operators[:-1])),
            replace(sides_of(second), left=middle.factors[-1]),
        )
        if middle.operators[-1] in ("space", "gap") and all(map(judge.seems_true, halves)):
            return Doubt("it reads as two equations that have run together", "part them with a comma")
    return None
