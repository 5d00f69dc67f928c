"""Definitions with arguments: a function of numbers such as σ(x), or a quantity written as one,
such as J(θ).
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from symbp.notes.meaning.calls import ENTRYWISE
from symbp.notes.names.symbols import LOSS_LETTERS, SCALAR_LETTERS
from symbp.notes.names.terms import (
    Applied,
    Component,
    Ref,
    Transposed,
    bare,
    free_letters,
    letters,
    put_indices,
    refs,
    rewrite_refs,
)
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Symbol, map_children, walk

MAX_DEPTH = 12
MAX_NODES = 20_000
_WHOLE = (tree.BigOperator, tree.Norm, tree.Derivative, tree.Unread, tree.Dots, Transposed, Component)


def is_function(definition: Definition, definitions: Mapping[str, Definition], depth: int = 0) -> bool:
    """Whether it maps numbers to a number, and so applies to arrays entry by entry."""
    if not definition.parameters or definition.head.scripts or depth > MAX_DEPTH:
        return False
    if definition.head.style.letter in LOSS_LETTERS or any(p.style.bold for p in definition.parameters):
        return False
    for part in walk(definition.body):
        if isinstance(part, _WHOLE) or (
            isinstance(part, tree.Call) and part.name not in {*ENTRYWISE, "max", "min"}
        ):
            return False
        inner = definitions.get(part.function.name) if isinstance(part, Applied) else None
        if inner is not None and not is_function(inner, definitions, depth + 1):
            return False
    others = [ref for ref in refs(definition.body) if ref not in definition.parameters]
    return all(not ref.scripts and ref.name in {*SCALAR_LETTERS, "e", "pi"} for ref in others)


class Templates:
    """Writes out the calls of every definition that has arguments but is no function of numbers."""

    def __init__(self, definitions: Mapping[str, Definition]) -> None:
        self.definitions = definitions
        self.functions = {name for name, d in definitions.items() if is_function(d, definitions)}

    def expand(self, node: Node, depth: int = 0) -> Node:
        if isinstance(node, Ref):
            return (
                Applied(node, self.definitions[node.name].parameters, span=node.span)
                if node.name in self.functions
                else node
            )
        if not isinstance(node, Applied):
            return map_children(node, lambda child: self.expand(child, depth))
        node = replace(node, arguments=tuple(self.expand(argument, depth) for argument in node.arguments))
        definition = self.definitions.get(node.function.name)
        if definition is not None and definition.head.label is None:
            node = _on_sample(node)
        if definition is not None and _is_joint(definition, node):
            node = replace(node, arguments=definition.parameters)
        if definition is None or definition.name in self.functions:
            return node
        if node.primes and len(node.arguments) == 1 and isinstance(node.arguments[0], Ref):
            inner = self._call(replace(node, primes=0), definition, depth)
            return tree.Derivative(inner, node.arguments * node.primes, span=node.span)
        if node.primes:
            return _unread(
                node,
                f"a prime on {node.function.tex} names no variable",
                r"write \frac{\partial}{\partial x}",
            )
        return self._call(node, definition, depth)

    def _call(self, node: Applied, definition: Definition, depth: int) -> Node:
        arguments = [bare(argument) for argument in node.arguments]
        changed = {p: a for p, a in zip(definition.parameters, arguments, strict=False) if p != a}
        mentioned = {ref.name for ref in refs(definition.body)}
        own, given = definition.head.scripts, node.function.scripts
        if (
            len(arguments) == 1
            and isinstance(only := arguments[0], Ref)
            and len(only.indices) == len(own) > len(given)
        ):
            return replace(node.function, indices=only.indices, span=node.span)
        spelled = [a.name.lower() for a in arguments if isinstance(a, Ref) and not a.scripts]
        same = len(spelled) == len(arguments) and set(spelled) <= {name.lower() for name in mentioned}
        if (
            len(arguments) != len(definition.parameters)
            or not (mentioned & {p.name for p in changed} or letters(*definition.parameters))
            or (same and len(arguments) == 1)
        ):
            if all(isinstance(argument, Ref | tree.Dots) for argument in arguments):
                return replace(node.function, span=node.span)
            return _unread(
                node,
                f"{node.function.tex} is not defined as a function of these arguments",
                "write it as in its definition",
            )
        if set(free_letters(definition.body)) - set(letters(*own, *definition.parameters)):
            return _unread(node, f"the definition of {node.function.tex} has a free index", "sum over it")
        if depth > MAX_DEPTH or len(given) < len(own) or not all(isinstance(i, Symbol) for i in own):
            return _unread(
                node, f"this use of {node.function.tex} is not read", "write it as in its definition"
            )
        # The body's own sums must not capture an index of the arguments.
        apart = {f"#{n}": Symbol(letter) for n, letter in enumerate(letters(*arguments))}
        body = put_indices(definition.body, dict(zip(letters(*own), given, strict=False)) | apart)
        body = rewrite_refs(body, lambda ref: _argument(ref, changed))
        if len(given) > len(own):
            body = Component(body, given[len(own) :])
        expanded = self.expand(body, depth + 1)
        if sum(1 for _ in walk(expanded)) > MAX_NODES:
            return _unread(node, "its definitions nest too deeply", "name the intermediate results")
        return tree.Bracket(expanded, span=node.span)


def _is_joint(definition: Definition, call: Applied) -> bool:
    """Whether it is `P(h, v)` for a distribution `P(v, h) = e^{…}`, whose variables go by name."""
    parts = walk(definition.body)
    density = definition.head.style.letter == "P" and any(getattr(p, "name", "") == "exp" for p in parts)
    return density and Counter(call.arguments) == Counter(definition.parameters)


def _on_sample(call: Applied) -> Applied:
    """`h(x)^j` is h at sample j: the label is its argument's."""
    label, first = call.function.label, bare(call.arguments[0])
    if label is None or not isinstance(first, Ref) or first.label is not None:
        return call
    arguments = (replace(first, label=label), *call.arguments[1:])
    return replace(call, function=replace(call.function, label=None), arguments=arguments)


def _argument(ref: Ref, changed: Mapping[Ref, Node]) -> Node:
    """What stands for `ref`, which may be a parameter or one of its entries."""
    for parameter, argument in changed.items():
        if ref == parameter:
            return tree.Bracket(argument) if not isinstance(argument, Ref) else argument
        if ref.name == parameter.name and ref.label == parameter.label and not parameter.indices:
            if isinstance(argument, Ref):
                return replace(argument, indices=argument.indices + ref.indices)
            return Component(argument, ref.indices)
    return ref


def _unread(node: Node, reason: str, advice: str) -> tree.Unread:
    return tree.Unread(reason, advice, node.span, span=node.span)
