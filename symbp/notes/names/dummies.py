"""A bias as the weight of a dummy input: `Σ_{i=1}^{n+1} w_i x_i` with `x_{n+1} = -1`, or from `x_0 = 1`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from symbp.notes.names.affine import (
    ONE,
    ZERO,
    Affine,
    Sign,
    affine_forms,
    distinct,
    same_letter,
    signed,
    weighted,
)
from symbp.notes.names.equations import NOTES, Equation, Notes
from symbp.notes.names.terms import Ref, bare, plain, refs, stepped
from symbp.notes.prose import Fact
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import BigOperator, Node, Number, Relation, Symbol, map_children, walk


def split_dummies(notes: Notes) -> None:
    """Where a section has a sum both with and without its dummy term, write that term as the bias."""
    sections: dict[int, list[Equation]] = defaultdict(list)
    for equation in notes.equations:
        sections[equation.section] += [equation] * (equation.origin == NOTES)
    earlier: list[Affine] = []
    for section, equations in sections.items():
        sides = [side for e in equations for side in (e.left, e.right)]
        own = affine_forms(sides)
        inherited = [f for f in earlier if not any(f.total.is_like(o.total) for o in own)]
        said = [
            f for f in notes.facts if f.kind == "dummy" and f.value and not f.negated and f.section <= section
        ]
        for form in (*own, *inherited):
            facts = [f for f in said if form in own or f.section == section]
            for end in _ends(form, sides):
                if dummy := _Entry(form, end).stated(equations, facts):
                    _apply(dummy, equations, notes)
        earlier = distinct([*own, *earlier])


def _ends(form: Affine, sides: Sequence[Node]) -> Iterator[Node]:
    """Where the dummy may stand: at 0, or just past the sum's limit."""
    yield ZERO
    parts = [part for side in sides for part in walk(side)]
    ends = [total.last for part in parts if (total := weighted(part)) and total.is_like(form.total)]
    ends += [
        p.indices[0] for p in parts if isinstance(p, Ref) and same_letter(p, form.total.source) and p.indices
    ]
    for end in dict.fromkeys(filter(None, ends)):
        step = stepped(end)
        if step and step[1] == 1 and step[0] not in "ijt" and form.total.last in (None, Symbol(step[0])):
            yield end


def _with_sign(sign: Sign, node: Node) -> Node:
    return node if sign == "+" else tree.Bracket(tree.Add((node,), (sign,)), span=node.span)


@dataclass(frozen=True)
class _Entry:
    """The entry at `end` of a form's weight and source."""

    form: Affine
    end: Node

    def is_source(self, node: Node) -> bool:
        own = isinstance(node, Ref) and same_letter(node, self.form.total.source)
        return own and isinstance(node, Ref) and node.indices == (self.end,) and not node.style.bold

    def is_weight(self, node: Node) -> bool:
        total = self.form.total
        if not isinstance(node, Ref) or node.style.bold or not same_letter(node, total.weight):
            return False
        at = total.weight.indices.index(total.index) if total.index else 0
        return len(node.indices) == max(len(total.weight.indices), 1) and node.indices[at] == self.end

    def is_long(self, node: Node) -> bool:
        total = weighted(node)
        if total is None or total.last is None or not total.is_like(self.form.total):
            return False
        return total.first == ZERO if self.end == ZERO else (total.first, total.last) == (ONE, self.end)

    def stated(self, equations: Sequence[Equation], facts: Sequence[Fact]) -> _Dummy | None:
        """The dummy, if the notes give its input one value, and say or imply what its weight is."""
        values: set[Sign] = set()
        weights: set[Sign] = set()
        sources = []
        for equation in equations:
            for a, b in ((equation.left, equation.right), (equation.right, equation.left)):
                sign, value = signed(b)
                if self.is_source(a) and isinstance(value, Number) and float(value.text) == 1:
                    values.add(sign)
                    sources.append(equation)
                elif (self.is_weight(a) and isinstance(a, Ref) and value == self.form.bias_beside(a)) or (
                    self.is_weight(value) and isinstance(value, Ref) and a == self.form.bias_beside(value)
                ):
                    weights.add(sign)
                    sources.append(equation)
                elif self.is_weight(a) and a is equation.left and equation.opens and refs(b):
                    return None
        parts = [part for e in equations for side in (e.left, e.right) for part in walk(side)]
        long = any(map(self.is_long, parts))
        # Without such a sum, x_0 and w_0 may be a point and a first guess.
        if not values and facts and (long or self.end != ZERO):
            values.add("-" if facts[-1].value == "-1" else "+")
        customary = not weights and not self.is_weight(self.form.bias)
        if not weights and (not customary or values == {self.form.sign}):
            weights.add("+")
        if (
            len(values) != 1
            or len(weights) != 1
            or not (
                long
                or (self.end != ZERO and any(map(self.is_source, parts)))
                or any(map(self.is_weight, parts))
            )
        ):
            return None
        return _Dummy(self.form, self.end, values.pop(), weights.pop(), frozenset(sources), customary)


@dataclass(frozen=True)
class _Dummy(_Entry):
    """The source's entry is 1 with the sign `value`, and the weight's is the bias with the sign `weight`."""

    value: Sign
    weight: Sign
    sources: frozenset[Equation]  # that say so
    customary: bool  # whether the weight is the bias by custom alone

    def put(self, node: Node) -> Node:
        if self.is_source(node):
            return _with_sign(self.value, replace(ONE, span=node.span))
        if isinstance(node, Ref) and self.is_weight(node):
            return _with_sign(self.weight, self._bias(node))
        if not isinstance(node, BigOperator) or not self.is_long(node) or (total := weighted(node)) is None:
            return map_children(node, self.put)
        assert total.index is not None
        last = self.end.terms[0] if isinstance(self.end, tree.Add) else total.last
        short = replace(node, below=(Relation((total.index, ONE), ("=",)),), above=last)
        sign: Sign = "+" if self.value == self.weight else "-"
        return tree.Bracket(tree.Add((short, self._bias(total.weight)), ("+", sign)), span=node.span)

    def _bias(self, weight: Ref) -> Node:
        bias = replace(self.form.bias_beside(weight), span=weight.span)
        return self.apart(bias)

    def apart(self, node: Node) -> Node:
        """The entries at `end` under names of their own, as they are not on the axis of the others."""
        if not isinstance(node, Ref) or not (self.is_weight(node) or self.is_source(node)):
            return map_children(node, self.apart)
        tex, indices = unparse(self.end), tuple(i for i in node.indices if i != self.end)
        return replace(
            node, name=f"{node.name}_{plain(tex)}", indices=indices, style=replace(node.style, sub=tex)
        )


def _apply(dummy: _Dummy, equations: Sequence[Equation], notes: Notes) -> None:
    first = None
    for equation in equations:
        change = dummy.apart if equation in dummy.sources else dummy.put
        left, right = bare(change(equation.left)), bare(change(equation.right))
        if (left, right) != (equation.left, equation.right):
            equation.left, equation.right, first = left, right, first or equation
    if first is None:
        return
    notes.facts.append(Fact("dummy", "", (), (), first.sign.span, first.position, first.section))
    if dummy.customary:
        notes.customs.append((f"the dummy input's weight is {dummy.form.bias.tex}", "as is the custom"))
