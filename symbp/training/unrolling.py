"""Layers whose widths differ cannot share an array, so at a given depth W[l] becomes W1, W2, ..."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import eq, ge, gt, le, lt, ne

from sympy import Add, Expr, Integer, Mul, S

from symbp.errors import DefinitionError
from symbp.network import Cases, Entry, Index, Indicator, Network, Product, Quantity, Range, Size, Sum
from symbp.network.expressions import entries, rebuild, substitute
from symbp.training.equations import Equation, Equations

RELATIONS = dict(zip(Indicator.RELATIONS, (eq, ne, lt, le, gt, ge), strict=True))


def depth_names(network: Network) -> list[str]:
    """The sizes that count layers of different widths."""
    bounds = [bound for q in network.with_role("size") for r in q.ranges for bound in (r.lo, r.hi)]
    return sorted({size.name for bound in bounds for size in bound.atoms(Size)})


def unrolled(network: Network, equations: Equations, depth: int) -> Equations:
    if not network.with_role("size"):
        return equations
    unroller = _Unroller(network, equations, depth)
    output = equations.output
    if output in unroller.families:
        layers = next(e.ranges[0] for e in equations.forward if e.name == output)
        output = unroller.name(output, unroller.layers(layers)[-1])
    assumptions = [
        replace(a, name=member.name, axis=a.axis - 1 if a.axis > 0 and member.name != a.name else a.axis)
        for a in equations.assumptions
        for member in unroller.members(network.quantities[a.name])
    ]
    return Equations(
        tuple(member for quantity in equations.given for member in unroller.members(quantity)),
        tuple(unroller.equations(equations.forward, reverse=False)),
        tuple(unroller.equations(equations.backward, reverse=True)),
        tuple(unroller.equations(equations.gradients, reverse=False)),
        output,
        equations.loss,
        tuple(assumptions),
        equations.origin,
    )


class _Unroller:
    def __init__(self, network: Network, equations: Equations, depth: int) -> None:
        self.widths = {quantity.name for quantity in network.with_role("size")}
        self.depths = {Size(name): Integer(depth) for name in depth_names(network)}
        self.taken = {*network.quantities, *network.size_names}
        everything: list[Quantity | Equation] = [*equations.given, *equations.forward, *equations.backward]
        self.families = {
            item.name
            for item in everything
            if item.ranges
            and (self._counts_layers(item.ranges[0]) or any(self._varies(r.hi) for r in item.ranges[1:]))
        }

    def _counts_layers(self, r: Range) -> bool:
        return bool(r.hi.has(*self.depths)) and not entries(r.hi)

    def _varies(self, bound: Expr) -> bool:
        return any(entry.name in self.widths and entry.has(Index) for entry in entries(bound))

    def name(self, family: str, layer: int) -> str:
        name = f"{family}{'_' * family[-1].isdigit()}{layer}"
        while name in self.taken:
            name += "_"
        return name

    def layers(self, r: Range) -> range:
        lo, hi = self.resolved(r.lo), self.resolved(r.hi)
        if not (lo.is_Integer and hi.is_Integer):
            raise DefinitionError(f"the layers {r} cannot be counted from the depth alone")
        return range(int(lo), int(hi) + 1)

    def members(self, quantity: Quantity) -> Iterator[Quantity]:
        stub = Equation(quantity.name, quantity.ranges, S.Zero)
        for member in self.equations([stub], reverse=False):
            yield replace(quantity, name=member.name, ranges=member.ranges)

    def equations(self, equations: Iterable[Equation], reverse: bool) -> Iterator[Equation]:
        for _, group in groupby(equations, key=lambda e: e.name if e.loop is None else e.loop):
            block = list(group)
            if block[0].name not in self.families:
                yield from (self._at(equation, {}) for equation in block)
                continue
            for layer in sorted({n for e in block for n in self.layers(e.ranges[0])}, reverse=reverse):
                for e in block:
                    if layer in self.layers(e.ranges[0]):
                        member = Equation(self.name(e.name, layer), e.ranges[1:], e.body)
                        yield self._at(member, {e.ranges[0].index: layer})

    def _at(self, equation: Equation, values: dict[Index, int]) -> Equation:
        def fixed(expr: Expr) -> Expr:
            return self.resolved(substitute(expr, values, True))

        ranges = tuple(Range(r.index, fixed(r.lo), fixed(r.hi)) for r in equation.ranges)
        return replace(equation, ranges=ranges, body=fixed(equation.body))

    def resolved(self, expr: Expr) -> Expr:
        """`expr` once its layers are numbers: members in place of families, and branches chosen."""
        if not expr.args:
            return self.depths.get(expr, expr)
        if isinstance(expr, Sum | Product) and self._counts_layers(expr.range):
            terms = (substitute(expr.body, {expr.range.index: n}, True) for n in self.layers(expr.range))
            return (Add if isinstance(expr, Sum) else Mul)(*map(self.resolved, terms))
        args = [self.resolved(arg) for arg in expr.args]
        if isinstance(expr, Entry) and expr.name in self.widths | self.families:
            if not args[1].is_Integer:
                raise DefinitionError(f"{expr} stands outside the equations and sums that run over layers")
            name = self.name(expr.name, int(args[1]))
            return Size(name) if expr.name in self.widths else Entry(name, *args[2:])
        if isinstance(expr, Indicator) and args[0].is_number and args[2].is_number:
            return Integer(bool(RELATIONS[expr.relation](args[0], args[2])))
        if isinstance(expr, Cases):
            live = [(c, value) for c, value in zip(args[::2], args[1::2], strict=True) if c != 0]
            return (
                S.Zero
                if not live
                else live[0][1]
                if live[0][0] == 1
                else Cases(*(x for b in live for x in b))
            )
        return rebuild(expr, args, evaluate=True)
