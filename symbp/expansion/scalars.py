"""A network at concrete sizes as plain SymPy: a symbol for each entry, and no sums, indices or names."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations
from typing import Any

import sympy
from sympy import Add, Basic, Expr, Integer, Mul, S, Symbol

from symbp.errors import LimitError
from symbp.network import (
    Apply,
    Binder,
    Cases,
    Claim,
    Derivative,
    Direct,
    Each,
    Entry,
    Index,
    Indicator,
    Network,
    Range,
    Size,
    Sum,
)

MAX_STEPS = 2_000_000  # nodes visited while writing out
MAX_WORK = 5_000_000  # the nodes of a differentiated expression, times the number of equations

Indices = Mapping[str, int]
Cell = tuple[str, tuple[int, ...]]  # a quantity's name, and a position in it


class Outside(Exception):
    """An entry outside its quantity's ranges, or cases of which none holds."""


class Step(sympy.Function):
    """1 for a positive argument and 0 for any other. It is flat away from its corner."""

    @classmethod
    def eval(cls, x: Expr) -> Expr | None:
        return Integer(bool(x > 0)) if x.is_number and x.is_comparable else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return S.Zero


@cache
def unknown_function(name: str, by: tuple[int, ...] = ()) -> Any:
    """Any smooth function, differentiated `by` some of its arguments, in whatever order."""

    def fdiff(self: Expr, argindex: int = 1) -> Expr:
        return unknown_function(name, tuple(sorted((*by, argindex - 1))))(*self.args)

    return type(sympy.Function)(f"{name!r}{list(by)}", (sympy.Function,), {"fdiff": fdiff})


_RELATIONS: dict[str, Callable[[Expr], Expr]] = {
    "=": lambda gap: 1 - Step(gap) - Step(-gap),
    "!=": lambda gap: Step(gap) + Step(-gap),
    ">": Step,
    "<": lambda gap: Step(-gap),
    ">=": lambda gap: 1 - Step(-gap),
    "<=": lambda gap: 1 - Step(gap),
}


@dataclass(frozen=True)
class _Scope:
    """`freed` entries stay symbols in spite of their definitions; with `still`, all do."""

    indices: Indices = field(default_factory=dict)
    arguments: Mapping[Symbol, Expr] = field(default_factory=dict)
    freed: frozenset[Cell] = frozenset()
    still: bool = False


class Scalars:
    def __init__(self, network: Network, sizes: Mapping[str, int]) -> None:
        self.network, self.sizes = network, sizes
        self.equations, self._steps = 1, 0
        self._cells: dict[Symbol, Cell] = {}
        self._values: dict[tuple[Cell, frozenset[Cell]], Expr] = {}
        self._slopes: dict[tuple[Expr, Symbol], Expr] = {}
        self._lengths: dict[Basic, int] = {}

    def instances(self, claim: Claim) -> Iterator[Indices]:
        """Each value of the claim's indices."""
        return self._grid(claim.all_ranges(), {})

    def sides(self, claim: Claim, indices: Indices) -> tuple[Expr, Expr]:
        """Both sides, each times the claim's conditions."""
        scope = _Scope(indices)
        holds = Mul(*(self.write(condition, scope) for condition in claim.conditions))
        if holds is S.Zero:
            raise Outside
        return holds * self.write(claim.left, scope), holds * self.write(claim.right, scope)

    def assumed_zeros(self) -> list[Expr]:
        """Polynomials that the network's assumptions make zero."""
        zeros = []
        binary = {a.name for a in self.network.assumptions if a.property == "binary"}
        for a in self.network.assumptions:
            grid = self._grid(self.network.quantities[a.name].ranges, {})
            x = {tuple(at.values()): self._symbol((a.name, tuple(at.values()))) for at in grid}
            if a.property == "binary":
                zeros += [s**2 - s for s in x.values()]
            elif a.property == "symmetric":
                zeros += [s - x.get((*at[:-2], at[-1], at[-2]), s) for at, s in x.items() if at[-1] < at[-2]]
            elif a.property == "sums to one":
                for row in _rows(x, a.axis):
                    zeros.append(Add(*row) - 1)
                    zeros += [s * t for s, t in combinations(row, 2) if a.name in binary]
        return zeros

    def write(self, expr: Basic, scope: _Scope) -> Expr:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise LimitError(
                f"writing out takes more than {MAX_STEPS:,} steps, the limit; choose smaller sizes"
            )
        if isinstance(expr, Index):
            return Integer(scope.indices[expr.name])
        if isinstance(expr, Size):
            return Integer(self.sizes[expr.name])
        if isinstance(expr, Entry):
            return self._value(self._cell(expr, scope), scope)
        if isinstance(expr, Binder):
            terms = [self.write(expr.body, inner) for inner in self._each(expr.range, scope)]
            return Add(*terms) if isinstance(expr, Sum) else Mul(*terms)
        if isinstance(expr, Indicator):
            return _RELATIONS[expr.relation](operator.sub(*(self.write(x, scope) for x in expr.args[::2])))
        if isinstance(expr, Cases):
            return self._cases(expr.branches, scope)
        if isinstance(expr, Apply):
            return self._call(expr, scope)
        if isinstance(expr, Derivative):
            return self._derivative(expr, scope)
        if not expr.args:
            return scope.arguments.get(expr, expr)
        return expr.func(*(self.write(arg, scope) for arg in expr.args))

    def _whole(self, expr: Expr, scope: _Scope) -> int:
        if not (value := self.write(expr, scope)).is_Integer:
            raise Outside
        return int(value)

    def _span(self, r: Range, scope: _Scope) -> range:
        return range(self._whole(r.lo, scope), self._whole(r.hi, scope) + 1)

    def _each(self, r: Range, scope: _Scope) -> Iterator[_Scope]:
        return (replace(scope, indices={**scope.indices, r.index.name: n}) for n in self._span(r, scope))

    def _grid(self, ranges: Sequence[Range], outer: Indices) -> Iterator[Indices]:
        if not ranges:
            yield outer
            return
        try:
            scopes = self._each(ranges[0], _Scope(outer))
        except Outside:
            return
        for scope in scopes:
            yield from self._grid(ranges[1:], scope.indices)

    def _own_scope(self, cell: Cell, scope: _Scope) -> _Scope:
        """The scope of the definition of `cell`."""
        names = (r.index.name for r in self.network.quantities[cell[0]].ranges)
        return replace(scope, indices=dict(zip(names, cell[1], strict=True)), arguments={})

    def _cell(self, entry: Entry, scope: _Scope) -> Cell:
        return entry.name, tuple(self._whole(index, scope) for index in entry.indices)

    def _symbol(self, cell: Cell) -> Symbol:
        own = self._own_scope(cell, _Scope())
        ranges = self.network.quantities[cell[0]].ranges
        if not all(n in self._span(r, own) for n, r in zip(cell[1], ranges, strict=True)):
            raise Outside
        self._cells[symbol := Symbol(f"{cell[0]}{list(cell[1])}")] = cell
        return symbol

    def _value(self, cell: Cell, scope: _Scope) -> Expr:
        quantity = self.network.quantities[cell[0]]
        if scope.still and quantity.role != "size":
            return self._symbol(cell)
        if (cell, scope.freed) not in self._values:
            value = self._symbol(cell)
            if quantity.role == "size":
                value = Integer(self.sizes[quantity.name])
            elif quantity.body is not None and cell not in scope.freed:
                value = self.write(quantity.body, self._own_scope(cell, scope))
            self._values[cell, scope.freed] = value
        return self._values[cell, scope.freed]

    def _cases(self, branches: Sequence[tuple[Expr, Expr]], scope: _Scope) -> Expr:
        if not branches:
            raise Outside
        holds = self.write(branches[0][0], scope)
        if holds is S.Zero:
            return self._cases(branches[1:], scope)
        value = self.write(branches[0][1], scope)
        return value if holds is S.One else holds * value + (1 - holds) * self._cases(branches[1:], scope)

    def _components(self, argument: Expr, scope: _Scope, at: tuple[int, ...]) -> dict[tuple[int, ...], Expr]:
        """An argument's scalars, by the slot that names each."""
        if not isinstance(argument, Each):
            return {at: self.write(argument, scope)}
        name = argument.range.index.name
        inner = self._each(argument.range, scope)
        parts = (self._components(argument.body, s, (*at, s.indices[name])) for s in inner)
        return {slot: value for part in parts for slot, value in part.items()}

    def _call(self, call: Apply, scope: _Scope) -> Expr:
        values: dict[tuple[int, ...], Expr] = {}
        for position, argument in enumerate(call.arguments):
            values |= self._components(argument, scope, (position,))
        slots = [tuple(self._whole(part, scope) for part in slot) for slot in call.slots]
        if not all(slot in values for slot in slots):
            raise Outside
        points = {slot: sympy.Dummy() for slot in values} if slots else values
        result = self._function(call.name, list(points.values()), scope)
        for slot in slots:
            result = result.diff(points[slot])
        return result.xreplace({points[slot]: values[slot] for slot in values}) if slots else result

    def _function(self, name: str, arguments: list[Expr], scope: _Scope) -> Expr:
        function = self.network.functions.get(name)
        if function is not None and function.body is not None:
            bound = dict(zip(function.parameters, arguments, strict=True))
            return self.write(function.body, replace(scope, arguments=bound))
        return arguments[0] * Step(*arguments) if name == "relu" else unknown_function(name)(*arguments)

    def _derivative(self, derivative: Derivative, scope: _Scope) -> Expr:
        top, cell = derivative.expression, self._cell(derivative.variable, scope)
        symbol = self._symbol(cell)
        if not isinstance(derivative, Direct):
            slope = self._diff(
                self.write(top, replace(scope, freed=scope.freed | {cell}, still=False)), symbol
            )
            value = self._value(cell, replace(scope, still=False))
            return slope if value == symbol else slope.xreplace({symbol: value})
        inner = replace(scope, still=True)
        if isinstance(top, Entry) and (body := self.network.quantities[top.name].body) is not None:
            own = self._cell(top, scope)
            if self._symbol(own) != symbol:
                top, inner = body, self._own_scope(own, inner)
        slope = self._diff(self.write(top, inner), symbol)
        return slope.xreplace(
            {s: self._value(self._cells[s], scope) for s in slope.free_symbols if s in self._cells}
        )

    def _diff(self, expr: Expr, symbol: Symbol) -> Expr:
        if (expr, symbol) not in self._slopes:
            if (length := self._length(expr)) * self.equations > MAX_WORK:
                raise LimitError(
                    f"{length:,} nodes would be differentiated for each of {self.equations:,} equations, "
                    f"and the limit is {MAX_WORK:,} in all; choose smaller sizes"
                )
            self._slopes[expr, symbol] = expr.diff(symbol)
        return self._slopes[expr, symbol]

    def _length(self, expr: Basic) -> int:
        """The nodes of `expr` as a tree, which is how SymPy walks it."""
        if expr not in self._lengths:
            self._lengths[expr] = 1 + sum(map(self._length, expr.args))
        return self._lengths[expr]


def _rows(symbols: Mapping[tuple[int, ...], Symbol], axis: int) -> list[list[Symbol]]:
    rows: dict[tuple[int, ...], list[Symbol]] = {}
    for at, symbol in symbols.items():
        others = tuple(n for position, n in enumerate(at) if position != axis % len(at))
        rows.setdefault(others, []).append(symbol)
    return list(rows.values())
