"""One small change to a claim, of a kind that people make. Most mutants are false, but not all."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from random import Random

from soundness_kit.algebra import FUNCTIONS, Scope, m, n, places, replaced
from soundness_kit.oracle import RELATIONS
from soundness_kit.trees import BINDERS, Case, Tree, call, free, sqrt, total, tree, walk


def _other_indices(index: Tree, scope: Scope) -> list[Tree]:
    return [over.index for over in scope.values() if over.index != index] * 2 + [
        index + 1,
        index - 1,
        tree(1),
    ]


def _of_test(random: Random, test: Tree, scope: Scope) -> Tree:
    if test.op != "indicator":
        return random.choice(test.args)
    if random.random() < 0.6:
        return replace(test, label=random.choice(list(RELATIONS)))
    return test.with_argument(1, random.choice(_other_indices(test.args[1], scope)))


def _of_entry(random: Random, case: Case, entry: Tree, scope: Scope) -> Iterator[Tree]:
    like = [name for name, variable in case.variables.items() if len(variable.axes) == len(entry.args)]
    yield replace(entry, label=random.choice(like))
    if len(entry.args) > 1:
        yield replace(entry, args=entry.args[::-1])
    for position, index in enumerate(entry.args):
        yield entry.with_argument(position, random.choice(_other_indices(index, scope)))


def _of_binder(random: Random, node: Tree, scope: Scope) -> Iterator[Tree]:
    lo, hi, body = node.args
    yield node.with_argument(0, lo + random.choice((1, -1)))
    yield node.with_argument(
        1, random.choice((hi - 1, hi + 1, n, m, *(over.index for over in scope.values())))
    )
    if free(body) <= set(scope):
        yield body
        yield from (replace(node, label=name) for name in scope)  # capture


def _changes(random: Random, case: Case, node: Tree, scope: Scope) -> Iterator[Tree]:
    """Changes that suit this kind of node."""
    if node.op == "entry":
        yield from _of_entry(random, case, node, scope)
    elif node.op in BINDERS:
        yield from _of_binder(random, node, scope)
    elif node.op in ("add", "subtract", "multiply", "divide"):
        yield from (*node.args, replace(node, op=random.choice(("add", "subtract", "multiply"))))
    elif node.op == "power":
        yield from (
            node.args[0],
            replace(node, label=random.choice((node.label + 1, -node.label)) or Fraction(2)),
        )
    elif node.op in ("call", "prime") and len(node.args) == 1:
        yield from (
            node.args[0],
            call(random.choice(FUNCTIONS), *node.args),
            node.with_argument(0, -node.args[0]),
        )
    elif node.op == "indicator":
        yield from (tree(1), _of_test(random, node, scope))
    elif node.op == "cases":
        yield from (*node.args[1:], node.with_argument(0, _of_test(random, node.args[0], scope)))
    elif node.op == "partial":
        yield node.with_argument(1, random.choice(list(_of_entry(random, case, node.args[1], scope))))
    elif node.op == "size":
        yield from (n, m, node - 1, tree(1))


def _anywhere(random: Random, node: Tree, scope: Scope) -> Tree:
    tiny = Fraction(1, 10 ** random.choice((9, 17, 30, 60)))
    options = [
        tree(0),
        -node,
        2 * node,
        node * (1 + tiny),
        node + tiny,
        sqrt(node**2),
        call("relu", node),
        node * n,
    ]
    return random.choice(options + [total(node, over.index, over.lo, over.hi) for over in scope.values()])


def _weakened(random: Random, case: Case) -> Case | None:
    """The claim with a looser condition, or without one of its conditions or assumptions."""
    named = {node.label for side in (case.left, case.right) for node in walk(side) if node.op == "entry"}
    assumed = [name for name, variable in case.variables.items() if variable.facts and name in named]
    if case.conditions and (not assumed or random.random() < 0.5):
        first, *rest = case.conditions
        looser = [replace(first, label=first.label[0] + "=")] if random.random() < 0.5 else []
        return replace(case, conditions=(*looser, *rest))
    if not assumed:
        return None
    variable = case.variables[name := random.choice(assumed)]
    fewer = replace(variable, facts=tuple(random.sample(variable.facts, len(variable.facts) - 1)))
    return replace(case, variables={**case.variables, name: fewer})


def mutant(random: Random, case: Case) -> Case:
    case = replace(case, true=False)
    if random.random() < (0.4 if case.conditions else 0.12) and (weaker := _weakened(random, case)):
        return weaker
    scope = {over.name: over for over in case.indices}
    path, node, inner = random.choice(list(places(case.right, scope)))
    options = list(_changes(random, case, node, inner)) if random.random() < 0.8 else []
    new = random.choice(options) if options else _anywhere(random, node, inner)
    return replace(case, right=replaced(case.right, path, new))
