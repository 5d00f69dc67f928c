"""Once notes have taken the bias in among the weights, `wᵀx` may stand for the sum with the bias."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product

from symbp.notes.judgement.judging import Finding, Judge, sides_of, undecided
from symbp.notes.meaning.products import joined
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.affine import Affine, affine, affine_forms, weighted
from symbp.notes.names.equations import Equation, is_backward
from symbp.notes.names.terms import bare, free_letters
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, map_children

ABSORBED = "with the bias among the weights"


def with_bias(
    judge: Judge, equation: Equation, finding: Finding, earlier: Mapping[Equation, Finding]
) -> Finding:
    """The finding on a step that is not proved as it stands.

    A step may rely on it in the section that says so; a gradient, once a formula there has shown it.
    """
    scope = judge.model.scope
    said = [f for f in scope.facts if f.kind == "dummy" and not f.negated and f.section <= equation.section]
    if not said:
        return finding
    written = [side for e in scope.equations for side in (e.left, e.right)]
    forms = affine_forms([*written, *(d.body for d in scope.definitions.values())])
    widen = partial(_widened, forms)
    wider = [replace(d, body=body) for d in scope.definitions.values() if (body := widen(d.body)) != d.body]
    judges = [judge, judge.supposing(("bias",), *wider)] if wider else [judge]
    lefts, rights = (dict.fromkeys([side, bare(widen(side))]) for side in (equation.left, equation.right))
    for other, left, right in list(product(judges, lefts, rights))[1:]:
        found: Finding = other.attempt(replace(sides_of(equation), left=left, right=right))
        if found.verdict != "proved":
            continue
        here = any(f.section == equation.section and f.position <= equation.position for f in said)
        shown = any(e.section == equation.section and f.reason == ABSORBED for e, f in earlier.items())
        if here and (shown or not is_backward(equation, judge.model.backward)):
            return replace(found, reason=ABSORBED)
        return undecided(
            Doubt(
                "it holds only with the bias among the weights",
                "write the bias, or restate the sum without it",
            )
        )
    return finding


def _widened(forms: list[Affine], node: Node) -> Node:
    """`node` with its bias beside each weighted sum that has neither that nor limits."""
    if affine(node):
        return node
    total = weighted(node)
    for form in forms if total and total.last is None else ():
        assert total is not None
        bias = form.bias_beside(total.weight)
        if form.total.is_like(total) and set(free_letters(bias)) <= set(free_letters(node)):
            return tree.Bracket(tree.Add((node, bias), ("+", form.sign)), span=node.span)
    if isinstance(node, tree.Product) and len(node.factors) > 2:
        factors, operators = node.factors, node.operators
        for n in range(len(operators)):
            pair = joined(factors[n : n + 2], operators[n : n + 1])
            if weighted(pair) and (wide := _widened(forms, pair)) != pair:
                return joined([*factors[:n], wide, *factors[n + 2 :]], [*operators[:n], *operators[n + 1 :]])
    return map_children(node, partial(_widened, forms))
