"""One model: its definitions, lowered in order into a `Network`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter

import sympy
from sympy import S

from symbp.errors import DefinitionError
from symbp.network import Assumption, Function, Index, Network
from symbp.notes.meaning import abbreviations, unknowns
from symbp.notes.meaning.axes import Axes, Known, placeholder
from symbp.notes.meaning.context import declare, layout_of, new_table, vocabulary
from symbp.notes.meaning.emission import Body, Emitter, close_axes
from symbp.notes.meaning.lowering import Lowering, Slot
from symbp.notes.meaning.readings import Doubt, Layout, Reading, each_reading
from symbp.notes.meaning.signatures import Table
from symbp.notes.meaning.templates import Templates
from symbp.notes.meaning.unknowns import Gap
from symbp.notes.meaning.values import Mismatch, Value, constant
from symbp.notes.names.symbols import LOSS_LETTERS
from symbp.notes.names.terms import (
    Faulty,
    NotUnderstood,
    Ref,
    bare,
    is_number,
    letters,
    names,
    stepped,
)
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Slip

_PROPERTIES = {
    "one-hot": ("binary", "sums to one"),
    "distribution": ("sums to one",),
    "binary": ("binary",),
    "positive": ("positive",),
    "symmetric": ("symmetric",),
}


class Model:
    """A scope with its meaning. A loss that the notes leave open is any function of `assumed`."""

    def __init__(self, scope: Scope, layout: Layout | None = None) -> None:
        self.scope = scope
        self.templates = Templates(scope.definitions)
        self.claims = [
            self.expand(side) for e in scope.equations if e not in scope.settled for side in (e.left, e.right)
        ]
        self.definitions = self._needed()
        self.layout = layout or layout_of(scope)
        self.table = new_table(scope, self.definitions, self.claims, Axes())
        self.words = vocabulary(scope, self.definitions, self.templates.functions)
        self.bodies: dict[str, Body] = {}
        self.gaps: dict[str, Gap] = {}
        self.doubts = {
            ref.name: Doubt(f"the step function {ref.tex} has no useful derivative", "use a smooth function")
            for ref in scope.said("function", "step", "sign")
            if ref.name not in scope.definitions
        }
        self.slips: list[Slip] = []
        self.assumed: list[Ref] = []
        self.summed = False  # whether the loss is a vector as written, and was taken for its sum
        self.backward = self._backward()
        self.dependent = self._dependent()
        declare(
            self.table,
            self.words,
            scope.declarations,
            self.claims + [d.body for d in self.definitions.values()],
        )
        order = self.order()
        # What no step and no loss needs comes last, so that it cannot tie together the axes of the rest.
        roots = [*(name for side in self.claims for name in names(side)), *self.backward]
        roots += [scope.loss.name] if scope.loss else []
        self.needed = (
            closure(roots, self.definitions)
            if scope.loss and scope.loss.name in self.definitions
            else set(order)
        )
        for name in order:
            if name in self.needed - self.backward:
                self._define(self.definitions[name])
        unknowns.define_in_words(self)
        unknowns.leave_terms_open(self)
        close_axes(self.table, self.words, scope, self.claims)
        for name in order:
            if name in self.backward or name not in self.needed:
                self._define(self.definitions[name])
        self.network = self._network()

    def expand(self, node: Node) -> Node:
        return self.templates.expand(node)

    def lowering(self, reading: Reading, sides: Iterable[Node]) -> Lowering:
        return Lowering(self.table, self.words, reading, list(sides), defining=True)

    def _needed(self) -> dict[str, Definition]:
        """The definitions with their calls written out; one with arguments only if it is used by its name."""
        found = {n: replace(d, body=self.expand(d.body)) for n, d in self.scope.definitions.items()}
        for name in self.templates.functions:
            found[name] = self.scope.definitions[name]
        roots = [name for name, d in found.items() if not d.parameters or name in self.templates.functions]
        roots += [name for side in self.claims for name in names(side)]
        used = closure([*roots, *([self.scope.loss.name] if self.scope.loss else [])], found)
        found = {name: definition for name, definition in found.items() if name in used}
        forward = {n: d for n, d in found.items() if not d.backward and n not in self.templates.functions}
        slopes = [side for d in found.values() if d.backward for side in (d.head, d.body)]
        return found | abbreviations.put_in(forward, [*self.claims, *slopes], self.scope.loss)

    def _backward(self) -> set[str]:
        found = {name for name, d in self.definitions.items() if d.backward}
        while more := {n for n, d in self.definitions.items() if n not in found and found & set(d.reads)}:
            found |= more
        return found

    def _dependent(self) -> set[str]:
        """Quantities with no definition that the notes nonetheless give a derivative, and so
        are no inputs.
        """
        pairs = zip(self.claims[::2], self.claims[1::2], strict=True)
        tops = [
            bare(a.of)
            for a, b in pairs
            if isinstance(a, tree.Derivative)
            and not is_number(b, "0")
            and a.by
            and names(a.of) != names(a.by[0])
        ]
        return {
            top.name
            for top in tops
            if isinstance(top, Ref) and top.name not in self.definitions and top != self.scope.loss
        }

    def order(self) -> list[str]:
        graph = {
            name: [n for n in d.reads_now if n in self.definitions] for name, d in self.definitions.items()
        }
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError:
            return list(graph)

    def _define(self, definition: Definition) -> None:
        lower = self._function if definition.name in self.templates.functions else self._quantity
        errors = []
        for reading, outcome in each_reading(partial(self.attempt, partial(lower, definition)), self.layout):
            if outcome is None:
                self.slips += reading.slips
                if reading.doubts:
                    self.doubts[definition.name] = reading.doubts[0]
                return
            errors.append(outcome)
        unknowns.leave_open(self, definition, errors[0])

    def attempt(self, lower: Callable[[Reading], None], reading: Reading) -> None:
        """Lower a definition; if this reading fails, it leaves no trace."""
        table = self.table
        before = dict(table.axes.bound), dict(table.signatures), list(table.spans), list(table.axes.postponed)
        try:
            lower(reading)
        except NotUnderstood:
            table.axes.bound, table.signatures, table.spans, table.axes.postponed = before
            raise

    def _function(self, definition: Definition, reading: Reading) -> None:
        low = self.lowering(reading, [definition.body])
        symbols = [sympy.Symbol(p.name.lstrip("#")) for p in definition.parameters]
        low.parameters = {p: constant(s) for p, s in zip(definition.parameters, symbols, strict=True)}
        body = low.matrix(definition.body)
        if body.rank or len(set(symbols)) < len(symbols):
            raise NotUnderstood(
                f"{definition.head.tex} is no function of numbers", "define it entry by entry"
            )
        tex = definition.head.template(False, 0)
        self.words.functions[definition.name] = Function(definition.name, tuple(symbols), body.expr, tex)

    def _quantity(self, definition: Definition, reading: Reading) -> None:
        head, table = definition.head, self.table
        low = self._opened(definition, reading)
        like = low.matrix(head) if table.known(head.name) else None
        is_loss = head.style.letter in LOSS_LETTERS and (head == self.scope.loss or bool(head.scripts))
        value = low.matrix(definition.body, like or (constant(S.One) if is_loss else None))
        if value.rank and head == self.scope.loss:
            value = self._one_number(low, value)
        extra = [letter for letter in low.free if letter not in low.own]
        if not table.known(head.name):
            self._register(head, extra, value)
        elif set(extra) - {table.signatures[head.name].label}:
            raise Faulty(
                f"the index ${extra[0]}$ is free on its right side only",
                "sum over it, or write it on the left",
            )
        doubts = list(reading.doubts) if not extra else []
        entry = low.matrix(head)
        if not all(isinstance(low.index(script), Index) for script in head.scripts if stepped(script)):
            raise NotUnderstood("its left side is a single entry", "define the general one")
        reading.doubts = doubts
        table.signatures[head.name].guessed = False
        self.bodies[head.name] = Body(low, entry, self._fitted(low, entry, value), self._pieces(definition))

    def _one_number(self, low: Lowering, value: Value) -> Value:
        """A loss that is written entry by entry is summed, or else there is only one output."""
        if value.rank > 1 or not self.table.axes.is_open(value.axes[0]):
            raise Mismatch(f"the loss would be {low.algebra.describe(value)}")
        self.summed = True
        if self.scope.one_output:
            self.table.axes.unify(value.axes[0], Known(S.One, S.One))
        return low.algebra.total(value)

    def _opened(self, definition: Definition, reading: Reading) -> Lowering:
        """A lowering in which the indices of the left side are in scope, over the ranges
        written beside it.
        """
        low = self.lowering(reading, [definition.head, definition.body])
        ranges = {
            letters(c.index)[0]: c
            for c in definition.equation.conditions
            if isinstance(c, tree.Range) and letters(c.index)
        }
        for letter, shift in filter(None, map(stepped, definition.head.scripts)):
            if letter[0].isupper():
                continue
            index = placeholder(letter)
            low.own.add(letter)
            low.free[letter] = slot = Slot(index, self.table.axes.local(), index - shift)
            if (r := ranges.get(letter)) and r.last is not None:
                ends = [low.index(end, True) + shift for end in (r.first, r.last)]
                self.table.axes.unify(slot.axis, Known(*ends))
        return low

    def _register(self, head: Ref, extra: list[str], value: Value) -> None:
        label = self.table.label_of(head)
        if head.label is None:
            label = label if label in extra else extra[0] if label and len(extra) == 1 else None
        implied = tuple(letter for letter in extra if letter != label)
        signature = self.table.new(head, label, len(implied) + len(head.indices) + value.rank - _slices(head))
        signature.implied = implied
        if value.rank == 1:
            signature.row, signature.loose = value.shape[0] is None, value.loose
        self.table.signatures[head.name] = signature

    def _fitted(self, low: Lowering, entry: Value, value: Value) -> Value:
        if not value.rank:
            return Value(entry.shape, lambda i, j: value.expr)
        for option in (value, value.flipped()) if value.rank == 1 else (value,):
            if low.algebra.agree(entry.shape, option.shape):
                return option
        raise Mismatch(
            f"its left side is {low.algebra.describe(entry)}, its right side {low.algebra.describe(value)}"
        )

    def _pieces(self, definition: Definition) -> list[Body]:
        found = []
        for piece in self.scope.pieces.get(definition.name, ()):
            body = self.expand(piece.body)
            low = self._opened(replace(piece, body=body), Reading())
            entry = low.matrix(piece.head)
            found.append(Body(low, entry, self._fitted(low, entry, low.matrix(body, entry)), []))
        return found

    def _network(self) -> Network:
        close_axes(self.table, self.words, self.scope, self.claims)
        while True:
            network = Network("notes")
            emitter = Emitter(self.table, self.words, network)
            culprit = None
            try:
                for name, signature in self.table.signatures.items():
                    culprit = name
                    emitter.quantity(signature, self.bodies.get(name))
                culprit = None
                emitter.finish()
                network.graph  # noqa: B018 (raises for a cycle)
            except (DefinitionError, NotUnderstood) as error:
                self._drop(culprit or self._in_cycle(), str(error))
                continue
            loss = self.scope.loss
            network.loss_name = loss.name if loss and loss.name in self.bodies else None
            network.assumptions = list(dict.fromkeys(self.assumptions(network, self.table)))
            return network

    def _in_cycle(self) -> str:
        looped = [
            n
            for n in self.bodies
            if n in self.definitions and n in closure(self.definitions[n].reads, self.definitions)
        ]
        return (looped or list(self.bodies))[-1]

    def _drop(self, name: str, reason: str) -> None:
        if name not in self.bodies:
            raise DefinitionError(reason)
        del self.bodies[name]
        if name in self.definitions:
            advice = "let each definition use only earlier quantities, or earlier steps"
            self.gaps[name] = Gap(self.definitions[name], NotUnderstood(reason, advice), False)

    def assumptions(self, network: Network, table: Table) -> Iterable[Assumption]:
        for value, properties in _PROPERTIES.items():
            for ref in self.scope.said("property", value):
                quantity = network.quantities.get(ref.name)
                needs = {"symmetric": 2, "one-hot": 1, "distribution": 1}.get(value, 0)
                if (
                    quantity is not None
                    and quantity.body is None
                    and ref.name in table.signatures
                    and table.signatures[ref.name].rank >= needs
                ):
                    axis = (
                        -2
                        if needs == 1 and table.signatures[ref.name].whole == 2 and self.samples_in_columns
                        else -1
                    )
                    yield from (Assumption(ref.name, p, axis) for p in properties)  # type: ignore[arg-type]

    @property
    def samples_in_columns(self) -> bool:
        """Whether each column of a matrix of labels is one sample."""
        return self.words.softmax == "column" or (self.words.softmax is None and self.table.survey.columns)


def _slices(head: Ref) -> int:
    return sum(isinstance(index, tree.Dots) for index in head.indices)
