"""Definitions that the notes give in words or by custom: "f is the sigmoid", and gradient descent's Δp."""

from dataclasses import replace
from typing import TYPE_CHECKING

from symbp.notes.names.equations import NOTES, Equation, Notes
from symbp.notes.names.symbols import WEIGHTS
from symbp.notes.names.terms import (
    Applied,
    Ref,
    Style,
    Transposed,
    bare,
    bound_by,
    free_letters,
    index_uses,
    is_number,
    letters,
    refs,
    unnamed,
)
from symbp.notes.prose import Fact
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax import FUNCTIONS, tree
from symbp.notes.syntax.tree import Node, Sign, Symbol, walk

if TYPE_CHECKING:
    from symbp.notes.scoping.scopes import Scope

DESCENT = "descent"
_ARGUMENT = Ref("#u", style=Style("u", "u"))
_ETA = Ref("eta", style=Style("eta", r"\eta"))


def _stated(
    head: Ref, body: Node, origin: str, fact: Fact | None, parameters: tuple[Ref, ...] = ()
) -> Definition:
    """A definition that stands in no formula. Its chain is negative."""
    left: Node = Applied(head, parameters) if parameters else head
    sign = Sign("=", span=fact.span) if fact else Sign("=")
    position, section = (fact.position, fact.section) if fact else (0, 0)
    equation = Equation(left, body, sign, (), (left, body), origin, position, section, -1, True)
    return Definition(head, body, equation, parameters)


def named_function(function: Ref, name: str, origin: str, fact: Fact | None = None) -> Definition | None:
    """`function` is the known function `name`."""
    if name == "identity":
        return _stated(unnamed(function), _ARGUMENT, origin, fact, (_ARGUMENT,))
    # The perceptron's step has no useful derivative, so notes that differentiate it mean some other function.
    if name not in FUNCTIONS.values() or name in ("step", "sign"):
        return None
    return _stated(unnamed(function), tree.Call(name, (_ARGUMENT,)), origin, fact, (_ARGUMENT,))


def step_function(function: Ref, at_zero: bool) -> Definition:
    """`at_zero` tells whether it is 1 there."""
    test = tree.Relation((_ARGUMENT, tree.Number("0")), (">=" if at_zero else ">",))
    return _stated(unnamed(function), tree.Indicator((test,)), NOTES, None, (_ARGUMENT,))


def stated_property(equation: Equation) -> tuple[Ref, str] | None:
    """The quantity and its property in `Σ_j y_j = 1`, `A_{ij} = A_{ji}` or `A = Aᵀ`."""
    left, right = equation.left, equation.right
    if isinstance(left, tree.BigOperator) and left.kind == "sum" and is_number(right, "1"):
        term = bare(left.body)
        whole = all(not isinstance(c, tree.Relation) or c.kinds == ("=",) for c in left.below)
        if isinstance(term, Ref) and whole and letters(*term.indices[-1:]) == bound_by(left):
            return term, "distribution"
    for a, b in ((left, right), (right, left)):
        if isinstance(a, Ref) and (
            b == Transposed(a) or (len(set(a.indices)) == 2 and b == replace(a, indices=a.indices[::-1]))
        ):
            return a, "symmetric"
    return None


def _as_step(definition: Definition) -> tuple[str, Ref | None, Node] | None:
    """The sign, the rate and the loss of `Δp = -η ∂loss/∂p`."""
    body, sign = definition.body, "+"
    if isinstance(body, tree.Add) and len(body.terms) == 1:
        sign, body = body.signs[0], body.terms[0]
    *rate, slope = body.factors if isinstance(body, tree.Product) else (body,)
    if not isinstance(slope, tree.Derivative) or len(rate) > 1 or not all(isinstance(r, Ref) for r in rate):
        return None
    if [f"Δ{ref.name}" for by in slope.by for ref in refs(by)] != [definition.name]:
        return None
    return sign, rate[0] if rate and isinstance(rate[0], Ref) else None, slope.of


def updates(scope: Scope, borrows: bool, notes: Notes) -> None:
    """Define each Δp as gradient descent's step, where the notes or their network state that."""
    sides = [side for e in scope.equations for side in (e.left, e.right)]
    steps = {
        ref.name: ref for side in sides for ref in refs(side) if ref.name[0] == "Δ" and len(ref.name) > 1
    }
    written = [
        found for name in steps if name in scope.definitions and (found := _as_step(scope.definitions[name]))
    ]
    stated = borrows or scope.stated("descent") is not None
    if scope.loss is None or not (written or (stated and scope.loss.name in scope.definitions)):
        return
    sign, rate, loss = (
        written[0] if written else ("-", next(iter(scope.said("role", "rate")), _ETA), scope.loss)
    )
    if stated and rate is not None and not _subtracts_step(notes):
        sign = "-"
    reached = {ref.name: ref for d in scope.definitions.values() if not d.backward for ref in refs(d.body)}
    for name, ref in steps.items():
        own = scope.definitions.get(name)
        parameter = reached.get(name[1:])
        if (
            parameter is None
            or parameter.name in scope.definitions
            or (own and own.equation.origin != "notes")
        ):
            continue
        if own is not None and ((not stated and _as_step(own)) or _is_other_rule(own, scope, rate)):
            continue
        if own is not None and _is_stochastic(own, scope):
            continue
        indices = tuple(
            Symbol(letter)
            for letter in ([*letters(*parameter.indices), "i'", "j'", "k'"])[: len(parameter.indices)]
        )
        label = parameter.label and Symbol(next((x for x in letters(parameter.label) if x.islower()), "l"))
        variable = replace(parameter, label=label, indices=indices)
        slope = tree.Derivative(loss, (variable,))
        body = tree.Add((tree.Product((rate, slope), ("space",)) if rate else slope,), (sign,))  # type: ignore[arg-type]
        scope.definitions[name] = _stated(replace(ref, label=label, indices=indices), body, DESCENT, None)
        if own is not None and len(own.head.indices) == len(indices):
            scope.settled.discard(own.equation)


def _is_other_rule(own: Definition, scope: Scope, rate: Ref | None) -> bool:
    """Whether the notes give this parameter a rate of its own, or momentum."""
    known = {
        name
        for d in scope.definitions.values()
        if d is not own and d.name[0] != "Δ"
        for name in (d.name, *d.reads)
    }
    return any(ref.name not in known and ref != rate for ref in refs(own.body))


def _is_stochastic(own: Definition, scope: Scope) -> bool:
    """Whether it is the step for one of the samples that the loss sums over."""
    loss = scope.definitions.get(scope.loss.name) if scope.loss else None
    uses = [(ref, x) for ref, x, bound in index_uses(loss.body) if bound] if loss else []
    samples = {x for ref, x in uses if ref.style.letter == "x"} - {
        x for r, x in uses if r.style.letter in WEIGHTS
    }
    return bool(samples & set(free_letters(own.body)) - set(letters(own.head)))


def _subtracts_step(notes: Notes) -> bool:
    sums = [part for side in notes.sides() for part in walk(side) if isinstance(part, tree.Add)]
    return any(
        sign == "-" and n and isinstance(term := bare(part.terms[n]), Ref) and term.name[0] == "Δ"
        for part in sums
        for n, sign in enumerate(part.signs)
    )
