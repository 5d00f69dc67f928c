"""Names for the steps that a definition hides, such as the pre-activation in h = tanh(Wx + b)."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from sympy import Add, Basic, Expr, Mul, Pow, S, erf, exp, tanh

from symbp.explain.algebra import Algebra, cost, expression
from symbp.explain.proving import holds
from symbp.explain.scopes import bare
from symbp.network import Apply, Binder, Cases, Each, Entry, Indicator, Network, Quantity, Range, Sum
from symbp.network.expressions import entries, free_indices, multiply, nodes, rebuild, substitute
from symbp.printing.templates import default_template, symbols_in_use, template

MAX_ARGUMENT_COST = 3


def unused_name(network: Network, name: str) -> str:
    while name in network.quantities or name in network.functions or name in network.size_names:
        name += "_"
    return name


def handed_whole(call: Apply) -> list[tuple[tuple[Range, ...], Expr]]:
    """For each argument, the ranges over which it is passed whole, and its general entry."""
    found = []
    for argument in call.arguments:
        ranges = []
        while isinstance(argument, Each):
            ranges.append(argument.range)
            argument = argument.body
        found.append((tuple(ranges), argument))
    return found


def is_black_box(network: Network, expr: Basic | None) -> bool:
    """Whether `expr` calls an abstract function of whole arrays, or is the abstract loss."""
    if not isinstance(expr, Apply):
        return False
    return expr.name not in network.functions or any(isinstance(a, Each) for a in expr.arguments)


def with_a_loss(network: Network) -> Network:
    """A network with no loss is a layer: the loss is any function of its output, or of what it ends in."""
    graph = network.graph
    forward = [q.name for q in network.with_role("defined") if q.name not in graph.backward]
    ends = [
        name
        for name in forward
        if all(graph.reaches(r, name) or r in graph.backward for r in graph.readers[name])
    ]
    if network.loss_name is not None or not ends:
        return network
    result = network.copy()
    tex = r"\mathcal{L}" if "L" in symbols_in_use(network) else "L"
    outputs = [network.output_name] if network.output_name else ends
    result.loss(unused_name(network, "L"), of=[network[name] for name in outputs], tex=tex)
    return result


def staged(network: Network, loss: str) -> Network:
    """The same forward pass, with a name for each layer, mean, norm or softmax inside a larger definition.

    The kernel proves each shortened definition equal to the one that it replaces.
    """
    result = network.copy()
    calls = (q.body.atoms(Apply, exp, tanh) for q in network.quantities.values() if q.body is not None)
    several = sum(any(call.has(Sum) for call in found) for found in calls) > 1
    for name in network.graph.order:
        quantity = network.quantities[name]
        if quantity.body is not None and network.graph.reaches(name, loss):
            stage = _Stage(network, result, quantity, several)
            step, ranges = stepping_part(quantity)
            body = stage.split(step, ranges)
            if stage.parts:
                body = body if step is quantity.body else Cases(*quantity.body.args[:3], body)
                stage.network.put(replace(quantity, body=body))
                if holds(stage.network, quantity.entry, quantity.body, quantity.ranges):
                    result = stage.network
    return result


def stepping_part(quantity: Quantity) -> tuple[Expr, tuple[Range, ...]]:
    """The definition and the ranges of a quantity, less the starting value if it is a state."""
    body, ranges = quantity.body, quantity.ranges
    if isinstance(body, Cases) and ranges:
        first = ranges[0]
        if body.args[::2] == (Indicator(first.index, "=", first.lo), 1):
            return body.args[3], (Range(first.index, first.lo + 1, first.hi), *ranges[1:])
    return body, ranges


def _factors(expr: Expr) -> list[Expr]:
    return [part for arg in expr.args for part in _factors(arg)] if isinstance(expr, Mul) else [expr]


def _is_normaliser(factor: Expr, top: Expr) -> bool:
    """Whether `factor` is one over the sum of `top` along one of its indices."""
    total = factor.base if isinstance(factor, Pow) and factor.exp == -1 else None
    return isinstance(total, Sum) and any(
        str(substitute(top, {index: total.range.index})) == str(total.body) for index in free_indices(top)
    )


class _Stage:
    """The splitting of one definition."""

    def __init__(self, original: Network, network: Network, quantity: Quantity, several: bool) -> None:
        self.original, self.network, self.quantity, self.several = original, network, quantity, several
        self.body = stepping_part(quantity)[0]
        self.parts: dict[tuple[Expr, int], str] = {}

    def split(self, expr: Basic, ranges: tuple[Range, ...]) -> Expr:
        if isinstance(expr, Entry | Indicator | Cases) or not expr.args:
            return expr
        if is_black_box(self.network, expr):
            return Apply(expr.name, expr.slots, *(self._handed(a, ranges) for a in expr.arguments))
        if isinstance(expr, Binder):
            return expr.func(self.split(expr.body, (*ranges, expr.range)), *expr.args[1:])
        args = [self.split(arg, ranges) for arg in expr.args]
        args = [self._step(arg, expr, ranges) if self._is_step(arg, expr) else arg for arg in args]
        result = expr if args == list(expr.args) else rebuild(expr, args)
        return result if expr is self.body else self._with_shared_parts(result, ranges)

    def _is_step(self, part: Basic, whole: Expr) -> bool:
        """A matrix product that goes into something nonlinear, or a mean that is taken off each entry."""
        if isinstance(whole, Add):
            return part.has(Sum) and len(free_indices(part)) < len(free_indices(whole))
        if not part.has(Entry):
            return False
        if (
            isinstance(whole, Apply | exp | tanh | erf)
            and whole is not self.body
            and cost(part) > MAX_ARGUMENT_COST
        ):
            return True  # it would be written out again in the function's derivative
        gated = not isinstance(whole, Mul) or sum(arg.has(Entry) for arg in whole.args) > 1
        return gated and self._is_layer(part)

    def _step(self, part: Expr, whole: Expr, ranges: tuple[Range, ...]) -> Expr:
        if not isinstance(whole, Add):
            return self._named(part, ranges)
        sign = S.NegativeOne if Mul.make_args(part)[0].is_negative else S.One
        return multiply(sign, self._named(sign * part, ranges, "mu"))

    def _with_shared_parts(self, expr: Expr, ranges: tuple[Range, ...]) -> Expr:
        """A norm or a softmax comes back in its own derivative, so it gets a name."""
        if isinstance(expr, Pow) and expr.exp in (S.Half, -S.Half) and expr.base.has(Sum):
            norm = self._named(Pow(expr.base, S.Half, evaluate=False), ranges, "r")
            return norm if expr.exp > 0 else Pow(norm, -1, evaluate=False)
        factors = _factors(expr)
        for top, bottom in product(factors, repeat=2):
            if isinstance(top, exp) and _is_normaliser(bottom, top):
                rest = [factor for factor in factors if factor is not top and factor is not bottom]
                return multiply(*rest, self._named(multiply(top, bottom), ranges, "p"))
        return expr

    def _is_layer(self, expr: Basic) -> bool:
        """Whether `expr` is linear in a sum of products of different quantities."""
        if isinstance(expr, Sum):
            body = expr.body
            return self._is_layer(body) or sum(isinstance(f, Entry) for f in Mul.make_args(body)) > 1
        return isinstance(expr, Add | Mul) and any(map(self._is_layer, expr.args))

    def _handed(self, argument: Expr, ranges: tuple[Range, ...]) -> Expr:
        """What goes into an abstract loss gets its own name, unless the loss alone reads it."""
        if isinstance(argument, Each):
            return Each(self._handed(argument.body, (*ranges, argument.range)), *argument.args[1:])
        if not argument.has(Entry) or (isinstance(argument, Entry) and self._read_only_here(argument)):
            return argument
        usual = f"{argument.name}_out" if isinstance(argument, Entry) else None
        return self._named(self.split(argument, ranges), ranges, usual)

    def _read_only_here(self, entry: Entry) -> bool:
        graph, quantities = self.original.graph, self.original.quantities
        others = [r for r in graph.readers[entry.name] if graph.reaches(r, self.quantity.name)]
        others = [r for r in others if r != self.quantity.name]
        axes = quantities[entry.name].ranges
        if (
            others and axes and entry.indices[0] == axes[0].hi
        ):  # nothing in a recurrence follows its last step
            return all(
                graph.same_recurrence(r, entry.name)
                and all(
                    e.indices[0] != quantities[r].ranges[0].index
                    for e in entries(quantities[r].body)
                    if e.name == entry.name
                )
                for r in others
            )
        return not others or quantities[entry.name].role in ("target", "constant")

    def _named(self, expr: Expr, ranges: tuple[Range, ...], usual: str | None = None) -> Entry:
        """The entry that stands for `expr`. A softmax has its logits twice, at different indices."""
        needed, own = {index.name for index in free_indices(expr)}, list[Range]()
        for r in reversed(ranges):
            if r.index.name in needed:
                needed = needed - {r.index.name} | {index.name for index in free_indices(r.lo, r.hi)}
                own.insert(0, r)
        places = {r.index: bare(f"@{n}") for n, r in enumerate(own)}
        key = expression(Algebra(self.network).terms(substitute(expr, places), ())), len(own)
        if key not in self.parts:
            labels = self._labels(expr, own)
            name, tex = self._name(len(own), labels, usual)
            self.network = self.network.copy()
            self.network.put(Quantity(name, tuple(own), "defined", expr, tex, labels))
            self.parts[key] = name
        return Entry(self.parts[key], *(r.index for r in own))

    def _labels(self, expr: Expr, ranges: list[Range]) -> int:
        """How many of the axes number layers or time."""
        used = [i for e in entries(expr) for i in e.indices[: self.network.quantities[e.name].labels]]
        return sum(r.index.name in {index.name for index in free_indices(*used)} for r in ranges)

    def _name(self, axes: int, labels: int, usual: str | None) -> tuple[str, str]:
        """A free letter. Several layers share one, each with its own mark: z¹ for h1."""
        names = [
            *self._letters(self.network, "zausv"),
            *(f"u{n}" for n in range(1, len(self.network.quantities))),
        ]
        mark = re.search(r"\d+$|^[A-Za-z](?![A-Za-z])", self.quantity.name)
        letters = self._letters(self.original, [usual] if usual else "zausv")[:1]
        if mark and self.several and not labels and "_" not in (usual or ""):
            names[:0] = [f"{letter}_{mark[0]}" for letter in letters]
        elif usual:
            names[:0] = letters
        written = {template(q) for q in self.network.quantities.values()}
        name = next(n for n in [*names, "u0"] if default_template(n, axes, labels) not in written)
        return unused_name(self.network, name), default_template(name, axes, labels)

    def _letters(self, network: Network, options: Iterable[str]) -> list[str]:
        used = symbols_in_use(network) | {r.index.name for q in network.quantities.values() for r in q.ranges}
        used |= {n.range.index.name for n in nodes(self.quantity.body) if isinstance(n, Binder)}
        return [letter for letter in options if default_template(letter) not in used]
