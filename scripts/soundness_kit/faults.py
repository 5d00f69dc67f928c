"""Engines with a planted fault, to show that the search would notice one."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from soundness_kit.engine import Answer, Engine
from soundness_kit.trees import Case, Tree, free, put, tree


def _root_of_square(node: Tree) -> Tree:
    inner = node.args[0] if node.op == "power" and node.label == Fraction(1, 2) else node
    return inner.args[0] if inner is not node and (inner.op, inner.label) == ("power", 2) else node


def _rounding(node: Tree) -> Tree:
    return tree(node.label.limit_denominator(10**12)) if node.op == "number" else node


def _count_without_floor(node: Tree) -> Tree:
    constant = node.op == "sum" and node.label not in free(node.args[2])
    return (node.args[1] - node.args[0] + 1) * node.args[2] if constant else node


def _delta_without_range(node: Tree) -> Tree:
    if node.op == "sum" and node.args[2].op == "multiply":
        delta, rest = node.args[2].args
        if delta.label == "=" and delta.args[0] == Tree("index", node.label):
            return put(rest, {node.label: delta.args[1]})
    return node


def _capture(node: Tree) -> Tree:
    if node.op == "multiply" and node.args[1].op == "sum":
        return node.args[1].with_argument(2, node.args[0] * node.args[1].args[2])
    return node


def _loose_comparison(node: Tree) -> Tree:
    return replace(node, label=node.label[0]) if node.label in ("<=", ">=") else node


RULES: dict[str, Callable[[Tree], Tree]] = {
    "root-of-square": _root_of_square,
    "rounding": _rounding,
    "empty-sum": _count_without_floor,
    "delta-range": _delta_without_range,
    "capture": _capture,
    "ties": _loose_comparison,
}
FAULTS = (*RULES, "forgotten-assumption")


class Faulty(Engine):
    """Its kernel has one false rule; or its search for counterexamples ignores what is assumed."""

    def __init__(self, fault: str) -> None:
        super().__init__()
        self.rule = RULES.get(fault)

    def kernel(self, case: Case) -> Answer:
        return super().kernel(replace(case, left=self._apply(case.left), right=self._apply(case.right)))

    def decide(self, case: Case) -> Answer:
        if self.rule is None:
            case = replace(case, variables={name: replace(v, facts=()) for name, v in case.variables.items()})
        return Answer(super().decide(case).verdict)

    def _apply(self, node: Tree) -> Tree:
        return self.rule(replace(node, args=tuple(map(self._apply, node.args)))) if self.rule else node
