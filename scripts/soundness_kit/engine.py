"""Cases in symbp's terms, and the three ways to ask it: the kernel alone, `decide`, and `check` on notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import sympy
from sympy import Add, Expr, Mul, Pow, Rational, S

import symbp
from soundness_kit.notes import as_notes
from soundness_kit.oracle import Cell
from soundness_kit.trees import Case, Span, Tree, Variable
from symbp import kernel, verdicts
from symbp import network as nw
from symbp.counterexamples import Counterexample

BUDGET = 3000  # for the kernel alone; its own budget would go on the few false claims that never end
_BINDERS = {"sum": nw.Sum, "product": nw.Product, "whole": nw.Each}
Scope = Mapping[str, nw.Index]


@dataclass(frozen=True)
class Answer:
    """A verdict, and for a refutation as much of its point as is known."""

    verdict: str
    sizes: Mapping[str, int] = field(default_factory=dict)
    indices: Mapping[str, int] = field(default_factory=dict)
    values: Mapping[Cell, Fraction] = field(default_factory=dict)


def lowered(node: Tree, scope: Scope) -> Expr:
    """The tree exactly as it is written: SymPy is not allowed to simplify it."""
    if node.op in _BINDERS:
        (r,), inner = _ranges([Span(node.label, *node.args[:2])], scope)
        whole = _BINDERS[node.op](lowered(node.args[2], inner), r.index, r.lo, r.hi)
        return nw.Apply("L", (), whole) if node.op == "whole" else whole
    parts = [lowered(argument, scope) for argument in node.args]
    match node.op:
        case "index":
            return scope[node.label]
        case "size":
            return nw.Size(node.label)
        case "number":
            return Rational(node.label)
        case "entry":
            return nw.Entry(node.label, *(_tidy(part) for part in parts))
        case "indicator":
            return nw.Indicator(parts[0], node.label, parts[1])
        case "cases":
            return nw.Cases(parts[0], parts[1], 1, parts[2])
        case "partial" | "direct":
            return (nw.Partial if node.op == "partial" else nw.Direct)(*parts)
        case "call" if node.label in ("exp", "log", "tanh", "sin", "cos", "erf"):
            return getattr(sympy, node.label)(*parts, evaluate=False)
        case "call" | "prime":
            return _call(node, parts)
    return _arithmetic(node, *parts)


def _call(node: Tree, parts: list[Expr]) -> Expr:
    if node.op == "prime" and node.label == "erf":  # symbp has no name for this slope
        return 2 * sympy.exp(-Pow(parts[0], 2, evaluate=False), evaluate=False) / sympy.sqrt(S.Pi)
    return nw.Apply(node.label, [(0,)] * (node.op == "prime"), *parts)


def _arithmetic(node: Tree, x: Expr, y: Expr | None = None) -> Expr:
    match node.op:
        case "add":
            return Add(x, y, evaluate=False)
        case "subtract":
            return Add(x, Mul(-1, y, evaluate=False), evaluate=False)
        case "multiply":
            return Mul(x, y, evaluate=False)
        case "divide":
            return Mul(x, Pow(y, -1, evaluate=False), evaluate=False)
        case "negate":
            return Mul(-1, x, evaluate=False)
    return Pow(x, y if node.op == "raise" else Rational(node.label), evaluate=False)


def _tidy(index: Expr) -> Expr:
    """Index arithmetic as SymPy has it when a person types it."""
    return index.func(*map(_tidy, index.args)) if index.is_Add or index.is_Mul else index


def _ranges(spans: Sequence[Span], scope: Scope) -> tuple[tuple[nw.Range, ...], Scope]:
    ranges = []
    for over in spans:
        index = nw.Index(over.name, _tidy(lowered(over.lo, scope)), _tidy(lowered(over.hi, scope)))
        ranges.append(index.range)
        scope = {**scope, over.name: index}
    return tuple(ranges), scope


def network_of(variables: Mapping[str, Variable], loss: str | None) -> nw.Network:
    network = nw.Network("generated")
    for name, variable in variables.items():
        ranges, scope = _ranges(variable.axes, {})
        body = variable.body and lowered(variable.body, scope)
        network.put(nw.Quantity(name, ranges, "input" if body is None else "defined", body))
        network.assumptions += [nw.Assumption(name, fact) for fact in variable.facts]
    network.loss_name = loss
    return network


def claim_of(case: Case) -> nw.Claim:
    ranges, scope = _ranges(case.indices, {})
    left, right, *conditions = (lowered(part, scope) for part in (case.left, case.right, *case.conditions))
    return nw.Claim(left, right, ranges, tuple(conditions))


class Engine:
    """symbp as it is. `faults` has versions that are broken on purpose."""

    def __init__(self) -> None:
        self._networks: dict[tuple[tuple[str, Variable], ...], nw.Network] = {}

    def problem(self, case: Case) -> tuple[nw.Network, nw.Claim]:
        if len(self._networks) > 500:
            self._networks.clear()
        if (network := self._networks.get(key := tuple(case.variables.items()))) is None:
            network = self._networks[key] = network_of(case.variables, case.loss)
        return network, claim_of(case)

    def kernel(self, case: Case) -> Answer:
        try:
            kernel.prove(*self.problem(case), budget=BUDGET)
        except kernel.Stuck as stuck:
            return Answer("exhausted" if "budget" in str(stuck) else "undecided")
        return Answer("proved")

    def decide(self, case: Case) -> Answer:
        found = verdicts.decide(*self.problem(case))
        if not isinstance(found, Counterexample):
            return Answer("proved" if isinstance(found, kernel.Proof) else "undecided")
        values = {(x.name, tuple(map(int, x.indices))): value for x, value in found.values.items()}
        return Answer("refuted", found.sizes, found.indices, values)

    def notes(self, case: Case) -> Answer:
        text = as_notes(case)
        last = text.rstrip("\n").count("\n") + 1
        steps = [step for step in symbp.check(text, network="none").steps if step.place.line == last]
        return Answer(steps[0].verdict if len(steps) == 1 else "unread")
