"""A network: its quantities, functions, assumptions and claims, and the calls that state them."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, get_args

from sympy import Expr, Lambda, Symbol, Tuple

from symbp.errors import DefinitionError
from symbp.network.arrays import Array, array, as_array, broadcast
from symbp.network.expressions import (
    Apply,
    Cases,
    Each,
    Entry,
    Index,
    Indicator,
    Partial,
    Range,
    Size,
    as_condition,
    entries,
    over,
    substitute,
)
from symbp.network.functions import Function, known_functions
from symbp.network.graph import Graph
from symbp.network.model import Assumption, Claim, Property, Quantity, Role
from symbp.network.validation import check, check_condition, check_floats, translate


class Network:
    """A forward pass in indexed equations, with symbolic sizes.

    >>> net = Network("neuron")
    >>> i = Index("i", net.sizes("n"))
    >>> x, w = net.input("x", i), net.parameter("w", i)
    >>> E = net.loss("E", (w @ x - net.target("y")) ** 2)
    >>> print(net.quantities["E"].body)
    (-y + Sum(w[i]*x[i], i = 1..n))**2
    """

    def __init__(self, name: str, description: str = "") -> None:
        self.name, self.description = name, description
        self.quantities: dict[str, Quantity] = {}
        self.functions: dict[str, Function] = dict(known_functions())
        self.assumptions: list[Assumption] = []
        self.claims: list[Claim] = []
        self.size_names: list[str] = []
        self.loss_name: str | None = None
        self.output_name: str | None = None
        self._graph: Graph | None = None

    def __repr__(self) -> str:
        return f"<Network {self.name}: {', '.join(self.quantities)}>"

    def _repr_markdown_(self) -> str:
        from symbp.render.derivation import forward_markdown

        return forward_markdown(self)

    # What the engine reads.

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            self._graph = Graph(self.quantities, self.functions)
        return self._graph

    def with_role(self, role: Role) -> list[Quantity]:
        return [quantity for quantity in self.quantities.values() if quantity.role == role]

    def __getitem__(self, name: str) -> Any:
        """The quantity of that name, ready to use in an expression."""
        if name not in self.quantities:
            raise DefinitionError(f"{self.name} has no {name}; it has {', '.join(self.quantities)}")
        return array(self.quantities[name].ranges, self.quantities[name].entry)

    def copy(self) -> Network:
        """A network that can be extended without changing this one."""
        twin = copy(self)
        for field, value in vars(self).items():
            if isinstance(value, dict | list):
                setattr(twin, field, copy(value))
        twin._graph = None
        return twin

    def put(self, item: Quantity | Function) -> None:
        """Add or replace a quantity or a function, unchecked and in any order; `graph` reports cycles."""
        if isinstance(item, Quantity):
            self.quantities[item.name] = item
        else:
            self.functions[item.name] = item
        self._graph = None

    # What users write.

    def sizes(self, names: str) -> Any:
        """Symbolic sizes: `d, q = net.sizes("d q")`. One name gives one size."""
        if not isinstance(names, str) or not names.strip(", "):
            raise DefinitionError(f'sizes are named in one string, such as "n m", not {names!r}')
        found = []
        for name in names.replace(",", " ").split():
            self._reserve(name)
            self.size_names.append(name)
            found.append(Size(name))
        return found[0] if len(found) == 1 else tuple(found)

    def widths(self, name: str, layer: Index, tex: str | None = None) -> Any:
        """A size for each layer: `n = net.widths("n", l)`, then `Index("j", n[l])`."""
        return self._declare(name, [layer], "size", None, tex, 1)

    def input(self, name: str, *indices: Index, tex: str | None = None, labels: int = 0) -> Any:
        return self._declare(name, indices, "input", None, tex, labels)

    def target(self, name: str, *indices: Index, tex: str | None = None, labels: int = 0) -> Any:
        return self._declare(name, indices, "target", None, tex, labels)

    def parameter(self, name: str, *indices: Index, tex: str | None = None, labels: int = 0) -> Any:
        return self._declare(name, indices, "parameter", None, tex, labels)

    def constant(self, name: str, *indices: Index, tex: str | None = None, labels: int = 0) -> Any:
        """A fixed number or array that is not data, such as ε or a learning rate."""
        return self._declare(name, indices, "constant", None, tex, labels)

    def function(self, name: str, body: Callable[..., Any] | None = None, tex: str | None = None) -> Function:
        """`net.function("f", lambda x: 1 / (1 + exp(-x)))`. With no body, f is any smooth function."""
        self._reserve(name)
        function = Function(name, tex=tex)
        if body is not None:
            try:
                names = ["x"] if isinstance(body, Function | type) else _required_parameters(body)
                # Substitution goes by name, so a parameter must not be called like a size.
                parameters = tuple(Symbol(n + "'" * (n in self.size_names)) for n in names)
                formula = translate(body(*parameters))
            except TypeError as error:
                raise DefinitionError(
                    f"the function {name} must map SymPy expressions to one, as lambda x: x * sigmoid(x) "
                    f"does; NumPy, math, max and if cannot ({error})"
                ) from error
            self._check(f"the function {name}", substitute(formula, dict.fromkeys(parameters, 1)), [])
            function = Function(name, parameters, formula, tex)
        self.put(function)
        return function

    def define(self, name: str, *indices_and_body: Any, tex: str | None = None, labels: int = 0) -> Any:
        """`net.define("b", h, f(alpha[h] - gamma[h]))`, or in matrix form `net.define("z", W @ x + b)`."""
        if not indices_and_body:
            raise DefinitionError(f"the definition of {name} has no right side")
        *indices, value = indices_and_body
        body = as_array(value)
        if body.ranges:
            labels = labels or len(indices)
        indices += [Index(r.index.name, r.lo, r.hi) for r in body.ranges]
        return self._declare(name, indices, "defined", translate(body.entry), tex, labels)

    def output(self, name: str, *indices_and_body: Any, tex: str | None = None, labels: int = 0) -> Any:
        """Like `define`, for the quantity that a trainer predicts."""
        result = self.define(name, *indices_and_body, tex=tex, labels=labels)
        self.output_name = name
        return result

    def loss(self, name: str, body: Any = None, *, of: Iterable[Any] = (), tex: str | None = None) -> Any:
        """The loss, by its formula; or with `of=[y]`, any smooth function of those quantities."""
        if self.loss_name is not None:
            raise DefinitionError(f"{self.name} already has the loss {self.loss_name}")
        arrays = [as_array(x) for x in ([of] if isinstance(of, Array | Expr) else of)]
        if body is not None and arrays:
            raise DefinitionError(f"the loss {name} has a formula, so it takes no of=")
        if body is None:
            if not arrays:
                raise DefinitionError(f"the loss {name} needs a formula, or of=[...] for an abstract loss")
            body = Apply(name, (), *(over(Each, x.entry, x.ranges) for x in arrays))
        if isinstance(body, Array):
            raise DefinitionError(f"the loss {name} must be one number, not {body}")
        result = self.define(name, body, tex=tex)
        self.loss_name = name
        return result

    def state(self, name: str, step: Index, *indices: Index, tex: str | None = None) -> Any:
        """A quantity to be defined by `recur`, which earlier equations may already use at `step - 1`."""
        from_start = Index(step.name, step.lo - 1, step.hi)
        return self._declare(name, [from_start, *indices], "input", None, tex, 1)

    def recur(self, entry: Any, body: Any, start: Any) -> None:
        """`net.recur(h[t], tanh(a[t]), start=h0)`: a state's value at each step, and before the first."""
        _, (target, value, first) = broadcast(entry, body, start)
        if not isinstance(target, Entry) or not all(isinstance(i, Index) for i in target.indices):
            raise DefinitionError(f"recur defines a state at plain indices, such as h[t], not {target}")
        state = self.quantities[target.name]
        if state.body is not None or not state.labels:
            raise DefinitionError(f"{state.name} is not a state that still lacks its definition")
        own = {i: r.index for i, r in zip(target.indices, state.ranges, strict=True)}
        step = state.ranges[0]
        value, first = (substitute(translate(part), own) for part in (value, first))
        self._check(str(target), value, [Range(step.index, step.lo + 1, step.hi), *state.ranges[1:]])
        self._check(str(target), first, state.ranges, axes=False)
        trial = self.copy()
        trial.put(
            replace(state, role="defined", body=Cases(Indicator(step.index, "=", step.lo), first, 1, value))
        )
        trial.graph  # noqa: B018 (raises for a cycle, before this network changes)
        self.put(trial.quantities[state.name])

    def update(self, parameter: Any) -> Any:
        """Gradient descent's step Δp = −η ∂loss/∂p, as the quantity "Δp"."""
        quantity = self._quantity(parameter)
        if self.loss_name is None:
            raise DefinitionError(f"the update of {quantity.name} needs a loss")
        if f"Δ{quantity.name}" not in self.quantities:
            eta = self["eta"] if "eta" in self.quantities else self.constant("eta")
            body = -eta * Partial(Entry(self.loss_name), quantity.entry)
            tex = quantity.tex and rf"\Delta {quantity.tex}"
            self.put(replace(quantity, name=f"Δ{quantity.name}", role="defined", body=body, tex=tex))
        step = self.quantities[f"Δ{quantity.name}"]
        given = as_array(parameter)
        return array(given.ranges, Entry(step.name, *given.entry.indices))

    def assume(self, quantity: Any, property: str, axis: int = -1) -> None:
        """State that a quantity is "positive", "binary", "symmetric" or "one-hot", or "sums to one"."""
        target = self._quantity(quantity)
        allowed = (*get_args(Property), "one-hot")
        if property not in allowed:
            raise DefinitionError(f"an assumption is one of {', '.join(allowed)}, not {property!r}")
        if target.body is not None:
            raise DefinitionError(f"{target.name} has a definition, so nothing can be assumed of it")
        if len(target.ranges) < {"symmetric": 2, "one-hot": 1, "sums to one": 1}.get(property, 0):
            raise DefinitionError(f"{target.entry} has too few indices for {property!r}")
        if not _is_whole(as_array(quantity), target):
            raise DefinitionError(f"an assumption is about all of {target.name}, not a part or a transpose")
        if target.ranges and axis not in range(-len(target.ranges), len(target.ranges)):
            raise DefinitionError(f"{target.entry} has no axis {axis}")
        if property == "symmetric" and len({(r.lo, r.hi) for r in target.ranges[-2:]}) > 1:
            raise DefinitionError(f"{self[target.name]} is not square, so it cannot be symmetric")
        properties: Any = ("binary", "sums to one") if property == "one-hot" else (property,)
        self.assumptions += [Assumption(target.name, p, axis) for p in properties]

    def claim(self, left: Any, right: Any, where: Any = ()) -> Claim:
        """State `left = right`, for `verify` to judge. `where` holds conditions, such as `Ne(i, j)`."""
        shapes = [as_array(side).shape for side in (left, right)]
        if shapes[0] != shapes[1] and all(shapes):
            raise DefinitionError(f"the shapes of {left} and {right} do not agree")
        axes, sides = broadcast(left, right)
        tests = where if isinstance(where, list | tuple) else [where]
        check_floats(Tuple(*sides))
        conditions = tuple(translate(as_condition(test)) for test in tests)
        for condition in conditions:
            check_condition(condition)
        claim = Claim(translate(sides[0]), translate(sides[1]), tuple(axes), conditions)
        for expr in (claim.left, claim.right, *conditions):
            self._check(f"the claim {claim}", expr, claim.all_ranges(), axes=False)
        self.claims.append(claim)
        return claim

    def _quantity(self, value: Any) -> Quantity:
        entry = as_array(value).entry
        if not isinstance(entry, Entry) or entry.name not in self.quantities:
            raise DefinitionError(f"{entry} is not a quantity of this network")
        return self.quantities[entry.name]

    def _reserve(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise DefinitionError(f"a name is a string that is not empty, not {name!r}")
        if name in self.quantities or name in self.size_names or name in self.functions:
            raise DefinitionError(f"the name {name} is used twice")

    def _check(self, what: str, expr: Expr, ranges: Sequence[Range], axes: bool = True) -> None:
        try:
            check(expr, ranges, self, axes)
        except DefinitionError as error:
            raise DefinitionError(f"in {what}: {error}") from None

    def _declare(
        self, name: str, indices: Sequence[Index], role: Role, body: Expr | None, tex: str | None, labels: int
    ) -> Any:
        if not all(isinstance(i, Index) for i in indices) or len({i.name for i in indices}) < len(indices):
            raise DefinitionError(
                f"the indices of {name} must be different Index objects, not {list(indices)}"
            )
        self._reserve(name)
        quantity = Quantity(name, tuple(index.range for index in indices), role, body, tex, labels)
        for n, r in enumerate(quantity.ranges):
            self._check(f"the range {r} of {name}", Tuple(r.lo, r.hi), quantity.ranges[:n])
            if any(end.is_number and not end.is_Integer for end in (r.lo, r.hi)):
                raise DefinitionError(f"the range {r} of {name} must have whole numbers as its ends")
        if body is not None:
            if any(entry.name == name for entry in entries(body)):
                raise DefinitionError(f"{quantity.entry} is defined through itself: a cycle")
            self._check(f"{quantity.entry} = {body}", body, quantity.ranges)
        self.put(quantity)
        return self[name]


def _is_whole(given: Array, quantity: Quantity) -> bool:
    """Whether `given` is the quantity itself, or its entry at different indices that run over all of it."""
    entry = given.entry
    if not all(isinstance(i, Index) for i in entry.indices) or len(set(entry.indices)) < len(entry.indices):
        return False
    ends = [[quantity.at(entry, end, True) for end in (r.lo, r.hi)] for r in quantity.ranges]
    in_order = not given.ranges or [r.index.name for r in given.ranges] == [i.name for i in entry.indices]
    return in_order and ends == [[i.lo, i.hi] for i in entry.indices]


def _required_parameters(body: Callable[..., Any]) -> list[str]:
    if isinstance(body, Lambda):
        return [str(variable) for variable in body.variables]
    return [p.name for p in inspect.signature(body).parameters.values() if p.default is p.empty]
