"""Sums and products over an index: with limits or without, written with dots, or implied by a
repeated index.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sympy import Expr, Integer, S

from symbp.network import Cases, Entry, Product, Sum
from symbp.network.expressions import free_indices, multiply
from symbp.notes.meaning.axes import Known
from symbp.notes.meaning.patterns import at_number, generalise
from symbp.notes.meaning.values import Value
from symbp.notes.names.terms import (
    Faulty,
    NotUnderstood,
    Ref,
    bare,
    bound_by,
    free_letters,
    index_uses,
    is_number,
    letters,
)
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import BigOperator, Node, Relation, Symbol, map_children

if TYPE_CHECKING:
    from symbp.notes.meaning.lowering import Lowering


@dataclass
class _Limits:
    lo: Node | None = None
    hi: Node | None = None
    conditions: list[Relation] = field(default_factory=list)


def operator(low: Lowering, node: BigOperator, like: Value | None) -> Value:
    if node.kind not in ("sum", "prod"):
        advice = "name its value, and say in words what that depends on"
        what = {"int": "an integral", "lim": "a limit"}.get(node.kind, f"{node.kind} over an index")
        raise NotUnderstood(f"{what} is not read", advice, node.span)
    if bound_by(node) in (["axis"], ["dim"]) and isinstance(node.below[0], Relation):
        return low.value(tree.Call("sum", (node.body, _as_values(node.below[0])), span=node.span))
    if not node.below:
        return _without_index(low, node)
    limits = {letter: _Limits(hi=node.above) for letter in bound_by(node)}
    for below in node.below:
        _read_limit(below, limits, node)
        # A set is read as a range, which would make every cluster C_j the same.
        own = _set_index(below)
        if own in low.bound or (own in low.free and low.defining):
            reason = f"a sum over a set that varies with ${own}$ is not read"
            raise NotUnderstood(reason, "sum over all, with a factor that is 1 for the members", node.span)
    return _nest(low, node, list(limits.items()), like)


def _set_index(below: Node) -> str | None:
    """The j of `i ∈ C_j`."""
    within = isinstance(below, Relation) and below.kinds == ("in",)
    found = re.search(r"[_^](\w+)$", getattr(tree.children(below)[-1], "name", "")) if within else None
    return found[1] if found else None


def _without_index(low: Lowering, node: BigOperator) -> Value:
    """A bare Σ runs over the one index that is free in it and nowhere else, or over the entries
    of a vector.
    """
    own = [x for x in free_letters(node.body) if x not in low.bound and x not in low.free]
    if len(own) == 1:
        return operator(low, replace(node, below=(Symbol(own[0]),)), None)
    if not own and (value := low.matrix(node.body)).rank == 1:
        return low.algebra.total(value, Sum if node.kind == "sum" else Product)
    raise NotUnderstood(
        "this sum does not say what it runs over", r"give it an index, as in \sum_i", node.span
    )


def _read_limit(below: Node, limits: dict[str, _Limits], node: BigOperator) -> None:
    if isinstance(below, Symbol) or (isinstance(below, tree.Product) and set(letters(below)) <= set(limits)):
        return
    if isinstance(below, tree.Range) and isinstance(below.index, Symbol):
        limits[below.index.name].lo, limits[below.index.name].hi = below.first, below.last
        return
    if isinstance(below, Relation) and isinstance(subject := below.sides[len(below.sides) == 3], Symbol):
        own = limits[subject.name]
        if below.kinds == ("=",) and own.lo is None:
            own.lo = below.sides[1]
        elif below.kinds == ("<=", "<="):
            own.lo, own.hi = below.sides[0], below.sides[2]
        elif below.kinds == ("in",) and isinstance(bare(below.sides[1]), Symbol) and subject.font != "bold":
            own.hi = bare(below.sides[1])
        elif set(below.kinds) <= {"!=", "<", "<=", ">", ">="}:
            own.conditions.append(below)
        else:
            subject = below
        if isinstance(subject, Symbol):
            return
    raise NotUnderstood("the range of this sum is not read", r"write it like \sum_{i=1}^{n}", node.span)


def _nest(low: Lowering, node: BigOperator, limits: list[tuple[str, _Limits]], like: Value | None) -> Value:
    if not limits:
        return low.value(node.body, like)
    (letter, own), axes = limits[0], low.table.axes
    lo, hi = (None if end is None else low.index(end, True) for end in (own.lo, own.hi))
    whole = hi is not None and not any(i.name not in _labels(low, hi) for i in free_indices(hi, lo or S.One))
    if hi is not None and whole:
        lo = Integer(axes.origin) if lo is None else lo
    with low.binding({letter: _axis_of(lo, hi) if whole else axes.local()}) as slots:
        slot = slots[letter]
        body = _nest(low, node, limits[1:], like)
        condition = low.condition([_as_values(c) for c in own.conditions])
    if condition.rank:
        raise NotUnderstood(
            "the condition of this sum names a vector", "give the index another letter", node.span
        )
    if "_" in letter and letter not in {x for _, x, _ in index_uses(node.body)}:
        raise NotUnderstood("a sum over the members of a set is not read", "sum over their index", node.span)
    if (
        low.defining
        and letter not in {x for _, x, _ in index_uses(node.body)}
        and _has_others(low, node, letter)
    ):
        raise Faulty(f"the sum runs over ${letter}$, which is not in its terms", "mend the index", node.span)

    def at(*ix: Any) -> Expr:
        r = axes.range(slot.index, slot.axis)
        ends = (r.lo if lo is None else lo), (r.hi if hi is None else hi)
        if node.kind == "sum":
            return Sum(multiply(condition.expr, body.at(*ix)), slot.index, *ends)
        term = Cases(condition.expr, body.at(*ix), 1, 1) if own.conditions else body.at(*ix)
        return Product(term, slot.index, *ends)

    if node.kind == "prod" and body.rank > 1:
        raise NotUnderstood("a product of many matrices is not read", "state it as a recurrence", node.span)
    return Value(body.shape, at, body.loose)


def _axis_of(lo: Expr, hi: Expr) -> Known:
    """The axis that a sum runs along; one from 1 to n - 1 leaves out its last entry."""
    shift, size = hi.as_coeff_Add()
    return Known(lo, size if lo == 1 and shift.is_negative and size.is_Symbol else hi)


def _labels(low: Lowering, hi: Expr) -> set[str]:
    """The indices that only pick a layer's width in a limit."""
    return {i.name for entry in hi.atoms(Entry) for i in free_indices(entry)}


def _has_others(low: Lowering, node: BigOperator, letter: str) -> bool:
    """Whether the terms have an index that the sum was likelier meant to bind."""
    return any(x in low.free and x not in low.own for x in free_letters(node.body))


def _as_values(node: Node) -> Node:
    return Ref(node.name, span=node.span) if isinstance(node, Symbol) else map_children(node, _as_values)


def fold(low: Lowering, node: tree.Add) -> Node | None:
    """`node` with `a_1 + ⋯ + a_n` as a sum, or with a sum that runs on past a plus sign; None if it has
    neither.
    """
    if any(isinstance(term, tree.Dots) for term in node.terms):
        return _fold_dots(low, node)
    for n, term in enumerate(node.terms[:-1]):
        last = term.factors[-1] if isinstance(term, tree.Product) else term
        if not isinstance(last, BigOperator):
            continue
        own = set(bound_by(last)) - {*low.bound, *low.free}
        later = [m for m in range(n + 1, len(node.terms)) if own & set(free_letters(node.terms[m]))]
        if later and (low.defining or (low.words.long_sums and not low.reading.otherwise())):
            low.words.long_sums = True
            body = tree.Add(
                (last.body, *node.terms[n + 1 : later[-1] + 1]), ("+", *node.signs[n + 1 : later[-1] + 1])
            )
            longer: Node = replace(last, body=body)
            if isinstance(term, tree.Product):
                longer = replace(term, factors=(*term.factors[:-1], longer))
            terms = (*node.terms[:n], longer, *node.terms[later[-1] + 1 :])
            return replace(node, terms=terms, signs=(*node.signs[: n + 1], *node.signs[later[-1] + 1 :]))
    return None


def _fold_dots(low: Lowering, node: tree.Add) -> Node:
    terms = node.terms
    dots = [n for n, term in enumerate(terms) if isinstance(term, tree.Dots)]
    letter = next(
        x for x in ("k", "j", "i", "p", "k'", "k''") if x not in letters(node) and x not in low.bound
    )
    last = dots[-1] + 1
    pairs: set[tuple[Node, Node]] = set()
    pattern = (
        generalise(terms[dots[0] - 1], terms[last], Symbol(letter), pairs)
        if dots[0] and last < len(terms)
        else None
    )
    if pattern is not None and len(pairs) == 1 and is_number((ends := pairs.pop())[0]):
        first, lo = dots[0] - 1, int(float(getattr(ends[0], "text", 0)))
        while first and terms[first - 1] == at_number(pattern, Symbol(letter), lo - 1):
            first, lo = first - 1, lo - 1
        between = [term for term in terms[dots[0] : last] if not isinstance(term, tree.Dots)]
        fits = all(generalise(terms[first], term, Symbol(letter), set()) == pattern for term in between)
        if fits and len(set(node.signs[first : last + 1])) == 1:
            below = Relation((Symbol(letter), tree.Number(str(lo))), ("=",))
            total = BigOperator("sum", pattern, (below,), ends[1], span=node.span)
            low.written.discard(getattr(ends[1], "name", ""))
            signs = (*node.signs[: first + 1], *node.signs[last + 1 :])
            return replace(node, terms=(*terms[:first], total, *terms[last + 1 :]), signs=signs)
    raise NotUnderstood(
        "the pattern behind these dots is not clear", r"write it with \sum", terms[dots[0]].span
    )


def repeated(low: Lowering, node: tree.Product) -> Node | None:
    """The sum that a repeated index implies, where the notes say that it does."""
    if not low.words.einstein:
        return None
    counts = Counter(letter for factor in node.factors for letter in free_letters(factor))
    twice = [x for x, n in counts.items() if n > 1 and x.islower() and x not in {*low.bound, *low.free}]
    return BigOperator("sum", node, tuple(map(Symbol, twice)), span=node.span) if twice else None
