"""A teacher's derivation of the backward pass, as data. Each `=` in it has been proved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from sympy import Expr, S, Symbol

from symbp.explain.algebra import rewritten
from symbp.explain.chains import Chain, required, those_proved
from symbp.explain.formulas import BackwardPass
from symbp.explain.staging import is_black_box, unused_name
from symbp.explain.steps import Step, Teacher
from symbp.explain.sweep import is_error_term
from symbp.explain.wording import cases_of, written
from symbp.network import Apply, Function, Network, Partial, Quantity
from symbp.network.expressions import entries, multiply, nodes, substitute
from symbp.printing.templates import symbols_in_use, template


@dataclass(frozen=True)
class Derivation:
    network: Network
    incoming: tuple[Quantity, ...]
    results: tuple[Chain, ...]  # the backward pass, in the order in which it runs
    updates: dict[str, tuple[Chain, ...]]  # by parameter
    slopes: tuple[Chain, ...] = ()  # the derivatives of the activations
    hidden: tuple[Step, ...] = ()  # from the loss backwards
    gradients: tuple[Step, ...] = ()


def derive(backward: BackwardPass, brief: bool = False, matrix: bool = False) -> Derivation:
    """With `brief`, only the results, and only the updates that the network itself states."""
    teacher, order = Teacher(backward, matrix), _last_first(backward)
    extended = backward.network.copy()
    parameters = [name for name in order if extended.quantities[name].role == "parameter"]
    steps = {
        n: _update(extended, n) for n in parameters if not brief or f"Δ{n}" in backward.network.quantities
    }
    updates = {name: _update_chains(teacher, extended, name, step) for name, step in steps.items()}
    derivation = Derivation(extended, backward.incoming, results_of(teacher), updates)
    if brief:
        return derivation
    hidden = [
        n for n in backward.derivatives if n not in backward.gradients and not teacher.is_handed_down(n)
    ]
    return replace(
        derivation,
        slopes=those_proved(backward.network, list(_slopes(teacher))),
        hidden=tuple(map(teacher.step, hidden)),
        gradients=tuple(map(teacher.step, order)),
    )


def results_of(teacher: Teacher) -> tuple[Chain, ...]:
    """A backward pass's formulas as they are shown, one for each case."""
    backward, chains = teacher.backward, []
    for formula in [*backward.terms, *(backward.gradients[name] for name in _last_first(backward))]:
        for case in cases_of(teacher.shown(formula.right, formula.ranges), formula.ranges):
            chain = Chain((case.at(formula.left), case.value), case.ranges, case.conditions)
            whole = case.value is formula.right
            chains.append(
                replace(chain, proofs=(formula.proof,)) if whole else required(backward.network, chain)
            )
    return tuple(chains)


def _last_first(backward: BackwardPass) -> list[str]:
    """The parameters from the output back, each layer's weights before its bias; and then the inputs."""
    quantities, graph = backward.network.quantities, backward.network.graph
    places = {formula.left.name: n for n, formula in enumerate(backward.terms)}

    def place(name: str) -> tuple[int, ...]:
        if quantities[name].role != "parameter":
            return (1,)
        last_term = max((places.get(e.name, -1) for e in entries(backward.gradients[name].right)), default=-1)
        readers = [graph.rank[reader] for reader in graph.readers[name] if reader not in graph.backward]
        return 0, last_term, -len(quantities[name].ranges), -min(readers, default=0)

    return sorted(backward.gradients, key=place)


def _update(network: Network, name: str) -> Quantity:
    """The network's own Δp, or else gradient descent's, which is added to it."""
    assert network.loss_name is not None
    if f"Δ{name}" not in network.quantities:
        parameter = network.quantities[name]
        gradient = Partial(network.quantities[network.loss_name].entry, parameter.entry)
        body = multiply(S.NegativeOne, _learning_rate(network).entry, gradient)
        network.put(
            replace(
                parameter, name=f"Δ{name}", role="defined", body=body, tex=rf"\Delta {template(parameter)}"
            )
        )
    return network.quantities[f"Δ{name}"]


def _learning_rate(network: Network) -> Quantity:
    """η, or η₀ where η means something else."""
    for rate in network.with_role("constant"):
        if template(rate) in (r"\eta", r"\eta_{0}"):
            users = [q for q in network.with_role("defined") if rate.entry in entries(q.body)]
            if all(map(is_error_term, users)):
                return rate
    tex = r"\eta_{0}" if r"\eta" in symbols_in_use(network) else r"\eta"
    network.put(rate := Quantity(unused_name(network, "eta"), (), "constant", tex=tex))
    return rate


def _update_chains(teacher: Teacher, network: Network, name: str, step: Quantity) -> tuple[Chain, ...]:
    gradient = teacher.backward.gradients[name].right
    value = rewritten(step.body, lambda node: gradient if isinstance(node, Partial) else node)
    cases = cases_of(written(teacher.bare_algebra, value, step.ranges), step.ranges)
    chains = [Chain((c.at(step.entry), c.at(step.body), c.value), c.ranges, c.conditions) for c in cases]
    return those_proved(network, chains)


def _slopes(teacher: Teacher) -> Iterator[Chain]:
    network = teacher.network
    bodies = [
        q.body for q in network.with_role("defined") if network.graph.reaches(q.name, teacher.loss.name)
    ]
    for function in functions_in(network, bodies):
        if is_stated(function) and len(function.parameters) == 1:
            (u,) = spare_arguments(network, function)
            slope = teacher.slopes.opened(function.prime(u))
            if slope == function.prime(u):
                slope = substitute(teacher.slopes.of_function(function.name), {function.parameters[0]: u})
            yield Chain((function.prime(u), written(teacher.bare_algebra, slope, ())))


def functions_in(network: Network, exprs: Iterable[Expr]) -> list[Function]:
    """The named functions that these expressions call, each after those that it calls."""
    found: dict[str, Function] = {}
    for call in (node for expr in exprs for node in nodes(expr) if isinstance(node, Apply)):
        if call.name not in found and not is_black_box(network, call):
            function = network.functions[call.name]
            inner = functions_in(network, [function.body]) if is_stated(function) else []
            found |= {f.name: f for f in (*inner, function)}
    return list(found.values())


def is_stated(function: Function) -> bool:
    """Whether a reader is told the definition; max and abs need none."""
    return function.body is not None and function.name not in ("abs", "max", "min", "sign")


def spare_arguments(network: Network, function: Function) -> list[Symbol]:
    """Letters for a function's arguments that mean nothing else."""
    used = symbols_in_use(network) | {r.index.name for q in network.quantities.values() for r in q.ranges}
    names = [c for c in "uszvwat" if c not in used] + [f"xi{n}" for n in range(len(function.parameters))]
    return [Symbol(name) for name in names[: len(function.parameters)]]
