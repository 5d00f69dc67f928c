"""The last part of reading a model: every open axis gets a size, and every signature becomes a `Quantity`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from sympy import Expr, Integer, S

from symbp.network import Cases, Entry, Index, Indicator, Network, Quantity, Range, Size
from symbp.network.expressions import free_indices, nodes, substitute
from symbp.notes.meaning.axes import LABEL, Axis, Known, offset, placeholder, put, ranged, with_ranges
from symbp.notes.meaning.lowering import Lowering, Vocabulary
from symbp.notes.meaning.readings import Reading
from symbp.notes.meaning.signatures import Signature, Table
from symbp.notes.meaning.values import Algebra, Value
from symbp.notes.names.symbols import SCALAR_LETTERS
from symbp.notes.names.terms import NotUnderstood, Ref, bound_by, is_number, letters, refs
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Number, Symbol, walk


@dataclass(frozen=True)
class Body:
    """A lowered definition: `entry` is its left side. `pieces` define single steps of a recurrence."""

    low: Lowering
    entry: Value
    value: Value
    pieces: list[Body]


def close_axes(table: Table, words: Vocabulary, scope: Scope, claims: Sequence[Node]) -> None:
    """Name the open axes by the ranges, limits and last steps that the notes mention, or else anonymously."""
    axes = table.axes
    low = Lowering(table, words, Reading(), [], defining=False)
    opened = [axis for signature in table.signatures.values() for axis in signature.axes]
    spanned = [axis for axis, _, _ in table.spans]
    named = list(_named_ranges(table, scope, claims)) if any(map(axes.is_open, opened)) else []
    for shared in (False, True):
        for axis, first, last in named:
            if axes.is_open(axis) and not any(axes.same(axis, other) for other in spanned):
                _name(low, axis, first, last, shared)
    for axis in opened:
        if axes.is_open(axis) and (letter := axes.letter(axis)) in {*table.survey.stepping, "l", "ell", "t"}:
            ends = [size for other, size in table.ends if axes.same(axis, other)]
            if letter in table.survey.stepping or ends:
                last = ends[0] if ends else low.size("L" if letter == "ell" else str(letter).upper())
                axes.unify(axis, Known(_first_step(table, scope, axis), last))
                words.sizes.add(str(last))
    for axis, _, _ in table.spans:
        if axes.is_open(axis):
            spans = [(index, ranges) for other, index, ranges in table.spans if axes.same(axis, other)]
            extents = [
                _extent(index, {x: axes.close(a) for x, a in ranges.items()}) for index, ranges in spans
            ]
            axes.unify(axis, reduce(_hull, extents))
    table.spans = []
    axes.settle_postponed()
    for axis in opened:
        axes.close(axis)


def _named_ranges(
    table: Table, scope: Scope, claims: Sequence[Node]
) -> Iterator[tuple[Axis, Node | None, Node]]:
    """Axes with the limits that the notes give them outside the definitions' own sums."""
    from symbp.notes.meaning.context import mean_of

    for r in sorted(scope.ranges, key=lambda r: isinstance(r.last, tree.Add) and not is_number(r.first, "0")):
        if is_number(r.first) and r.last is not None and not isinstance(r.last, Number):
            for signature in table.signatures.values():
                yield from (
                    (a, r.first, r.last) for a in signature.axes if [table.axes.letter(a)] == letters(r.index)
                )
    sides = [*(d.body for d in scope.definitions.values()), *claims]
    for part in (part for side in sides for part in walk(side)):
        if size := mean_of(part):
            yield from ((axis, None, Symbol(size)) for axis in _summed(table, part.factors[-1]))  # type: ignore[attr-defined]
        elif isinstance(part, tree.BigOperator) and part.above is not None and len(part.below) == 1:
            limit = part.below[0]
            first = limit.sides[1] if isinstance(limit, tree.Relation) and limit.kinds == ("=",) else None
            if first is None or is_number(first):
                yield from ((axis, first, part.above) for axis in _summed(table, part))


def _summed(table: Table, operator: tree.BigOperator) -> Iterator[Axis]:
    own = [Symbol(letter) for letter in bound_by(operator)[:1]]
    for ref in refs(operator.body):
        if signature := table.signatures.get(ref.name):
            if ref.label in own and signature.label:
                yield signature.axes[0]
            yield from (
                axis
                for i, axis in zip(ref.indices, signature.axes[signature.leading :], strict=False)
                if i in own
            )


def _name(low: Lowering, axis: Axis, first: Node | None, last: Node, shared: bool) -> None:
    """Give `axis` these limits, unless they name an index. Only if `shared` may another axis have that size
    too.
    """
    axes = low.table.axes
    low.written = {x for x in letters(last) if isinstance(last, Ref) and x.islower()}
    try:
        lo, hi = Integer(axes.origin) if first is None else low.index(first, True), low.index(last, True)
    except NotUnderstood:
        return
    known = [axes.resolve(a) for s in low.table.signatures.values() for a in s.axes]
    if (not shared and any(isinstance(other, Known) and other.hi == hi for other in known)) or set(
        letters(last)
    ) & set(axes.letters.values()) - low.written:
        return
    if indices := free_indices(hi):
        axis = put(axis, {LABEL: indices[0]})
    if axes.unify(axis, Known(lo, hi)):
        low.words.sizes |= {size.name for size in hi.atoms(Size)}


def _first_step(table: Table, scope: Scope, axis: Axis) -> Expr:
    """A recurrence starts just after the term that the notes give, as `a^1 = x` does, and else at 1."""
    for name, pieces in scope.pieces.items():
        first = pieces[0].head.scripts[0]
        if (
            isinstance(first, Number)
            and table.known(name)
            and table.axes.same(table.signatures[name].axes[0], axis)
        ):
            return Integer(first.text) + 1
    return S.One


def _hull(a: Known, b: Known) -> Known:
    """The axis that holds both, as far as their ends can be compared: x_{2i} and x_{2i-1} read 1 to 2n."""
    return Known(b.lo if (b.lo - a.lo).is_negative else a.lo, b.hi if (a.hi - b.hi).is_negative else a.hi)


def _extent(index: Expr, ranges: dict[str, Known]) -> Known:
    """The least and the greatest value of an index such as 2i + k."""
    least, most = {}, {}
    for letter in free_indices(index):
        known = ranges[letter.name]
        falls = index.expand().coeff(letter).could_extract_minus_sign()
        least[letter], most[letter] = (known.hi, known.lo) if falls else (known.lo, known.hi)
    return Known(substitute(index, least, True).expand(), substitute(index, most, True).expand())


class Emitter:
    """Puts quantities into a network, once all axes are known."""

    def __init__(self, table: Table, words: Vocabulary, network: Network) -> None:
        self.table, self.words, self.network, self.axes = table, words, network, table.axes

    def quantity(self, signature: Signature, body: Body | None) -> None:
        ref = signature.ref
        indices = self._indices(signature, body)
        ranges = self._ranges(signature, indices, body is not None)
        own = with_ranges(ranges, self.axes.aliases)
        tex = ref.template(signature.label is not None, len(indices) - signature.leading)
        if signature.implied:
            tex = ref.template(signature.label is not None, len(indices) - (signature.label is not None))
        labels = len(indices) - signature.whole if signature.whole else int(signature.label is not None)
        final = tuple(own[r.index.name].range for r in ranges)
        if body is None:
            role = "constant" if ref.style.letter in SCALAR_LETTERS and not indices else "input"
            self.network.put(Quantity(ref.name, final, role, None, tex, labels))  # type: ignore[arg-type]
            return
        expr = self._recurrence(signature, body, ranges, body.value.entry(self._whole(body, indices)))
        self.network.put(
            Quantity(ref.name, final, "defined", ranged(expr, own, self.axes.aliases), tex, labels)
        )

    def _indices(self, signature: Signature, body: Body | None) -> list[Index]:
        algebra = body.low.algebra if body else Algebra(self.axes, Reading(), {*self.words.sizes}, False)
        chosen: list[Index] = []
        around = [slot.index for slot in body.low.free.values()] if body else []
        for axis in body.entry.axes if body else signature.axes:
            chosen.append(algebra.index(axis, *around, *chosen))
        return list(body.entry.entry(chosen).indices) if body else chosen

    def _whole(self, body: Body, indices: Sequence[Expr]) -> list[Expr]:
        """Those of a left side's `indices` that stand for the rows and columns of its value."""
        marks = [placeholder(f"#{n}") for n in range(body.entry.rank)]
        marked = body.entry.entry(marks).indices
        return [indices[marked.index(mark)] for mark in marks]

    def _ranges(self, signature: Signature, indices: list[Index], defined: bool) -> list[Range]:
        axes = [put(axis, {LABEL: indices[0]}) for axis in signature.axes]
        ranges = [self.axes.range(index, axis) for index, axis in zip(indices, axes, strict=True)]
        if ranges and signature.offsets:
            first, below, above = ranges[0], min(signature.offsets), max(signature.offsets)
            ranges[0] = Range(first.index, first.lo + below, first.hi + (0 if defined else above))
        return ranges

    def _recurrence(self, signature: Signature, body: Body, ranges: list[Range], general: Expr) -> Expr:
        """The first term of a recurrence is the notes' own, or else an input."""
        lag = -min(signature.offsets, default=0)
        if not body.pieces and lag <= 0:
            return general
        step, rest = ranges[0], ranges[1:]
        branches: dict[Expr, Expr] = {}
        for piece in body.pieces:
            whole = self._whole(piece, [r.index for r in ranges])
            at = piece.entry.entry(whole).indices
            renamed = {old: r.index for old, r in zip(at[1:], rest, strict=True) if isinstance(old, Index)}
            branches[at[0]] = substitute(piece.value.entry(whole), renamed)
            if (at[0] - step.hi) == 1:
                raise NotUnderstood(
                    f"{signature.ref.tex} has a last step of its own", "give that step another name"
                )
        for n in range(lag):
            if step.lo + n not in branches:
                branches[step.lo + n] = self._start(signature, step.lo + n, step, rest)
        return Cases(
            *(x for at, value in branches.items() for x in (Indicator(step.index, "=", at), value)),
            1,
            general,
        )

    def _start(self, signature: Signature, at: Expr, step: Range, rest: list[Range]) -> Entry:
        ranges = [Range(r.index, r.lo, substitute(r.hi, {step.index: at}, True)) for r in rest]
        own = with_ranges(ranges, self.axes.aliases)
        tex = signature.ref.template(signature.label is not None, len(rest) + (signature.label is None))
        tex = tex.replace("#1", f"{at}" if signature.label else f"{at},")
        for n in range(len(rest)):
            tex = tex.replace(f"#{n + 2}", f"#{n + 1}")
        name = f"{signature.ref.name}_{at}"
        self.network.put(Quantity(name, tuple(own[r.index.name].range for r in ranges), "input", None, tex))
        return Entry(name, *(r.index for r in rest))

    def finish(self, *others: Expr) -> None:
        """Add the functions, and the widths that the quantities or `others` name."""
        for function in self.words.functions.values():
            self.network.put(function)
        quantities = self.network.quantities
        uses: dict[str, list[tuple[Expr, Expr]]] = {}
        for quantity in quantities.values():
            for end in (r.hi for r in quantity.ranges):
                for width in end.atoms(Entry):
                    uses.setdefault(width.name, []).append(_reach(width.indices[0], quantity.ranges[0]))
        bodies = [q.body for q in quantities.values() if q.body is not None]
        for entry in (e for expr in (*bodies, *others) for e in nodes(expr) if isinstance(e, Entry)):
            if entry.name in self.words.widths and entry.name not in {*quantities, *uses}:
                uses[entry.name] = [(S.Zero, Size("L"))]
        for name, reached in uses.items():
            lo = min((lo for lo, _ in reached if lo.is_Integer), default=S.Zero)
            hi = max((hi for _, hi in reached), key=lambda end: (not end.is_Integer, end.as_coeff_Add()[0]))
            tex = self.words.widths[name].template(True, 0) if name in self.words.widths else None
            self.network.put(Quantity(name, (Index("l", lo, hi).range,), "size", None, tex, 1))
        sizes = {s.name for q in quantities.values() for r in q.ranges for s in (r.hi + r.lo).atoms(Size)}
        self.network.size_names = sorted(sizes | {s.name for body in bodies for s in body.atoms(Size)})


def _reach(index: Expr, labels: Range) -> tuple[Expr, Expr]:
    step = offset(index)
    return (labels.lo + step[1], labels.hi + step[1]) if step else (index, index)
