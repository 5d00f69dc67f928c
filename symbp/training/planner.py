"""From indexed equations to a plan: indices become axes, and index arithmetic becomes gathers and masks."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from sympy import Expr, Mul, Pow, S, exp, log

from symbp.errors import DefinitionError
from symbp.network import Apply, Binder, Cases, Entry, Index, Indicator, Network, Product, Range, Sum
from symbp.network.expressions import entries, free_indices, fresh, nodes, rebuild, substitute
from symbp.training.builder import Builder, axes_of
from symbp.training.equations import Equation, Equations, proved_equations, with_scale
from symbp.training.plan import BATCH, SAMPLE, SCALE, Multiple, Plan, needed, operations
from symbp.training.stability import LOWEST
from symbp.training.tidying import fused, named_copies
from symbp.training.unrolling import unrolled

_SAMPLE_AXIS = Index(SAMPLE, BATCH)
_KEPT_PLANS = 64
_plans: dict[Hashable, Plan] = {}


def make_plan(network: Network, depth: int = 2) -> Plan:
    """The plan of a network with a loss. `depth` counts the layers of one that has a width for each."""
    parts = network.quantities.values(), network.functions.values(), network.assumptions, network.claims
    key = (*map(tuple, parts), network.loss_name, network.output_name, depth)
    if (plan := _plans.get(key)) is None:
        equations = unrolled(network, proved_equations(network), depth)
        plan = plan_of(with_scale(equations), sampled=True)
        if len(_plans) >= _KEPT_PLANS:
            _plans.clear()
        _plans[key] = plan
    return plan


def plan_of(equations: Equations, sampled: bool, keep: Sequence[str] = ()) -> Plan:
    """Without `sampled`, no array has the sample axis. The quantities in `keep` are computed in any case."""
    planner = _Planner(equations, sampled)
    planner.define(equations.forward, reverse=False)
    planner.define(equations.backward, reverse=True)
    output = equations.output and planner.whole(equations.output)
    loss = planner.loss(equations)
    results = {e.name: planner.gradient(e) for e in equations.gradients}

    wanted = [*(m.name for m in [*results.values(), *filter(None, [loss])]), *filter(None, [output]), *keep]
    steps, names = named_copies(needed(planner.builder.steps, [*wanted, *planner.named]))
    wanted = [names.get(name, name) for name in wanted]
    steps = fused(needed(steps, wanted), wanted)
    live = [SCALE, *(q.name for q in equations.given), *(step.out.name for step in operations(steps))]
    inputs, targets, parameters, constants = (
        tuple(q.name for q in equations.given if q.role == role)
        for role in ("input", "target", "parameter", "constant")
    )
    return Plan(
        inputs,
        targets,
        parameters,
        constants,
        {name: planner.builder.shapes[name] for name in live},
        steps,
        output and names.get(output, output),
        loss and replace(loss, name=names.get(loss.name, loss.name)),
        {p: replace(m, name=names.get(m.name, m.name)) for p, m in results.items()},
        equations.assumptions,
        planner.labels,
    )


@dataclass(frozen=True)
class _Scope:
    """The value of each bound index, in the positions on its axis; `mask` is 1 where all are in range."""

    values: Mapping[Index, Expr]
    axes: tuple[Index, ...] = ()
    mask: Expr = S.One

    def at(self, expr: Expr) -> Expr:
        return substitute(expr, self.values, True)


@dataclass(frozen=True)
class _Stored:
    """Where a quantity lives: the index at position 0 of each of its own axes."""

    starts: tuple[Expr, ...]
    sampled: bool


class _Planner:
    def __init__(self, equations: Equations, sampled: bool) -> None:
        self.builder = Builder(q.name for q in equations.given if q.role == "input")
        self.builder.shapes[SCALE] = ()
        self.stored = {SCALE: _Stored((), False)}
        self.ranges: dict[str, tuple[Range, ...]] = {}
        self.named = [e.name for e in (*equations.forward, *equations.backward)]
        self.sampled = sampled
        self.labels: dict[str, tuple[Expr, Expr]] = {}
        for q in equations.given:
            self._store(q.name, q.ranges, sampled and q.role in ("input", "target"))

    def _store(self, name: str, ranges: Sequence[Range], sampled: bool) -> tuple[Entry, _Scope]:
        scope = self._scope(ranges)
        starts = tuple(scope.values[r.index] - axis for r, axis in zip(ranges, scope.axes, strict=True))
        self.stored[name] = _Stored(starts, sampled)
        self.ranges.setdefault(name, tuple(ranges))
        array = Entry(name, *[_SAMPLE_AXIS] * sampled, *scope.axes)
        self.builder.shapes[name] = tuple(axis.hi for axis in array.indices)
        return array, scope

    def _scope(self, ranges: Iterable[Range]) -> _Scope:
        self.builder.order = [SAMPLE]
        scope = _Scope({})
        for r in ranges:
            scope = self._bind(scope, r)
        return scope

    def _bind(self, scope: _Scope, r: Range) -> _Scope:
        """One more axis. If its bounds move with other indices, it spans all they can be, and is masked."""
        lo, hi = scope.at(r.lo), scope.at(r.hi)
        if entries(lo) or entries(hi):
            raise DefinitionError(f"the range {r} depends on data, so no array can hold it")
        first, last = _extreme(lo, highest=False), _extreme(hi, highest=True)
        axis = fresh(
            Index(r.index.name, (last - first + 1).expand()), {SAMPLE, *(a.name for a in scope.axes)}
        )
        self.builder.order.append(axis.name)
        value, mask = first + axis, scope.mask
        for bound, end, relation in ((lo, first, ">="), (hi, last, "<=")):
            if bound != end:
                mask *= Indicator(self._number(value), relation, self._number(bound))
        values = {index: v for index, v in scope.values.items() if index.name != r.index.name}
        return _Scope({**values, r.index: value}, (*scope.axes, axis), mask)

    # Equations.

    def define(self, equations: Iterable[Equation], reverse: bool) -> None:
        for _, group in groupby(equations, key=lambda e: e.name if e.loop is None else e.loop):
            block = list(group)
            read = (self.stored.get(entry.name) for e in block for entry in entries(e.body))
            sampled = any(stored.sampled for stored in read if stored)
            if block[0].loop is None:
                self._assign(block[0].body, *self._store(block[0].name, block[0].ranges, sampled))
            else:
                self._recur(block, sampled, reverse)

    def _assign(self, body: Expr, array: Entry, scope: _Scope) -> None:
        self.builder.order = [SAMPLE, *(axis.name for axis in scope.axes)]
        value = self._lower(body, replace(scope, mask=S.One))
        self.builder.assign(array, value if scope.mask == 1 else Cases(scope.mask, value, 1, 0))

    def _recur(self, block: Sequence[Equation], sampled: bool, reverse: bool) -> None:
        """All members share one axis, which spans the steps of each."""
        firsts = [e.ranges[0] for e in block]
        try:
            lo = min((r.lo for r in firsts), key=lambda bound: int(bound - firsts[0].lo))
            hi = max((r.hi for r in firsts), key=lambda bound: int(bound - firsts[0].hi))
        except TypeError:
            raise DefinitionError(
                f"the recurrence of {block[0].name} has steps of unrelated ranges"
            ) from None
        step = fresh(firsts[0].index, {r.index.name for e in block for r in e.ranges[1:]})
        members = []
        for e, own in zip(block, firsts, strict=True):
            self.ranges[e.name] = e.ranges
            body = substitute(e.body, {own.index: step}, True)
            if (own.lo, own.hi) != (lo, hi) and _can_fail(body):
                body = Cases(Indicator(step, ">=", own.lo) * Indicator(step, "<=", own.hi), body, 1, 0)
            members.append((body, *self._store(e.name, [Range(step, lo, hi), *e.ranges[1:]], sampled)))
        self.builder.open_loop(members[0][2].axes[0], (e.name for e in block))
        for member in members:
            self._assign(*member)
        self.builder.close_loop(reverse)

    def whole(self, name: str) -> str:
        """The array of a quantity over just its own ranges, for each sample."""
        ranges = self.ranges[name]
        value = self._lower(Entry(name, *(r.index for r in ranges)), self._scope(ranges))
        return self.builder.map(value, [_SAMPLE_AXIS] * self.sampled).name

    def loss(self, equations: Equations) -> Multiple | None:
        """From the formula, so that the sum over samples joins the loss's own sums."""
        if equations.loss is None:
            return None
        body = next(e.body for e in equations.forward if e.name == equations.loss)
        factor, rest = self._summed(self._lower(body, self._scope(()))).as_coeff_Mul()
        return Multiple(self.builder.map(rest).name, factor)

    def gradient(self, equation: Equation) -> Multiple:
        scope = self._scope(equation.ranges)
        value = self._lower(equation.body, replace(scope, mask=S.One))
        value = value if scope.mask == 1 else Cases(scope.mask, value, 1, 0)
        axes = list(scope.axes)
        if self.stored[equation.name].sampled:
            value, axes = self.builder.value(value), [_SAMPLE_AXIS, *axes]
        else:
            value = self._summed(value)
        sign = S.NegativeOne if value.could_extract_minus_sign() else S.One
        array = self.builder.map(sign * value, axes)
        if list(array.indices) != axes:
            array, source = Entry(f"#d{equation.name}", *axes), array
            self.builder.assign(array, source)
        return Multiple(array.name, sign)

    def _summed(self, value: Expr) -> Expr:
        return self.builder.value(Sum(value, _SAMPLE_AXIS) if self.sampled else value)

    # Formulas.

    def _lower(self, expr: Expr, scope: _Scope) -> Expr:
        if isinstance(expr, Entry):
            return self._entry(expr, scope)
        if isinstance(expr, Index):
            return self._number(scope.at(expr))
        if isinstance(expr, Binder):
            return self._binder(expr, scope)
        if isinstance(expr, Apply):
            return Apply(expr.name, expr.slots, *(self._lower(x, scope) for x in expr.arguments))
        if not expr.args:
            return expr
        args = [self._lower(arg, scope) for arg in expr.args]
        if isinstance(expr, Cases) and args[2:] == [1, 0]:
            return _masked(args[0] * args[1])
        return _masked(Mul(*args)) if isinstance(expr, Mul) else rebuild(expr, args, evaluate=True)

    def _number(self, position: Expr) -> Expr:
        return position.xreplace({axis: self.builder.count(axis) for axis in axes_of(position)})

    def _entry(self, entry: Entry, scope: _Scope) -> Expr:
        stored = self.stored[entry.name]
        for n, index in enumerate(entry.indices):
            if entries(index):  # a class label as an index: p[y] is Σ_k [k = y] p[k]
                r = self.ranges[entry.name][n]
                if isinstance(index, Entry):
                    self.labels[index.name] = r.lo, r.hi
                k = fresh(r.index, {i.name for i in free_indices(entry)})
                chosen = Entry(entry.name, *entry.indices[:n], k, *entry.indices[n + 1 :])
                return self._lower(Sum(Indicator(k, "=", index) * chosen, k, r.lo, r.hi), scope)
        own = ((scope.at(i) - start).expand() for i, start in zip(entry.indices, stored.starts, strict=True))
        positions = [*[_SAMPLE_AXIS] * stored.sampled, *own]
        lengths = tuple(p.hi if isinstance(p, Index) else None for p in positions)
        plain = lengths == self.builder.shapes[entry.name] and len(set(positions)) == len(positions)
        if plain and self.builder.is_at_hand(array := Entry(entry.name, *positions)):
            return array
        return self.builder.gather(entry.name, positions)

    def _binder(self, binder: Binder, scope: _Scope) -> Expr:
        if isinstance(binder, Sum) and (solved := self._solved(binder, scope)) is not None:
            return solved
        inner = self._bind(scope, binder.range)
        body = self._lower(binder.body, replace(inner, mask=S.One))
        if inner.mask != 1:
            idle = 1 if isinstance(binder, Product) else LOWEST
            body = _masked(inner.mask * body) if isinstance(binder, Sum) else Cases(inner.mask, body, 1, idle)
        return type(binder)(body, inner.axes[-1])

    def _solved(self, total: Sum, scope: _Scope) -> Expr | None:
        """Σ_t Σ_k g[t] w[k] [k = i − t] as Σ_k g[i − k] w[k]: a sum that is pinned down is a gather."""
        ranges, factors = _nested(total, {index.name for index in scope.values})
        if any(free_indices(r.lo, r.hi) for r in ranges):
            return None
        for delta in factors:
            if isinstance(delta, Indicator) and delta.relation == "=" and not entries(delta):
                gap = (delta.args[0] - delta.args[2]).expand()
                for r in ranges:
                    slope = gap.diff(r.index)
                    if slope.is_nonzero and not free_indices(slope):
                        others = Mul(*(f for f in factors if f is not delta))
                        solution = (r.index - gap / slope).expand()
                        return self._pinned(others, r, solution, [s for s in ranges if s is not r], scope)
        return None

    def _pinned(self, body: Expr, r: Range, solution: Expr, ranges: Sequence[Range], scope: _Scope) -> Expr:
        inner = scope
        for other in ranges:
            inner = self._bind(inner, other)
        position, length = (inner.at(solution) - r.lo).expand(), (r.hi - r.lo + 1).expand()
        value = self._lower(substitute(body, {r.index: solution}, True), inner)
        inside = isinstance(position, Index) and position.hi == length
        if not inside and (_can_fail(body) or not any(self._spans(f, r) for f in Mul.make_args(body))):
            ones = self.builder.map(S.One, [Index(r.index.name, length)])
            value = _masked(Indicator(self.builder.gather(ones.name, [position]), ">", 0) * value)
        for axis in reversed(inner.axes[len(scope.axes) :]):
            value = Sum(value, axis)
        return value

    def _spans(self, factor: Expr, r: Range) -> bool:
        """Whether this is an entry on an axis that is just `r`, so that gathering it gives 0 outside."""
        if not isinstance(factor, Entry) or r.index not in factor.indices:
            return False
        n, stored = factor.indices.index(r.index), self.stored[factor.name]
        length = self.builder.shapes[factor.name][stored.sampled + n]
        return (stored.starts[n], length) == (r.lo, (r.hi - r.lo + 1).expand())


def _nested(total: Sum, taken: set[str]) -> tuple[list[Range], list[Expr]]:
    """The ranges and factors of a sum together with those of the sums among its factors."""
    ranges, factors, pending = [], [], [total]
    while pending:
        factor = pending.pop()
        if isinstance(factor, Sum) and factor.has(Indicator):
            r = factor.range
            index = fresh(r.index, taken)
            taken = taken | {index.name}
            ranges.append(Range(index, r.lo, r.hi))
            pending += Mul.make_args(substitute(factor.body, {r.index: index}, True))
        else:
            factors.append(factor)
    return ranges, factors


def _extreme(bound: Expr, highest: bool) -> Expr:
    """The highest or lowest value that a bound takes as the positions in it run."""
    for axis in axes_of(bound):
        slope = bound.diff(axis)
        if free_indices(slope) or not (slope.is_positive or slope.is_negative):
            raise DefinitionError(f"a bound must be linear in the indices, and {bound} is not")
        bound = bound.xreplace({axis: axis.hi - 1 if bool(slope.is_positive) == highest else S.Zero})
    return bound


def _can_fail(expr: Expr) -> bool:
    """Whether finite arrays can make it infinite or NaN."""
    return any(
        isinstance(node, exp | log) or (isinstance(node, Pow) and not (node.exp.is_Integer and node.exp > 0))
        for node in nodes(expr)
        if entries(node)
    )


def _masked(product: Expr) -> Expr:
    """An indicator switches its co-factors off, so those that can be NaN are selected and not multiplied."""
    factors = Mul.make_args(product)
    masks = [f for f in factors if isinstance(f, Indicator)]
    risky = [f for f in factors if masks and f not in masks and _can_fail(f)]
    if not risky:
        return product
    return Mul(Cases(Mul(*masks), Mul(*risky), 1, 0), *(f for f in factors if f not in masks + risky))
