"""Which equations define a name, and which only list, assign or claim."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from symbp.notes.names.equations import GIVEN, NOTES, Equation, is_name, target
from symbp.notes.names.terms import (
    Applied,
    Ref,
    Shorthand,
    bare,
    has_derivative,
    is_numeric,
    letters,
    names,
    put_indices,
    reachable,
    refs,
    stepped,
)
from symbp.notes.prose.wording import HAN
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Symbol, walk


@dataclass(frozen=True, eq=False)
class Definition:
    """`head(parameters) = body`."""

    head: Ref
    body: Node
    equation: Equation
    parameters: tuple[Ref, ...] = ()

    @property
    def name(self) -> str:
        return self.head.name

    @cached_property
    def backward(self) -> bool:
        return has_derivative(self.body)

    @cached_property
    def reads(self) -> list[str]:
        return names(self.body)

    @cached_property
    def reads_now(self) -> list[str]:
        """All that it reads, but for the earlier steps of a recurrence."""
        own = stepped(self.head.scripts[0]) if self.head.scripts else None

        def lags(ref: Ref) -> bool:
            step = stepped(ref.scripts[0]) if ref.scripts else None
            return own is not None and step is not None and step[0] == own[0] and step[1] < own[1]

        return list(dict.fromkeys(r.name for r in walk(self.body) if isinstance(r, Ref) and not lags(r)))

    @cached_property
    def general(self) -> bool:
        """Whether it defines all the entries, and not one such as `a^0` or `δ^L`."""
        steps = [stepped(index) for index in self.head.scripts if not isinstance(index, tree.Dots)]
        if not all(step and not step[0].isupper() for step in steps):
            return False
        return len(set(letters(*self.head.scripts))) == len(steps)

    @cached_property
    def form(self) -> Node:
        """The body with the head's indices numbered: equal for definitions that differ only in those."""
        own = letters(*self.head.scripts)
        return put_indices(self.body, {name: Symbol(f"#{n}") for n, name in enumerate(own)})


def is_listing(equation: Equation) -> bool:
    """Whether it only spells out the members of a vector, a matrix or a set."""
    return any(is_name(a) and _lists(b) for a, b in _both_ways(equation)) and equation.opens


def _lists(node: Node) -> bool:
    inner = getattr(node, "body", node) if not isinstance(node, tree.BigOperator) else node
    if isinstance(inner, tree.Tuple) and inner.bracket == "<":
        return False
    return isinstance(bare(inner), tree.Tuple | tree.Set | tree.Matrix)


def _both_ways(equation: Equation) -> list[tuple[Node, Node]]:
    return [(equation.left, equation.right), (equation.right, equation.left)]


def is_assignment(equation: Equation) -> bool:
    """`W ← …`, or `W = W - η dW`: the name stands on both sides, as a term."""
    if equation.sign.kind == "<-":
        return True
    left, right = equation.left, equation.right
    if not isinstance(left, Ref | Shorthand) or not equation.opens:
        return False
    if isinstance(left, Shorthand) and left in walk(right):
        return True
    if not isinstance(right, tree.Add):
        return equation.sign.kind == ":=" and left in refs(right)
    factors = [
        f for term in right.terms for f in (term.factors if isinstance(term, tree.Product) else [term])
    ]
    return left in right.terms or (isinstance(left, Ref) and left in factors and len(refs(right)) > 2)


def is_convention(equation: Equation) -> bool:
    """`dv = ∂L/∂v`, which says what the mark means."""
    left, right = equation.left, equation.right
    if not isinstance(left, Shorthand) or not isinstance(right, tree.Derivative):
        return False
    return isinstance(left.body, Ref) and right.by == (left.body,)


def is_value(equation: Equation) -> bool:
    """`η = 0.5`, `y = 1`: a number for a name, which no general step can rely on."""
    return isinstance(equation.left, Ref) and equation.opens and is_numeric(equation.right)


def is_point(equation: Equation) -> bool:
    """`σ(z) = 0.5` picks a point, and does not make σ constant."""
    right = equation.right
    number = is_numeric(right) and any(isinstance(part, tree.Number) for part in walk(right))
    return number and equation.opens and isinstance(equation.left, Applied) and is_name(equation.left)


def is_example(equation: Equation) -> bool:
    """`y = f(1·x_1 + 1·x_2 - 2)`: a name with numbers put in its formula, or in one case alone."""
    if not isinstance(equation.left, Ref) or not equation.opens or has_derivative(equation.right):
        return False
    parts = list(walk(equation.right))
    ones = any(
        isinstance(p, tree.Product)
        and p.operators[0] not in JUXTAPOSED
        and p.factors[0] in (tree.Number("0"), tree.Number("1"))
        and "/" not in p.operators
        for p in parts
    )
    case = any(isinstance(c, tree.Relation) and set(c.kinds) == {"="} for c in equation.conditions)
    numbers = isinstance(equation.right, Applied) and not refs(equation.right)
    return numbers or (not equation.left.scripts and (ones or case))


def candidate(equation: Equation) -> Definition | None:
    """What the equation defines, unless that name is defined already."""
    if equation.skipped or is_assignment(equation) or is_listing(equation) or is_example(equation):
        return None
    if equation.sign.kind == "=:":
        return reversed_candidate(equation)
    head = target(equation)
    if head is None or not is_name(equation.left):
        return None
    if isinstance(equation.left, Applied):
        parameters = tuple(a for a in equation.left.arguments if isinstance(a, Ref))
        if head.name in names(equation.right) or is_point(equation):
            return None
        return Definition(head, equation.right, equation, parameters)
    definition = Definition(head, equation.right, equation)
    if head in refs(equation.right) or (is_value(equation) and definition.general):
        return None
    return definition


def reversed_candidate(equation: Equation) -> Definition | None:
    """The definition in `∂L/∂z = δ` or `σ(z) = σ(Wx + b)`, should δ or z have no other."""
    right = equation.right
    if (argument := _argument(equation)) is not None:
        return argument
    if not isinstance(right, Ref) or equation.skipped or equation.sign.kind == "<-" or _lists(equation.left):
        return None
    if right.name in names(equation.left) or not refs(equation.left):
        return None
    definition = Definition(right, equation.left, equation)
    return definition if definition.general else None


def _argument(equation: Equation) -> Definition | None:
    left, right = equation.left, equation.right
    if equation.skipped or not isinstance(left, Applied | tree.Call) or not isinstance(right, type(left)):
        return None
    if (
        replace(left, arguments=right.arguments) != right
        or not len(left.arguments) == len(right.arguments) == 1
    ):
        return None
    head, body = bare(left.arguments[0]), bare(right.arguments[0])
    if not isinstance(head, Ref) or len(refs(body)) < 2 or head.name in names(body):
        return None
    return Definition(head, body, equation)


def _is_one_derivative(node: Node) -> bool:
    if isinstance(node, tree.Add) and len(node.terms) == 1:
        node = node.terms[0]
    return isinstance(bare(node), tree.Derivative | Shorthand)


def choose(candidates: Sequence[Definition], defined: Collection[str]) -> Definition:
    """The one definition among several of a name: by its origin, then the plainest, then the first."""

    def rank(definition: Definition) -> tuple[int, bool, bool, bool, bool]:
        origin = {GIVEN: 0, NOTES: 1}.get(definition.equation.origin, 2)
        plainest = _is_one_derivative(definition.body)
        body = definition.body
        renames = isinstance(body, Ref) and (body.name not in defined or bool(definition.parameters))
        worded = any(re.search(HAN, ref.name) for ref in refs(body))  # "the first factor times the second"
        vague = renames or worded or isinstance(body, tree.Unread) or _is_sketch(definition)
        return origin, not definition.general, not plainest, not definition.backward, vague

    return min(candidates, key=rank)


def _is_sketch(definition: Definition) -> bool:
    return any(isinstance(part, tree.Dots) and not part.slice for part in walk(definition.body))


def closure(start: Iterable[str], definitions: dict[str, Definition]) -> set[str]:
    """The names in `start`, and all that their definitions read."""
    return reachable(start, lambda name: definitions[name].reads if name in definitions else ())
