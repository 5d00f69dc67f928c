"""Parts of a right side that are derived, where no small edit supplies them."""

from dataclasses import replace

from sympy import Add, Basic, Expr, Mul

from symbp.explain.closed import closed_form
from symbp.explain.repair.trees import divisors, flattened, power, replaced, scaled, weight
from symbp.network import Apply, Claim, Entry, Index, Indicator, Network, Partial, Range
from symbp.network.expressions import add, entries, multiply, nodes, rebuild
from symbp.printing.tex import TexPrinter


def short_form(network: Network, claim: Claim, expr: Expr) -> Expr:
    """`expr` written out, where the claim's conditions hold."""
    form = closed_form(network, expr, [_narrowed(r, claim) for r in claim.all_ranges()])
    return form if form == expr else _in_reading_order(TexPrinter(network), form)


def _in_reading_order(printer: TexPrinter, expr: Basic) -> Expr:
    """A repair is printed as it stands, so what SymPy has sorted is first put as a person would have it."""
    if isinstance(expr, Entry) or not expr.has(Entry, Apply):
        return expr
    order = {Add: printer.ordered_terms, Mul: printer.ordered_factors}.get(type(expr))
    return rebuild(expr, [_in_reading_order(printer, arg) for arg in (order(expr) if order else expr.args)])


def _narrowed(r: Range, claim: Claim) -> Range:
    """Under t < T, the last step needs no case of its own."""
    lo, hi = r.lo, r.hi
    for condition in (c for written in claim.conditions for c in Mul.make_args(written)):
        if not isinstance(condition, Indicator):
            continue
        index, _, bound = condition.args
        if isinstance(index, Index) and index.name == r.index.name and not bound.has(Index):
            lo = {">": bound + 1, ">=": bound}.get(condition.relation, lo)
            hi = {"<": bound - 1, "<=": bound}.get(condition.relation, hi)
    return Range(r.index, lo, hi)


def named(network: Network, expr: Expr) -> Expr:
    """`expr` with the network's error terms in place of the derivatives that they name."""
    for name in sorted(network.graph.backward):
        quantity = network.quantities[name]
        number, body = flattened(quantity.body).as_coeff_Mul()
        if not isinstance(body, Partial) or body.variable.indices != quantity.entry.indices:
            continue
        for node in [n for n in nodes(expr) if isinstance(n, Partial) and n.expression == body.expression]:
            if node.variable.name == body.variable.name:
                expr = replaced(expr, node, scaled(Entry(name, *node.variable.indices), 1 / number))
    return expr


def _short_term(network: Network, claim: Claim, term: Expr) -> Expr:
    """A derivative by a later step of a recurrence stays as it is: written out, it would never end."""
    graph, copy = network.graph, network.copy()
    kept = {
        n.variable.name: n
        for n in nodes(term)
        if isinstance(n, Partial) and n.variable.name in graph.recurrent
    }
    if term.has(claim.left) or not kept:
        return short_form(network, claim, term)
    for name, node in kept.items():
        copy.put(replace(network.quantities[name], name=f"∂{name}", role="input", body=None))
        term = replaced(term, node, Entry(f"∂{name}", *node.variable.indices))
    term = short_form(copy, claim, term)
    for entry in entries(term):
        if entry.name not in network.quantities:
            name = entry.name.removeprefix("∂")
            term = replaced(term, entry, Partial(kept[name].expression, Entry(name, *entry.indices)))
    return term


def with_term(network: Network, claim: Claim, term: Expr) -> Expr:
    """The right side plus `term`, inside its bracket if that is shorter."""
    factors = Mul.make_args(claim.right)
    options = [plain := add(*Add.make_args(claim.right), _short_term(network, claim, term))]
    brackets = [f for f in factors if isinstance(f, Add)]
    # The last factor may be a bracket of one term, as x₃ is in δ (x₃ + w x₂).
    for bracket in dict.fromkeys([*brackets[-1:], factors[-1]]) if len(factors) > 1 else ():
        share = multiply(term, *(power(f, -1) for f in factors if f is not bracket))
        inside = add(*Add.make_args(bracket), _short_term(network, claim, share))
        options.append(multiply(*(inside if f is bracket else f for f in factors)))
    return min((option for option in options if divisors(option) <= divisors(plain)), key=weight)
