"""A network as plain JSON values. Reading builds nodes from a fixed table, and never parses or runs text."""

from dataclasses import astuple
from typing import Any, get_args

from sympy import Add, Basic, Mul, Pow, Rational, S, Symbol, Tuple
from sympy.core.symbol import Str

from symbp.errors import DefinitionError
from symbp.network import (
    Apply,
    Assumption,
    Cases,
    Claim,
    Direct,
    Each,
    Entry,
    Function,
    Index,
    Indicator,
    Network,
    Partial,
    Product,
    Quantity,
    Range,
    Size,
    Sum,
)
from symbp.network.functions import ELEMENTARY, known_functions
from symbp.network.model import Property, Role

_ARITHMETIC = {kind.__name__: kind for kind in (Add, Mul, Pow, *ELEMENTARY)}
_NODES = {k.__name__: k for k in (Apply, Cases, Direct, Each, Entry, Indicator, Partial, Product, Sum, Tuple)}
_CONSTANTS = {"Pi": S.Pi, "Exp1": S.Exp1}


def to_json(network: Network) -> dict[str, Any]:
    own = (f for name, f in network.functions.items() if f != known_functions().get(name))
    return {
        "name": network.name,
        "description": network.description,
        "sizes": list(network.size_names),
        "loss": network.loss_name,
        "output": network.output_name,
        "quantities": [
            [q.name, _ranges_out(q.ranges), q.role, _out(q.body), q.tex, q.labels]
            for q in network.quantities.values()
        ],
        "functions": [[f.name, [p.name for p in f.parameters], _out(f.body), f.tex] for f in own],
        "assumptions": [list(astuple(assumption)) for assumption in network.assumptions],
        "claims": [
            [_out(c.left), _out(c.right), _ranges_out(c.ranges), [_out(x) for x in c.conditions]]
            for c in network.claims
        ],
    }


def from_json(value: dict[str, Any]) -> Network:
    """Malformed input raises `ValueError`, `LookupError` or `TypeError`. Claims stay claims, to be proved."""
    network = Network(str(value["name"]), str(value["description"]))
    network.size_names = [str(name) for name in value["sizes"]]
    network.loss_name, network.output_name = value["loss"], value["output"]
    for name, ranges, role, body, tex, labels in value["quantities"]:
        network.put(Quantity(str(name), _ranges_in(ranges), _one_of(Role, role), _in(body), tex, int(labels)))
    for name, parameters, body, tex in value["functions"]:
        network.put(Function(str(name), tuple(map(Symbol, parameters)), _in(body), tex))
    for name, kind, axis in value["assumptions"]:
        network.assumptions.append(Assumption(str(name), _one_of(Property, kind), int(axis)))
    for left, right, ranges, conditions in value["claims"]:
        network.claims.append(Claim(_in(left), _in(right), _ranges_in(ranges), tuple(map(_in, conditions))))
    return network


def _one_of(choices: Any, value: Any) -> Any:
    if value not in get_args(choices):
        raise ValueError(f"{value!r} is not one of {', '.join(get_args(choices))}")
    return value


def _ranges_out(ranges: tuple[Range, ...]) -> list[Any]:
    return [[_out(r.index), _out(r.lo), _out(r.hi)] for r in ranges]


def _ranges_in(ranges: list[Any]) -> tuple[Range, ...]:
    return tuple(Range(*map(_in, parts)) for parts in ranges)


def _out(node: Basic | None) -> Any:
    """A whole number or a name as itself, and any other node as [kind, arguments...]."""
    if node is None:
        return None
    if isinstance(node, Str):
        return node.name
    if isinstance(node, Rational):
        return int(node) if node.q == 1 else ["Rational", node.p, node.q]
    if isinstance(node, Index):
        return ["Index", node.name, _out(node.lo), _out(node.hi)]
    if isinstance(node, Symbol):
        return ["Size" if isinstance(node, Size) else "Symbol", node.name]
    kind = type(node).__name__
    if kind not in _ARITHMETIC | _NODES | _CONSTANTS:
        raise DefinitionError(f"{node} cannot be saved, since symbp has no rule for {kind}")
    return [kind, *map(_out, node.args)]


def _in(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, str | int):
        return Str(value) if isinstance(value, str) else Rational(int(value))
    kind, *parts = value
    if kind == "Rational":
        return Rational(int(parts[0]), int(parts[1]))
    if kind == "Index":
        return Index(str(parts[0]), *map(_in, parts[1:]))
    if kind in ("Size", "Symbol"):
        return (Size if kind == "Size" else Symbol)(str(parts[0]))
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    args = list(map(_in, parts))
    return _ARITHMETIC[kind](*args, evaluate=False) if kind in _ARITHMETIC else _NODES[kind](*args)
