"""Which scripts are indices, and which are part of a name: `w_{hj}` against `W_f`, `a^{(l)}` against `W^{(1)}`."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from symbp.notes.equations import NOTES, Equation, Notes
from symbp.notes.symbols import FUNCTION_LETTERS, LOSS_LETTERS, is_word
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import Node, Number, Slip, Symbol, walk
from symbp.notes.terms import (
    Applied,
    Ref,
    array_operands,
    bound_by,
    free_letters,
    has_derivative,
    index_uses,
    letters,
    plain,
    put_indices,
    refs,
    rewrite,
    rewrite_refs,
    stepped,
)

_GREEK_INDICES = {"ell", "tau", "mu", "nu", "kappa"}
# Letters that look alike in print, and that one document may use for the same thing.
_LOOKALIKES = {"omega": "w", "nu": "v", "upsilon": "v", "varepsilon": "epsilon", "varphi": "phi"}


def settle_names(notes: Notes) -> None:
    """Rewrite the notes so that every script left on a `Ref` is an index."""
    _join_lookalikes(notes)
    _drop_sample_labels(notes)
    _mend_left_sides(notes)
    namer = _Namer(notes)
    notes.change(lambda node: rewrite_refs(node, namer.settle))
    _join_aliases(notes)
    _part_samples(notes)
    _part_totals(notes)
    _part_functions(notes)


def target(equation: Equation) -> Ref | None:
    """The name that an equation could define."""
    left = equation.left.function if isinstance(equation.left, Applied) else equation.left
    return left if equation.opens and isinstance(left, Ref) and equation.sign.kind != "<-" else None


def _forward(notes: Notes) -> list[tuple[Ref, Equation]]:
    """The equations that look like forward definitions."""
    return [
        (left, e)
        for e in notes.equations
        if (left := target(e))
        and refs(e.right)
        and not has_derivative(e.right)
        and not any(isinstance(part, tree.Dots) and not part.slice for part in walk(e.right))
        and not isinstance(e.right, tree.Tuple | tree.Set | tree.Matrix)
    ]


def _all_refs(notes: Notes) -> list[Ref]:
    roots = [*notes.sides(), *(declaration.subject for declaration in notes.declarations)]
    return [part for root in roots for part in walk(root) if isinstance(part, Ref)]


def _rename(notes: Notes, renamed: dict[str, Ref]) -> None:
    def change(ref: Ref) -> Ref:
        return replace(ref, name=renamed[ref.name].name) if ref.name in renamed else ref

    if renamed:
        notes.change(lambda node: rewrite_refs(node, change))


def _join_lookalikes(notes: Notes) -> None:
    """ω beside w is the same weight if no formula has both, and both carry the same indices."""
    found = _all_refs(notes)
    renamed: dict[str, Ref] = {}
    for greek, latin in _LOOKALIKES.items():
        ones, others = ([ref for ref in found if ref.name == name] for name in (greek, latin))
        if not {ref.indices for ref in ones} & {ref.indices for ref in others}:
            continue
        together = any({greek, latin} <= {ref.name for ref in refs(e.right)} for _, e in _forward(notes))
        if not together and not {greek, latin} <= {left.name for left, _ in _forward(notes)}:
            renamed |= {greek: others[0], f"Δ{greek}": replace(others[0], name=f"Δ{latin}")}
    _rename(notes, renamed)


def _drop_sample_labels(notes: Notes) -> None:
    """A label that is never summed over, stepped or set beside another says nothing: `y^k` is `y`."""
    values: dict[str, set[Node]] = defaultdict(set)
    for ref in _all_refs(notes):
        if ref.label is not None:
            values[ref.name].add(ref.label)
    needed = {letter for used in values.values() if len(used) > 1 for letter in letters(*used)}
    for side in notes.sides():
        needed |= {x for ref, x, bound in index_uses(side) if bound and ref.label and x in letters(ref.label)}

    def change(ref: Ref) -> Ref:
        label = ref.label
        if not isinstance(label, Symbol) or label.name in needed or not label.name.islower():
            return ref
        if label.name in ("l", "ell") or label in ref.indices:
            return ref
        style = replace(ref.style, sup=_label_tex(ref), frozen=ref.style.frozen | {label.name})
        return replace(ref, label=None, style=style)

    notes.change(lambda node: rewrite_refs(node, change))


def _label_tex(ref: Ref) -> str:
    assert ref.label is not None
    return unparse(tree.Bracket(ref.label, ref.style.bracket) if ref.style.bracket else ref.label)


def _mend_left_sides(notes: Notes) -> None:
    """A definition's left side that lacks the one index left free on its right, or has another in its place."""
    used = {(ref.name, ref.indices) for ref in _all_refs(notes)}
    used |= {(ref.name, ref.indices) for node in notes.mentions for ref in refs(node)}
    for equation in notes.equations:
        left = equation.left
        if not isinstance(left, Ref) or not equation.opens or left.style.bold or equation.origin != NOTES:
            continue
        if any(
            isinstance(part, tree.Tuple | tree.Set | tree.Matrix | tree.Dots) for part in walk(equation.right)
        ):
            continue
        own, free = letters(*left.scripts), free_letters(equation.right)
        labels = letters(*(ref.label for ref in refs(equation.right) if ref.label))
        frozen = {x for ref in refs(equation.right) for x in ref.style.frozen}
        loose = [x for x in free if x not in own and x not in labels and x not in frozen]
        if len(loose) != 1 or any(ref.name == left.name for ref in refs(equation.right)):
            continue
        idle = [x for x in letters(*left.indices) if x not in letters(equation.right)]
        if not left.indices:
            mended = replace(left, indices=(Symbol(loose[0]),))
        elif len(idle) == 1 and not has_derivative(equation.right):
            mended = replace(
                left, indices=tuple(put_indices(i, {idle[0]: Symbol(loose[0])}) for i in left.indices)
            )
        else:
            continue
        if (mended.name, mended.indices) in used:
            equation.left = mended
            repair = mended.template(False, 1).replace("#1", "".join(map(unparse, mended.indices)))
            message = f"the right side has the index ${unparse(Symbol(loose[0]))}$, which the left side lacks"
            notes.slips.append(Slip(left.span, message, repair))


class _Namer:
    def __init__(self, notes: Notes) -> None:
        self.usage = notes.usage
        self.refs = _all_refs(notes)
        forward = _forward(notes)
        uses = [use for side in notes.sides() for use in index_uses(side)]
        sums = [part for side in notes.sides() for part in walk(side) if isinstance(part, tree.BigOperator)]
        self.running = {x for operator in sums for x in bound_by(operator)}
        self.running |= {x for _, r in notes.ranges for x in letters(r.index)}
        self.running |= {s[0] for ref in self.refs for i in ref.scripts if (s := stepped(i)) and s[1]}
        self.bound = {(ref.name, x) for ref, x, bound in uses if bound}
        self.unbalanced, self.idle = self._unbalanced(forward)
        self.naming = {x for _, x in self.unbalanced | self.idle} - self.running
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
        self.labelled = {r.name for r in self.refs if r.label and letters(r.label)}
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
            left |= {(name.name, x) for x in absent if len(spellings) == 1 or x not in self.running}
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
        if letter in self.naming or not _could_run(letter):
            return False
        siblings = any(name == ref.name and x in self.naming for name, x in self.unbalanced)
        return not (siblings and (ref.name, letter) in self.unbalanced)

    def _is_index(self, ref: Ref, index: Node) -> bool:
        if self._runs(ref, index) or isinstance(index, tree.Dots):
            return True
        key = ref.name, len(ref.indices)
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
        if len(indices) == 2 and isinstance(indices[0], Number) and isinstance(indices[1], Symbol):
            if 1 in arities and ref.name not in self.paired:
                return (tree.Product(indices, ("tight",)),)
        if len(indices) == 2 and isinstance(indices[0], Symbol) and isinstance(indices[1], Number):
            if ref.name not in self.paired:
                return (Symbol(indices[0].name + indices[1].text, "roman"),)
        if len(indices) == 1 and isinstance(indices[0], Number) and len(indices[0].text) in arities - {1}:
            return tuple(map(Number, indices[0].text))
        return indices

    def settle(self, ref: Ref) -> Ref:
        ref = replace(ref, indices=self._regroup(ref))
        name, style, label = ref.name, ref.style, ref.label
        if isinstance(label, Number) and (ref.name, -1) not in self.general:
            if ref.name in self.counted or ref.name not in self.labelled:
                name, style, label = name + label.text, replace(style, sup=_label_tex(ref)), None
        kept = tuple(i for i in ref.indices if self._is_index(ref, i))
        if fixed := [i for i in ref.indices if not any(i is k for k in kept)]:
            tex = " ".join(map(unparse, fixed))
            name += "_" + plain(tex)
            style = replace(style, sub=tex, frozen=style.frozen | set(letters(*fixed)))
        return replace(ref, name=name, label=label, indices=kept, style=style)


def _could_run(letter: str) -> bool:
    letter = letter.rstrip("'")
    return letter in _GREEK_INDICES or (len(letter) == 1 and letter.islower())


def _join_aliases(notes: Notes) -> None:
    """`w_{ij}` is an entry of `W`, and `E` or `E_K` is `E_k` where only that is defined."""
    found = _all_refs(notes)
    forward = _forward(notes)
    defined = {left.name: left for left, _ in forward}
    read = {ref.name for _, e in forward for ref in refs(e.right)} | set(defined)
    arities: dict[str, set[int]] = defaultdict(set)
    first: dict[str, Ref] = {}
    for ref in found:
        arities[ref.name].add(len(ref.indices))
        first.setdefault(ref.name, ref)
    renamed: dict[str, Ref] = {}
    stems = Counter(left.style.base for left in defined.values() if left.style.sub)
    for name, ref in first.items():
        big = name[0].upper() + name[1:]
        weight = name[0] == "w" and big in read and name not in read
        if big != name and big in first and (weight or (arities[name] == {2} and 0 in arities[big])):
            if not any({name, big} <= {r.name for r in refs(e.right)} for _, e in forward):
                renamed[name] = first[big]
        elif name not in read and not ref.indices and stems[ref.style.base] == 1:
            twin = next(
                left for left in defined.values() if left.style.base == ref.style.base and left.style.sub
            )
            if twin.style.frozen and ref.style.sub.lower() in ("", twin.style.sub) and not twin.indices:
                renamed[name] = twin
    _rename(notes, renamed)


def _part_functions(notes: Notes) -> None:
    """The gate f and the function f(·), or g_j and g(·), are two things with one letter."""
    calls = {
        p.function.name: p.function for side in notes.sides() for p in walk(side) if isinstance(p, Applied)
    }
    defined = {e.left.name for e in notes.equations if isinstance(e.left, Ref) and e.opens}
    shared = {
        ref.name
        for side in notes.sides()
        for ref in refs(side)
        if ref.name in calls and ref.style.letter in FUNCTION_LETTERS - {"p", "P", "h"}
        if len(ref.indices) != len(calls[ref.name].indices) or (ref.name in defined and not ref.indices)
    }

    def own(ref: Node) -> Node:
        return replace(ref, name=ref.name + "_of") if isinstance(ref, Ref) and ref.name in shared else ref

    def change(node: Node) -> Node:
        return replace(node, function=own(node.function)) if isinstance(node, Applied) else node  # type: ignore[arg-type]

    if shared:
        notes.facts = [
            replace(f, subjects=tuple(map(own, f.subjects))) if f.kind == "function" else f
            for f in notes.facts
        ]
        notes.change(lambda node: rewrite(node, change))


def _part_samples(notes: Notes) -> None:
    """Bold `x_i` is one vector among many, and so not the `x_i` that is an entry of one."""
    found = _all_refs(notes)
    bold = {(r.name, len(r.indices)) for r in found if r.style.bold and not r.capital}
    light = {(r.name, len(r.indices)) for r in found if not r.style.bold}
    vectors = {
        (r.name, len(r.indices)) for side in notes.sides() for p in walk(side) for r in array_operands(p)
    }
    parted = {
        name
        for name, n in bold
        if n == 1 and ((name, 1) in light or ((name, 0) in bold and (name, 1) in vectors))
    }

    def change(ref: Ref) -> Ref:
        many = len(ref.indices) == (1 if ref.style.bold else 2)
        return (
            replace(ref, name=ref.name + "s")
            if ref.name in parted and many and (ref.style.bold or ref.name != "w")
            else ref
        )

    if parted:
        notes.change(lambda node: rewrite_refs(node, change))


def _part_totals(notes: Notes) -> None:
    """In `J = Σ_t J^{(t)}` the total and its terms are two quantities."""
    totals = {
        left.name
        for left, equation in _forward(notes)
        if not left.scripts
        and any(r.name == left.name and bound for r, _, bound in index_uses(equation.right))
        if all(r.scripts for r in refs(equation.right) if r.name == left.name)
        and left.style.letter in LOSS_LETTERS
    }

    def change(ref: Ref) -> Ref:
        return replace(ref, name=ref.name + "_each") if ref.name in totals and ref.scripts else ref

    if totals:
        notes.change(lambda node: rewrite_refs(node, change))
