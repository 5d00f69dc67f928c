"""From formulas over whole arrays to steps, each made once.

Here an axis is an `Index` whose `hi` is its length, an array is an `Entry` at its axes, and a `Sum` over an
axis is still to be computed, so that the order of its products can be chosen once all its factors are known.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from typing import Any

from sympy import Add, Expr, Mul, Pow, S, Symbol

from symbp.network import Apply, Binder, Cases, Entry, Index, Indicator, Product, Sum
from symbp.network.expressions import entries, free_indices, fresh, substitute
from symbp.training.plan import (
    SAMPLE,
    SCALE,
    Contract,
    Count,
    Gather,
    Loop,
    Map,
    Operation,
    Reduce,
    Ref,
    Step,
    operand,
    reads,
)


def axes_of(*exprs: Expr) -> frozenset[Index]:
    return frozenset(free_indices(*exprs))


def ref(array: Entry) -> Ref:
    return Ref(array.name, tuple(axis.name for axis in array.indices))


def is_temporary(name: str) -> bool:
    return name[:1] == "#" and name[1:].isdigit()


class Builder:
    """The steps so far. `order` lists the axes of the equation in hand, in the order for new arrays."""

    def __init__(self, inputs: Iterable[str]) -> None:
        self.steps: list[Step] = []
        self.shapes: dict[str, tuple[Expr, ...]] = {}
        self.order: list[str] = []
        self._inputs = set(inputs)
        self._made: dict[Hashable, str] = {}
        self._loop_axis: Index | None = None
        self._looped: set[str] = set()
        self._body: list[Operation] = []

    # Steps.

    def open_loop(self, axis: Index, members: Iterable[str]) -> None:
        self._loop_axis, self._looped, self._body = axis, set(members), []

    def close_loop(self, reverse: bool) -> None:
        assert self._loop_axis is not None
        self.steps.append(Loop(self._loop_axis.name, self._loop_axis.hi, reverse, tuple(self._body)))
        self._loop_axis, self._looped = None, set()

    def is_at_hand(self, array: Entry) -> bool:
        """Whether a step may read the array as it stands: a loop's own arrays only at the loop's position."""
        return array.name not in self._looped or self._loop_axis in array.indices

    def _emit(self, step: Operation) -> None:
        """What does not depend on the recurrence in hand goes before it, for all positions at once."""
        if self._looped.intersection([step.out.name, *reads(step)]):
            self._looped.add(step.out.name)
            self._body.append(step)
        else:
            self.steps.append(step)

    def _sorted(self, axes: Iterable[Index]) -> list[Index]:
        place = {label: n for n, label in enumerate(self.order)}
        return sorted(axes, key=lambda axis: (place.get(axis.name, len(place)), axis.name))

    def _once(self, axes: Iterable[Index], meaning: Sequence[Any], make: Callable[[Ref], Operation]) -> Entry:
        """The array of that meaning: a new one, unless an earlier step is the same but for its labels.

        A list of axes is kept in its order.
        """
        out = axes if isinstance(axes, list) else self._sorted(axes)
        exprs = [part for part in meaning if isinstance(part, Expr)]
        every = out + self._sorted(axes_of(*exprs) - set(out))
        labels = {axis: axis.renamed(f"#{n}") for n, axis in enumerate(every)}
        parts = (part.xreplace(labels) if isinstance(part, Expr) else part for part in meaning)
        key = (*(axis.hi for axis in out), *parts)
        if key not in self._made:
            self._made[key] = name = f"#{len(self._made) + 1}"
            self.shapes[name] = tuple(axis.hi for axis in out)
            self._emit(make(ref(Entry(name, *out))))
        return Entry(self._made[key], *out)

    def assign(self, array: Entry, formula: Expr) -> None:
        self.shapes[array.name] = tuple(axis.hi for axis in array.indices)
        self._emit(map_step(ref(array), self.value(formula)))

    def map(self, formula: Expr, axes: Iterable[Index] = ()) -> Entry:
        """An array for a formula in arrays, broadcast along any further `axes`."""
        axes = axes_of(formula).union(axes)
        if isinstance(formula, Entry) and axes == axes_of(formula):
            return formula
        like = next((list(x.indices) for x in entries(formula) if axes_of(x) == axes), axes)  # no transposing
        return self._once(like, ["map", formula], lambda out: map_step(out, formula))

    def count(self, axis: Index) -> Entry:
        return self._once([axis], ["count"], Count)

    def gather(self, source: str, positions: Sequence[Expr]) -> Entry:
        held = [self._loop_axis] if self._loop_axis is not None and source in self._looped else []
        used = [axis for position in positions for axis in self._sorted(axes_of(position))]
        axes = list(dict.fromkeys(used + held))  # in the source's order
        plain = tuple(p.xreplace({axis: Symbol(axis.name) for axis in axes}) for p in positions)
        return self._once(axes, ["gather", source, *positions], lambda out: Gather(out, source, plain))

    def _reduce(self, kind: Any, source: Entry, over: frozenset[Index]) -> Entry:
        return self._once(axes_of(source) - over, [kind, source], lambda out: Reduce(out, kind, ref(source)))

    def _contract(self, left: Entry, right: Entry, over: frozenset[Index]) -> Entry:
        out = axes_of(left, right) - over
        first = self._sorted(out - (axes_of(left) & axes_of(right)))[:1]
        if first and first[0] not in axes_of(left):  # rows from the left, columns from the right
            left, right = right, left
        return self._once(out, ["contract", left, right], lambda o: Contract(o, ref(left), ref(right)))

    # Formulas.

    def value(self, expr: Expr) -> Expr:
        """A constant, or a constant times one array. Each operation gets a step, for `tidying` to fuse."""
        if isinstance(expr, Entry) or not (entries(expr) or expr.has(Binder)):
            return expr
        if isinstance(expr, Sum):
            return self._total(expr.body, frozenset([expr.range.index]))
        if isinstance(expr, Binder):
            over = frozenset([expr.range.index])
            source = self.map(self.value(expr.body), over)
            return self._reduce("product" if isinstance(expr, Product) else "max", source, over)
        if isinstance(expr, Mul):
            return self._product([self.value(arg) for arg in expr.args])
        if isinstance(expr, Add):
            total = Add(*map(self.value, expr.args))
            sign = -1 if isinstance(total, Add) and _leads_with_minus(total) else 1
            return sign * self.map(sign * total) if isinstance(total, Add) and entries(total) else total
        return self.map(self._applied(expr))

    def _applied(self, call: Expr) -> Expr:
        if isinstance(call, Apply):
            return Apply(call.name, call.slots, *map(self.value, call.arguments))
        if isinstance(call, Indicator):
            return Indicator(self.value(call.args[0]), call.relation, self.value(call.args[2]))
        if isinstance(call, Cases):
            branches = [(self._condition(c), self.value(v)) for c, v in call.branches]
            return Cases(*(x for b in branches for x in b), *([] if branches[-1][0] == 1 else [1, 0]))
        return call.func(*map(self.value, call.args))

    def _condition(self, condition: Expr) -> Expr:
        tests = [f if isinstance(f, Indicator) else Indicator(f, "!=", 0) for f in Mul.make_args(condition)]
        return condition if condition == 1 else Mul(*map(self._applied, tests))

    def _product(self, values: Sequence[Expr]) -> Expr:
        constant, arrays = _apart(values)
        whole = axes_of(*arrays)
        small = sorted((x for x in arrays if axes_of(x) != whole), key=lambda x: len(x.indices))
        while len(small) > 1 and axes_of(*small) == whole:
            small.pop()
        if len(small) > 1:  # the small factors meet each other before they are broadcast
            arrays = [x for x in arrays if x not in small] + [
                self._product([x for x in arrays if x in small])
            ]
        return constant * self.map(Mul(*arrays)) if arrays else constant

    def _total(self, body: Expr, over: frozenset[Index]) -> Expr:
        """Σ body, with no array larger than it must be."""
        factors, over = _flattened(body, over)
        for n, factor in enumerate(factors):
            if isinstance(factor, Add) and axes_of(factor) & over and _is_wide(factor):
                others = Mul(*factors[:n], *factors[n + 1 :])
                return self.value(Add(*(self._total(others * term, over) for term in factor.args)))
        constant, arrays = _apart([self.value(factor) for factor in factors])
        constant *= Mul(*(axis.hi for axis in over - axes_of(*arrays)))
        outside = [x for x in arrays if not axes_of(x) & over]
        inside = sorted((x for x in arrays if axes_of(x) & over), key=lambda x: len(x.indices))
        carriers = [x for x in inside if x.name not in self._inputs]
        summed_samples = any(axis.name == SAMPLE for axis in over) and axes_of(*arrays) - over
        if carriers and summed_samples and (Entry(SCALE) in outside or abs(constant) != 1):
            # A gradient is larger than a batch's error terms, so they take the numbers.
            sign = -1 if constant.could_extract_minus_sign() else 1
            scalars = Mul(*(x for x in outside if not x.indices)) * constant * sign
            inside[inside.index(carriers[0])] = self.map(carriers[0] * scalars)
            constant, outside = S(sign), [x for x in outside if x.indices]
        return self._product([constant, *outside, *([self._chain(inside, over)] if inside else [])])

    def _chain(self, arrays: list[Entry], over: frozenset[Index]) -> Entry:
        """Σ of a product, two factors at a time: always the pair with the fewest axes."""

        def private(*chosen: int) -> frozenset[Index]:
            others = axes_of(*(x for n, x in enumerate(arrays) if n not in chosen))
            return (axes_of(*(arrays[n] for n in chosen)) & over) - others

        def cost(pair: tuple[int, int]) -> tuple[int, int]:
            both = axes_of(*(arrays[n] for n in pair))
            return len(both - private(*pair)), len(both)

        arrays = [self._reduce("sum", x, private(n)) if private(n) else x for n, x in enumerate(arrays)]
        while len(arrays) > 1:
            pair = min(combinations(range(len(arrays)), 2), key=cost)
            left, right = (arrays[n] for n in pair)
            joined = self._contract(left, right, private(*pair)) if private(*pair) else self.map(left * right)
            arrays = [x for n, x in enumerate(arrays) if n not in pair] + [joined]
        return arrays[0]


def map_step(out: Ref, formula: Expr) -> Map:
    arrays = entries(formula)
    return Map(out, formula.xreplace({x: operand(n) for n, x in enumerate(arrays)}), tuple(map(ref, arrays)))


def _apart(values: Iterable[Expr]) -> tuple[Expr, list[Entry]]:
    factors = [factor for value in values for factor in Mul.make_args(value)]
    return Mul(*(f for f in factors if not isinstance(f, Entry))), [
        f for f in factors if isinstance(f, Entry)
    ]


def _leads_with_minus(total: Add) -> bool:
    """Which of a − b and b − a is computed, whatever the labels; the other is its negative."""
    first = min(
        total.args, key=lambda term: [(is_temporary(x.name), -len(x.args), x.name) for x in entries(term)]
    )
    return bool(first.could_extract_minus_sign())


def _flattened(body: Expr, over: frozenset[Index]) -> tuple[list[Expr], frozenset[Index]]:
    """The factors of a sum, with inner sums that depend on its axes merged into it, and squares as pairs."""
    factors, pending = [], list(Mul.make_args(body))
    while pending:
        factor = pending.pop(0)
        if isinstance(factor, Sum) and axes_of(factor) & over:
            inner = factor.range.index
            axis = fresh(inner, {a.name for a in over | axes_of(body)})
            pending += Mul.make_args(substitute(factor.body, {inner: axis}, True))
            over |= {axis}
        else:
            factors.append(factor)
    moving = [factor for factor in factors if axes_of(factor) & over]
    if len(moving) == 1 and isinstance(square := moving[0], Pow) and square.exp == 2:
        factors = [f for f in factors if f is not square] + [_Whole(square.base)] * 2
    return factors, over


class _Whole(Add):
    """A factor of a square: multiplying it out would subtract large, nearly equal numbers."""

    def __new__(cls, base: Expr) -> Any:
        return Expr.__new__(cls, base)


def _is_wide(total: Add) -> bool:
    """Whether an array for it would have more axes than any array in it, as a Jacobian's δ − p has."""
    whole = axes_of(total)
    return not isinstance(total, _Whole) and not any(whole <= axes_of(x) for x in entries(total))
