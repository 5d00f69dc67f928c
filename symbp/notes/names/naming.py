"""Which scripts are indices, and which are part of a name: `w_{hj}` against `W_f`, `a^{(l)}` against
`W^{(1)}`.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from symbp.notes.names.dummies import split_dummies
from symbp.notes.names.equations import Equation, Notes, all_refs, forward_equations, target
from symbp.notes.names.instances import spell_out
from symbp.notes.names.iterates import drop_counters
from symbp.notes.names.labels import part_labels
from symbp.notes.names.members import index_members
from symbp.notes.names.namesakes import join_aliases, join_lookalikes, tell_apart
from symbp.notes.names.samples import encode_labels, join_columns
from symbp.notes.names.slips import mend_left_sides
from symbp.notes.names.stacked import unstack
from symbp.notes.names.symbols import COUNT_LETTERS, LOSS_LETTERS, is_word
from symbp.notes.names.terms import (
    Ref,
    bound_by,
    has_derivative,
    index_uses,
    is_number,
    letters,
    plain,
    refs,
    rewrite_refs,
    stepped,
)
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import Node, Number, Symbol, walk

_GREEK_INDICES = {"ell", "tau", "mu", "nu", "kappa"}


def settle_names(notes: Notes) -> None:
    """Rewrite the notes so that every script left on a `Ref` is an index."""
    join_lookalikes(notes)
    spell_out(notes)
    drop_counters(notes)
    index_members(notes)
    split_dummies(notes)
    unstack(notes)
    encode_labels(notes)
    _drop_sample_labels(notes)
    mend_left_sides(notes)
    namer = _Namer(notes)
    notes.change(lambda node: rewrite_refs(node, namer.settle))
    join_columns(notes)
    join_aliases(notes)
    tell_apart(notes)
    part_labels(notes)


def _drop_sample_labels(notes: Notes) -> None:
    """A label that is never summed over, stepped or set beside another says nothing: `y^k` is `y`."""
    values: dict[str, set[Node]] = defaultdict(set)
    for ref in all_refs(notes):
        if ref.label is not None:
            values[ref.name].add(ref.label)
    needed = {letter for used in values.values() if len(used) > 1 for letter in letters(*used)}
    forward = forward_equations(notes)
    needed |= _summed_labels(e.right for left, e in forward if left.name[0] != "Δ")
    # With ŷ^k = f(β - θ) and E_k, the pass is one sample's. A total over samples gets a model of its own.
    single = {
        x for left, e in forward if left.label for x in letters(left.label) if x not in letters(e.right)
    }
    single &= {x for left, _ in forward if left.style.letter in LOSS_LETTERS for x in letters(*left.indices)}
    needed |= _summed_labels(notes.sides()) - single

    def change(ref: Ref) -> Ref:
        label = ref.label
        if not isinstance(label, Symbol) or label.name in needed or not label.name.islower():
            return ref
        if label.name in ("l", "ell") or label in ref.indices:
            return ref
        style = replace(ref.style, sup=_label_tex(ref), frozen=ref.style.frozen | {label.name})
        return replace(ref, label=None, style=style)

    notes.change(lambda node: rewrite_refs(node, change))


def _summed_labels(sides: Iterable[Node]) -> set[str]:
    uses = [use for side in sides for use in index_uses(side)]
    return {x for ref, x, bound in uses if bound and ref.label and x in letters(ref.label)}


def _label_tex(ref: Ref) -> str:
    assert ref.label is not None
    return unparse(tree.Bracket(ref.label, ref.style.bracket) if ref.style.bracket else ref.label)


class _Namer:
    def __init__(self, notes: Notes) -> None:
        self.usage = notes.usage
        self.refs = all_refs(notes)
        forward = forward_equations(notes)
        uses = [use for side in notes.sides() for use in index_uses(side)]
        sums = [part for side in notes.sides() for part in walk(side) if isinstance(part, tree.BigOperator)]
        self.running = {x for operator in sums for x in bound_by(operator)}
        self.running |= {x for _, r in notes.ranges for x in letters(r.index)}
        self.running |= {s[0] for ref in self.refs for i in ref.scripts if (s := stepped(i)) and s[1]}
        self.bound = {(ref.name, x) for ref, x, bound in uses if bound}
        self.unbalanced, self.idle = self._unbalanced(forward)
        self.naming = {x for _, x in self.unbalanced | self.idle} - self.running - set("ijk")
        self.paired = {r.name for r in self.refs if len(r.indices) > 1 and all(map(letters, r.indices))}
        self.paired |= {name.lower() for name in self.paired} | {
            r.name for r in self.refs if any(isinstance(i, tree.Dots) for i in r.indices)
        }
        self.arities: dict[str, set[int]] = defaultdict(set)
        for ref in self.refs:
            if any(self._runs(ref, i) for i in ref.indices) and (
                len(ref.indices) != 2 or ref.name in self.paired or not isinstance(ref.indices[1], Number)
            ):
                self.arities[ref.name].add(len(ref.indices))
        defining = [ref for _, e in forward for side in (e.left, e.right) for ref in refs(side)]
        self.general = {
            (r.name, len(r.indices)) for r in defining if any(self._runs(r, i) for i in r.indices)
        }
        self.general |= {(r.name, -1) for r in defining if r.label and letters(r.label)}
        self.numbered = {left.name for left, _ in forward if left.indices and not letters(*left.indices)}
        self.numbered |= {r.name for r in defining if r.indices and not letters(*r.indices)}
        self.numbered |= {
            left.name
            for e in notes.equations
            if (left := target(e)) and left.indices and not letters(*left.indices) and has_derivative(e.right)
        }
        self.labelled = {r.name for r in self.refs if r.label and letters(r.label)}
        marks: dict[str, set[str]] = defaultdict(set)
        for ref in defining:
            if (
                isinstance(ref.label, Symbol)
                and ref.label.name.islower()
                and (ref.name, ref.label.name) not in self.bound
            ):
                marks[ref.name].add(ref.label.name)
        # z^{(f)} beside z^{(o)}: letters that name gates, and number nothing.
        self.gates = {
            x for found in marks.values() if len(found) > 1 and found - set("ijklmnst") for x in found
        }
        from_zero = any(
            is_number(part, "0") for operator in sums for end in operator.below for part in walk(end)
        )
        # The w_0 that is added to Σ_j w_j x_j is not among its terms.
        self.biased = set() if from_zero else {name for _, e in forward for name in _beside_sum(e.right)}
        self.counted = {r.name for r in defining if isinstance(r.label, Number)}

    def _unbalanced(self, forward: list[tuple[Ref, Equation]]) -> tuple[set[tuple[str, str]], ...]:
        """The subscripts that a definition has only on its right, and only on its left."""
        right, left, busy = set(), set(), set()
        for name, equation in forward:
            own = letters(*name.scripts)
            for ref, letter, bound in index_uses(equation.right):
                if not bound and letter not in own and letter in letters(*ref.indices):
                    right.add((ref.name, letter))
            present = {x for _, x, _ in index_uses(equation.right)} | set(letters(equation.right))
            present |= {ref.name for ref in refs(equation.right)}
            absent = [i.name for i in name.indices if isinstance(i, Symbol) and i.name not in present]
            spellings = {
                str(ref.indices).lower() for ref in self.refs if ref.name == name.name and ref.indices
            }
            left |= {
                (name.name, x)
                for x in absent
                if len(spellings) == 1 or x not in self.running or name.style.letter == "E"
            }
            busy |= {(name.name, x) for x in own if x in present}
        return right, left - busy

    def _runs(self, ref: Ref, index: Node) -> bool:
        """Whether a subscript is an index by what the document does with its letter alone."""
        if not isinstance(index, Symbol):
            return bool(letters(index))
        letter = index.name
        if (ref.name, letter.lower()) in self.idle or index.font == "roman":
            return False
        if (ref.name, letter) in self.bound:
            return True
        counts = ref.style.letter in COUNT_LETTERS - {"K", "H", "B"} and (ref.name, letter) in self.unbalanced
        if letter in self.naming or counts or not _could_run(letter):
            return False
        siblings = any(name == ref.name and x in self.naming for name, x in self.unbalanced)
        return not (siblings and (ref.name, letter) in self.unbalanced)

    def _is_index(self, ref: Ref, index: Node) -> bool:
        if self._runs(ref, index) or isinstance(index, tree.Dots):
            return True
        key = ref.name, len(ref.indices)
        if is_number(index, "0") and ref.name in self.biased:
            return False
        if isinstance(index, Number):
            return key in self.general or (key[1] in self.arities[ref.name] and ref.name not in self.numbered)
        if (
            not isinstance(index, Symbol)
            or index.font == "roman"
            or (ref.name, index.name.lower()) in self.idle
        ):
            return False
        if is_word(index) and "_" not in index.name:
            return False
        if (ref.name, index.name) in self.unbalanced and sum(n == ref.name for n, _ in self.unbalanced) > 2:
            return False
        if (ref.name, index.name) in self.unbalanced and len(ref.indices) > 1:
            return False
        others = all(self._runs(ref, i) or isinstance(i, Number) or i is index for i in ref.indices)
        return key[1] in self.arities[ref.name] and (others or len(ref.indices) == 1)

    def _regroup(self, ref: Ref) -> tuple[Node, ...]:
        """`x_{2i}` has one index where x has one elsewhere, and `w_{12}` two where w has two."""
        indices, arities = ref.indices, self.arities[ref.name]
        if (
            len(indices) == 2
            and isinstance(indices[0], Number)
            and isinstance(indices[1], Symbol)
            and 1 in arities
            and ref.name not in self.paired
        ):
            return (tree.Product(indices, ("tight",)),)
        if (
            len(indices) == 2
            and isinstance(indices[0], Symbol)
            and isinstance(indices[1], Number)
            and ref.name not in self.paired
        ):
            return (Symbol(indices[0].name + indices[1].text, "roman"),)
        if len(indices) == 1 and isinstance(indices[0], Number) and len(indices[0].text) in arities - {1}:
            return tuple(map(Number, indices[0].text))
        return indices

    def settle(self, ref: Ref) -> Ref:
        ref = replace(ref, indices=self._regroup(ref))
        name, style, label = ref.name, ref.style, ref.label
        if (
            isinstance(label, Number)
            and (ref.name, -1) not in self.general
            and (ref.name in self.counted or ref.name not in self.labelled)
        ):
            name, style, label = name + label.text, replace(style, sup=_label_tex(ref)), None
        if (
            isinstance(label, Symbol)
            and label.name in self.gates
            and (ref.name, label.name) not in self.bound
        ):
            name, style, label = f"{name}^{label.name}", replace(style, sup=_label_tex(ref)), None
        kept = tuple(i for i in ref.indices if self._is_index(ref, i))
        if fixed := [i for i in ref.indices if not any(i is k for k in kept)]:
            tex = " ".join(map(unparse, fixed))
            name += "_" + plain(tex)
            style = replace(style, sub=tex, frozen=style.frozen | set(letters(*fixed)))
        return replace(ref, name=name, label=label, indices=kept, style=style)


def _beside_sum(body: Node) -> set[str]:
    """The names that `body` has both with the subscript 0 and under a sum."""
    summed = {
        ref.name for ref, letter, bound in index_uses(body) if bound and letter in letters(*ref.indices)
    }
    return summed & {ref.name for ref in refs(body) if ref.indices == (Number("0"),)}


def _could_run(letter: str) -> bool:
    letter = letter.rstrip("'")
    return letter in _GREEK_INDICES or (len(letter) == 1 and letter.islower())
