"""SymPy's `diff` on one definition at a time, joined by the chain rule. Names are kept.

SymPy only ever sees scalar formulas in plain symbols: entries, sums and named functions are lifted out
first, because its rules for `Sum` and `Indexed` capture indices.
"""

from collections.abc import Callable
from functools import lru_cache

from sympy import Basic, Expr, S, Symbol

from symbp.errors import DefinitionError
from symbp.network import (
    Apply,
    Binder,
    Cases,
    Derivative,
    Direct,
    Each,
    Entry,
    Index,
    Indicator,
    Network,
    Partial,
    Product,
    Range,
    Size,
    Sum,
)
from symbp.network.expressions import (
    Node,
    add,
    free_indices,
    fresh,
    multiply,
    over,
    rebuild,
    substitute,
)


def direct(network: Network, expr: Expr, variable: Entry) -> Expr:
    """The derivative of `expr` as written: every other entry in it stands still."""
    return _Differential(network, variable, lambda entry: _same(entry, variable)).of(expr)


def forward(network: Network, expr: Expr, variable: Entry) -> Expr:
    """∂expr/∂variable by one step of the chain rule at the top: in the `Partial`s of what `expr` reads."""

    def tangent(entry: Entry) -> Expr:
        if not network.graph.reaches(variable.name, entry.name):
            return S.Zero
        alone = entry.name == variable.name and entry.name not in network.graph.recurrent
        return _same(entry, variable) if alone else Partial(entry, variable)

    differential = _Differential(network, variable, tangent)
    if not isinstance(expr, Entry):
        return differential.of(expr)
    quantity = network.quantities[expr.name]
    if quantity.body is None or variable.name not in network.graph.ancestors(expr.name):
        return _same(expr, variable)
    # In a recurrence the entry may be the freed one itself, or a later step.
    through, itself = differential.of(quantity.at(expr, quantity.body)), _same(expr, variable)
    return through if itself is S.Zero else Cases(itself, 1, 1, through)


def backward(network: Network, loss: Entry, variable: Entry) -> Expr:
    """∂loss/∂variable by one step of the chain rule at the bottom: a sum over all that reads `variable`."""
    terms = [_same(loss, variable)]
    for name in network.graph.readers[variable.name]:
        if network.graph.reaches(name, loss.name):
            ranges, reader = _general_entry(network, name, [loss, variable])
            upstream = _same(loss, reader) if name == loss.name else Partial(loss, reader)
            terms.append(over(Sum, multiply(upstream, edge(network, reader, variable)), ranges))
    return add(*terms)


def along_chain(_: Network, later: Entry, earlier: Entry) -> Expr:
    """∂h[s]/∂h[t] as the product of the steps between, where each step sees only the one before it."""
    (s,), (t,) = later.indices, earlier.indices
    r = fresh(Index("r", t + 1, s), {index.name for index in free_indices(s, t)})
    return multiply(
        Indicator(t, "<=", s), Product(Partial(Entry(later.name, r), Entry(later.name, r - 1)), r)
    )


def edge(network: Network, expr: Expr, variable: Entry) -> Expr:
    """The value of `Direct(expr, variable)`."""
    if isinstance(expr, Entry):
        quantity = network.quantities[expr.name]
        if quantity.body is not None and (
            expr.name != variable.name or expr.name in network.graph.reads[expr.name]
        ):
            expr = quantity.at(expr, quantity.body)
    return direct(network, expr, variable)


def open_call(network: Network, call: Apply) -> Expr | None:
    """A defined function, or its derivative, written out; None for an abstract one and for `relu`."""
    function = network.functions.get(call.name)
    if function is None or function.body is None:
        return None
    if len(call.arguments) != len(function.parameters):
        raise DefinitionError(f"{call.name} takes {len(function.parameters)} arguments, unlike {call}")
    body = function.body
    for slot in call.slots:
        body = _Differential(network, function.parameters[slot[0]], lambda _: S.Zero).of(body)
    return substitute(body, dict(zip(function.parameters, call.arguments, strict=True)))


def boundaries(network: Network, call: Apply) -> list[Expr]:
    """What is zero where a function of one argument, defined by cases, changes from one to the next."""
    function = network.functions[call.name]
    if not isinstance(function.body, Cases) or len(function.parameters) != 1:
        return []
    tests = [c for c, _ in function.body.branches if isinstance(c, Indicator) and c.has(*function.parameters)]
    gaps = [add(c.args[0], -c.args[2]) for c in tests if c.relation not in ("=", "!=")]
    return [substitute(gap, {function.parameters[0]: call.arguments[0]}) for gap in gaps]


def _same(entry: Entry, variable: Entry) -> Expr:
    if entry.name != variable.name:
        return S.Zero
    pairs = zip(entry.indices, variable.indices, strict=True)
    return multiply(*(Indicator(a, "=", b) for a, b in pairs if a != b))


def _general_entry(network: Network, name: str, avoid: list[Entry]) -> tuple[list[Range], Entry]:
    """The ranges and the general entry of a quantity, at indices that `avoid` does not use."""
    taken = {index.name for index in free_indices(*avoid)}
    renamed: dict[Symbol, Index] = {}
    ranges = []
    for r in network.quantities[name].ranges:
        lo, hi = substitute(r.lo, renamed, True), substitute(r.hi, renamed, True)
        renamed[r.index] = index = fresh(r.index, taken)
        taken.add(index.name)
        ranges.append(Range(index, lo, hi))
    return ranges, Entry(name, *renamed.values())


@lru_cache(maxsize=4096)
def _slope(formula: Expr, symbol: Symbol) -> Expr:
    """The one call of SymPy's `diff`. Layers of the same form share their formula, and so this cache."""
    return formula.diff(symbol)


class _Differential:
    """How an expression moves with `variable`, given how each of its entries does (`tangent`)."""

    def __init__(self, network: Network, variable: Entry | Symbol, tangent: Callable[[Entry], Expr]) -> None:
        self.network, self.variable, self.tangent = network, variable, tangent
        self.taken = {index.name for index in free_indices(variable)}

    def of(self, expr: Expr) -> Expr:
        if isinstance(expr, Node | Symbol):
            return self._of_leaf(expr)
        leaves: dict[Expr, Symbol] = {}
        formula = _lift(expr, leaves)
        restore = {symbol: leaf for leaf, symbol in leaves.items()}
        moves = ((symbol, self._of_leaf(leaf)) for leaf, symbol in leaves.items())
        return add(
            *(multiply(substitute(_slope(formula, s), restore), d) for s, d in moves if d is not S.Zero)
        )

    def _of_leaf(self, leaf: Expr) -> Expr:
        if isinstance(leaf, Entry):
            return self.tangent(leaf)
        if isinstance(leaf, Sum | Product):
            return self._of_binder(self._apart(leaf))
        if isinstance(leaf, Apply):
            return self._of_call(leaf)
        if isinstance(leaf, Cases):
            branches = [(condition, self.of(value)) for condition, value in leaf.branches]
            return (
                S.Zero if all(d is S.Zero for _, d in branches) else Cases(*(x for b in branches for x in b))
            )
        if isinstance(leaf, Derivative):
            return self._of_derivative(leaf)
        return S.One if leaf == self.variable else S.Zero

    def _apart(self, binder: Binder, also: frozenset[str] = frozenset()) -> Binder:
        """The binder, its index renamed if the variable has a free index of that name."""
        r = binder.range
        if r.index.name not in self.taken | also:
            return binder
        index = fresh(r.index, self.taken | also | {i.name for i in free_indices(binder.body)})
        renamed: Binder = type(binder)(substitute(binder.body, {r.index: index}), index, r.lo, r.hi)
        return renamed

    def _of_binder(self, binder: Binder) -> Expr:
        move = self.of(binder.body)
        if move is S.Zero:
            return move
        if isinstance(binder, Sum):
            return over(Sum, move, [binder.range])
        return multiply(binder, over(Sum, multiply(move, binder.body**-1), [binder.range]))

    def _of_call(self, call: Apply) -> Expr:
        function = self.network.functions.get(call.name)
        if function and function.body is not None and self.network.graph.uses(function.body):
            return self.of(open_call(self.network, call))  # it reads the network, not only its arguments
        terms = []
        for position, argument in enumerate(call.arguments):
            ranges: list[Range] = []
            while isinstance(argument, Each):
                outer = frozenset(i.name for i in [*free_indices(call), *(r.index for r in ranges)])
                argument = self._apart(argument, outer)
                ranges.append(argument.range)
                argument = argument.body
            if (move := self.of(argument)) is not S.Zero:
                slot = (position, *(r.index for r in ranges))
                slope = Apply(call.name, [*call.slots, slot], *call.arguments)
                terms.append(over(Sum, multiply(slope, move), ranges))
        return add(*terms)

    def _of_derivative(self, inner: Derivative) -> Expr:
        """A second derivative: the inner one is written out first, one step at a time."""
        graph = self.network.graph
        involved = graph.sources(inner)
        if self.variable.name not in involved:
            return S.Zero
        if involved & graph.recurrent or inner.variable.name in graph.ancestors(self.variable.name):
            raise DefinitionError(f"there is no rule for the derivative of {inner} by {self.variable}")
        step = edge if isinstance(inner, Direct) else forward
        return self.of(step(self.network, inner.expression, inner.variable))


def _lift(expr: Basic, leaves: dict[Expr, Symbol]) -> Expr:
    """`expr` with a plain symbol for each leaf, which `leaves` records."""
    if isinstance(expr, Node | Symbol | Size):
        return leaves.setdefault(expr, Symbol(f"#{len(leaves)}"))
    return rebuild(expr, [_lift(arg, leaves) for arg in expr.args], evaluate=True) if expr.args else expr
