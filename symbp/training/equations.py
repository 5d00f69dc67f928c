"""The equations that a plan is made from: the forward definitions and the proved backward formulas."""

from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul

from symbp.errors import DefinitionError
from symbp.explain import BackwardPass, backward_pass
from symbp.network import Assumption, Cases, Each, Entry, Network, Quantity, Range, Sum
from symbp.network.expressions import entries, nodes
from symbp.training.plan import SCALE
from symbp.training.stability import Stabiliser

EPSILON = 1e-5  # for a constant of one of these names that is given no value
EPSILON_NAMES = ("epsilon", "varepsilon", "eps", "ε", "ϵ")


@dataclass(frozen=True)
class Equation:
    """`name[ranges] = body`. Neighbours with the same `loop` are one recurrence over their first index."""

    name: str
    ranges: tuple[Range, ...]
    body: Expr
    loop: int | None = None


@dataclass(frozen=True)
class Equations:
    """`given` has no equations: data, parameters, constants, and what an abstract loss hands down (as
    targets, whose bodies say what they mean).

    Each of `gradients` is named after its variable. `loss` is None if it is abstract.
    `origin` has the equations as they were before any rewrite.
    """

    given: tuple[Quantity, ...]
    forward: tuple[Equation, ...]
    backward: tuple[Equation, ...]
    gradients: tuple[Equation, ...]
    output: str | None
    loss: str | None
    assumptions: tuple[Assumption, ...]
    origin: BackwardPass


def proved_equations(network: Network) -> Equations:
    """Raises `UnprovedError` rather than return a formula that the kernel has not proved."""
    if reserved := [name for name in (*network.quantities, *network.size_names) if name.startswith("#")]:
        raise DefinitionError(f"a name that starts with # is kept for a plan's own arrays: {reserved[0]}")
    passed = backward_pass(network)
    network, graph = passed.network, passed.network.graph
    assert network.loss_name is not None
    formulas = [*passed.terms, *passed.gradients.values()]
    loss = None if passed.incoming else network.loss_name
    output = network.output_name or _natural_output(network, network.loss_name)
    read = {entry.name for f in formulas for entry in entries(f.right)} - graph.backward
    read |= {*filter(None, [loss, output]), *passed.gradients}
    read |= {
        term.variable.name for q in passed.incoming for term in nodes(q.body) if hasattr(term, "variable")
    }
    used = read.union(*map(graph.ancestors, read))
    quantities = [network.quantities[name] for name in graph.order if name in used]

    stable = Stabiliser(network)
    forward = [
        Equation(q.name, q.ranges, stable.definition(q.name, q.body, q.ranges), _recurrence(network, q.name))
        for q in quantities
        if q.body is not None
    ]
    backward = [
        Equation(
            f.left.name, f.ranges, stable.term(f.left.name, f.right, f.ranges, f.loop is not None), f.loop
        )
        for f in passed.terms
    ]
    gradients = [
        Equation(n, f.ranges, stable.formula(f.right, f.ranges)) for n, f in passed.gradients.items()
    ]
    for equation in (*forward, *backward, *gradients):
        if equation.body.has(Each):
            raise DefinitionError(f"{equation.name} needs a function of a whole array that has no formula")
    given = [q for q in network.quantities.values() if q.body is None and q.name in used and q.role != "size"]
    given += [replace(q, role="target") for q in passed.incoming]
    assumed = dict.fromkeys([*(a for f in formulas for a in f.proof.assumptions), *stable.assumptions])
    return Equations(
        tuple(given), tuple(forward), tuple(backward), tuple(gradients), output, loss, tuple(assumed), passed
    )


def _recurrence(network: Network, name: str) -> int | None:
    """The rank of the first member of the recurrence that `name` belongs to, if it does."""
    graph = network.graph
    return min((graph.rank[n] for n in graph.recurrent if graph.same_recurrence(n, name)), default=None)


def _natural_output(network: Network, loss: str) -> str | None:
    """Where no output is named: the last quantity before the loss that reads an input and no target."""
    graph, quantities = network.graph, network.quantities
    for name in sorted(graph.ancestors(loss), key=graph.rank.__getitem__, reverse=True):
        roles = {quantities[source].role for source in graph.ancestors(name)}
        if "input" in roles and "target" not in roles:
            return name
    return None


def with_scale(equations: Equations) -> Equations:
    """Gradients multiplied by `SCALE`. They are linear in the error terms, so the first of those take it."""
    terms = {equation.name for equation in equations.backward}
    while True:
        for equation in equations.backward:
            # A shared factor such as 1/σ is no error term: it gives itself away by a product or a power.
            if equation.name in terms and _scaled(equation.body, terms) is None:
                terms -= {equation.name, *(entry.name for entry in entries(equation.body))}
                break
        else:
            if not (stuck := [e for e in equations.gradients if _scaled(e.body, terms) is None]):
                break
            terms -= {entry.name for entry in entries(stuck[0].body)}
    # A term that reads a scaled one must be scaled itself.
    if any(e.name not in terms and _reads(e.body, terms) for e in equations.backward):
        terms = set()
    backward = (replace(e, body=_scaled(e.body, terms)) if e.name in terms else e for e in equations.backward)
    gradients = (replace(e, body=_scaled(e.body, terms)) for e in equations.gradients)
    return replace(equations, backward=tuple(backward), gradients=tuple(gradients))


def _reads(expr: Expr, names: set[str]) -> bool:
    return any(entry.name in names for entry in entries(expr))


def _scaled(expr: Expr, terms: set[str]) -> Expr | None:
    """SCALE · expr, given that `terms` carry the scale already; None if `expr` is not linear in them."""
    if not _reads(expr, terms):
        return Entry(SCALE) * expr
    if isinstance(expr, Entry):
        return expr
    if isinstance(expr, Mul):
        linear = [n for n, arg in enumerate(expr.args) if _reads(arg, terms)]
    elif isinstance(expr, Add | Cases | Sum):
        count = len(expr.args)
        linear = list({Add: range(count), Cases: range(1, count, 2), Sum: range(1)}[type(expr)])
    else:
        return None
    parts = [_scaled(arg, terms) if n in linear else arg for n, arg in enumerate(expr.args)]
    elsewhere = any(_reads(arg, terms) for n, arg in enumerate(expr.args) if n not in linear)
    if elsewhere or any(part is None for part in parts) or (isinstance(expr, Mul) and len(linear) > 1):
        return None
    return expr.func(*parts)
