"""The axes of each quantity of a model: declared, inferred from its definition, or guessed from its use."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sympy import Expr

from symbp.notes.meaning.axes import LABEL, Axes, Axis
from symbp.notes.meaning.values import Value
from symbp.notes.names.symbols import COUNT_LETTERS, LOSS_LETTERS, SCALAR_LETTERS, WEIGHTS
from symbp.notes.names.terms import (
    Applied,
    Component,
    Power,
    Ref,
    Transposed,
    arities,
    array_operands,
    bare,
    bound_by,
    is_numeric,
    letters,
    refs,
    stepped,
)
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, walk

_ARRAY_CALLS = {
    "diag",
    "trace",
    "rowsum",
    "colsum",
    "softmax",
    "logsoftmax",
    "logsumexp",
    "norm",
    "dot",
    "outer",
}


@dataclass
class Signature:
    """A quantity's axes: its label if it has one, then one for each `implied` letter, then its subscripts."""

    ref: Ref
    axes: list[Axis]
    label: str | None = None  # the letter meant where the label is left out
    implied: tuple[str, ...] = ()  # free on the right of its definition, though not written on the left
    row: bool = False
    loose: bool = True
    guessed: bool = False  # whether only its letter tells that it is a vector or a matrix
    whole: int = 0  # how many of its last axes are ever left without indices
    offsets: set[int] = field(default_factory=set)  # at which definitions read its first axis

    @property
    def leading(self) -> int:
        return (self.label is not None) + len(self.implied)

    @property
    def rank(self) -> int:
        return len(self.axes) - self.leading


class Survey:
    """How one model writes its quantities. `defining` and `claims` are the sides of its
    equations, in pairs.
    """

    def __init__(self, defining: Sequence[Node], claims: Sequence[Node], declared: Collection[str]) -> None:
        self.defining = _by_name(ref for side in defining for ref in refs(side))
        self.claimed = _by_name(ref for side in claims for ref in refs(side))
        self._nodes = [part for side in (*defining, *claims) for part in walk(side)]
        self._own = [part for side in defining or claims for part in walk(side)]
        everything = [part for part in self._nodes if isinstance(part, Ref)]
        self.summed = {
            x for part in self._nodes if isinstance(part, tree.BigOperator) for x in bound_by(part)
        }
        self.primed = {p.function.name for p in self._nodes if isinstance(p, Applied) and p.primes}
        self.bold = {ref.name for ref in everything if ref.style.bold}
        self.heavy = {(ref.name, len(ref.indices)) for ref in everything if ref.style.bold}
        self.arrays = {(r.name, len(r.indices)) for part in self._nodes for r in array_operands(part)}
        # Names that the definitions write whole, and that have indices somewhere.
        pairs = zip(defining[::2], defining[1::2], strict=True)
        whole = {
            r.name
            for pair in pairs
            for r in refs(tree.Tuple(pair))
            if not r.indices and r.name not in arities(*pair)
        }
        mixed = whole & {ref.name for ref in everything if ref.indices}
        self.any_matrices = bool(declared or mixed or any(map(_is_cue, self._nodes)))
        summed = any(isinstance(p, tree.BigOperator) for p in self._own) and not any(map(_is_cue, self._own))
        self.matrices = self.any_matrices and bool(
            not summed or mixed or any(map(_has_matrix_product, self._own))
        )
        self._find_directions()
        self._find_steps(defining)
        self._find_arrays(defining, claims, {*declared, *mixed})

    def _find_directions(self) -> None:
        """Which way vectors lie, by where they stand in products."""
        pairs = [pair for part in self._nodes for pair in _adjacent(part)] if self.any_matrices else []
        own = [pair for part in self._own for pair in _adjacent(part)]
        self.arrays |= {(b.name, len(b.indices)) for a, b in pairs if _is_matrix(a) and b.indices}
        self.arrays |= {
            (a.name, len(a.indices)) for a, b in pairs if _is_matrix(b) and a.indices and _weighs(b)
        }
        self.factors = {a.name for a, b in pairs if not b.capital and not a.indices and _weighs(a)}
        self.rows = any(_on_the_right(a, b) for a, b in own)
        self.columns = any(_is_matrix(a) and _weighs(a) for a, _ in own)
        turned = [p.factors[0] for p in self._own if isinstance(p, tree.Product)]
        self.upright = {t.body.name for t in turned if isinstance(t, Transposed) and isinstance(t.body, Ref)}
        self.upright |= {b.name for a, b in own if _is_matrix(a)}

    def _find_steps(self, defining: Sequence[Node]) -> None:
        found = [ref for side in defining for ref in refs(side)]
        self.stepping = {s[0] for r in found if r.scripts and (s := stepped(r.scripts[0])) and s[1]}
        self.samples = {x for ref in found if ref.label for x in letters(ref.label)} - self.stepping
        # An output that is defined whole, and has two indices in the loss, has a row for each sample.
        heads = {head.name for head in defining[::2] if isinstance(head, Ref) and not head.indices}
        self.batched = any(len(r.indices) == 2 and r.style.letter == "y" and r.name in heads for r in found)

    def _find_arrays(self, defining: Sequence[Node], claims: Sequence[Node], cued: set[str]) -> None:
        """The names that definitions join to an array, and those that they join to a worked number."""
        groups = _connected(defining)
        steps = list(zip(claims[::2], claims[1::2], strict=True))
        for pair in (*zip(defining[::2], defining[1::2], strict=True), *steps):
            parts = [part for side in pair for part in walk(side)]
            if any(_is_cue(part) or (self.any_matrices and _has_matrix_product(part)) for part in parts):
                cued = cued | {part.name for part in parts if isinstance(part, Ref)}
        self.among_arrays = cued.union(*(group for group in groups if group & cued))
        listed = tree.Matrix | tree.Tuple | Transposed
        numeric = [(a, b) for a, b in steps if is_numeric(b) and not isinstance(b, listed)]
        valued = {ref.name for a, b in numeric if "." in b.span.text for ref in refs(a)}
        self.numbers = valued.union(*(group for group in groups if len(group & valued) > 2)) - self.bold

    def counts_to(self, number: int) -> bool:
        """Whether the formulas may rely on an axis having just this length."""
        spelled = any(isinstance(p, tree.Matrix | tree.Tuple) for p in self._nodes)
        spelled = spelled or any(
            isinstance(p, Ref) and p.indices and not letters(*p.indices) for p in self._nodes
        )
        return spelled or (number > 2 and tree.Number(str(number)) in self._nodes)

    def is_marked(self, ref: Ref, count: int | None = None) -> bool:
        """Whether `ref`, with `count` indices, is written or used as an array."""
        key = ref.name, len(ref.indices) if count is None else count
        return key in self.arrays or key in self.heavy

    def marks_arrays(self, ref: Ref) -> bool:
        """Whether the notes set their arrays in bold, so that `ref`, which is not, is a scalar."""
        return len(self.bold) > 1 and not ref.style.bold

    def uses(self, name: str) -> list[Ref]:
        """The references that decide a quantity's axes: those of the definitions, if it is in any."""
        found = self.defining.get(name, [])
        if found and (any(ref.indices for ref in found) or not self.matrices):
            return found
        claimed = self.claimed.get(name, [])
        paired = [ref for ref in claimed if len(ref.indices) > 1 and not ref.capital and not _weighs(ref)]
        # A small letter that is nearly always written whole is a vector, whatever one stray formula does.
        return found + [ref for ref in claimed if ref not in paired or 4 * len(paired) > len(claimed)]


def _connected(defining: Sequence[Node]) -> list[set[str]]:
    """The names, grouped by the definitions that join them."""
    groups: dict[str, set[str]] = {}
    for head, body in zip(defining[::2], defining[1::2], strict=True):
        names = {ref.name for ref in (*refs(head), *refs(body))}
        joined = names.union(*(groups.get(name, ()) for name in names))
        groups |= dict.fromkeys(joined, joined)
    return list({id(group): group for group in groups.values()}.values())


def _by_name(found: Iterable[Ref]) -> dict[str, list[Ref]]:
    groups: dict[str, list[Ref]] = defaultdict(list)
    for ref in found:
        groups[ref.name].append(ref)
    return dict(groups)


def _is_cue(node: Node) -> bool:
    """Whether this is written only of vectors and matrices."""
    if isinstance(node, tree.Product):
        return any(operator in ("odot", "circ", "otimes", "@", "oslash") for operator in node.operators)
    if isinstance(node, tree.Call):
        return node.name in _ARRAY_CALLS and any(not ref.indices for ref in refs(node))
    if isinstance(node, tree.Derivative):
        return node.kind == "nabla"
    return isinstance(node, Transposed | tree.Norm | Component) or (isinstance(node, Ref) and node.style.bold)


def _adjacent(node: Node) -> list[tuple[Ref, Ref]]:
    if not isinstance(node, tree.Product):
        return []
    pairs = zip(pairwise(node.factors), node.operators, strict=True)
    return [
        (a, b)
        for (a, b), operator in pairs
        if operator in (*JUXTAPOSED, "cdot", "@") and isinstance(a, Ref) and isinstance(b, Ref)
    ]


def _is_matrix(ref: Ref) -> bool:
    return ref.capital and not ref.indices and ref.style.letter not in COUNT_LETTERS | LOSS_LETTERS


def _weighs(ref: Ref) -> bool:
    return ref.style.letter in WEIGHTS


def _has_matrix_product(node: Node) -> bool:
    return any(
        (_is_matrix(a) and (_weighs(a) or _weighs(b))) or (_is_matrix(b) and _weighs(b))
        for a, b in _adjacent(node)
    )


def _on_the_right(a: Ref, b: Ref) -> bool:
    """Whether `a b` is a row, or rows, times a weight matrix."""
    data = not _weighs(a) and a.style.letter not in SCALAR_LETTERS | COUNT_LETTERS
    return data and _is_matrix(b) and (_weighs(b) or not a.capital)


@dataclass
class Table:
    """The signatures of a model."""

    survey: Survey
    axes: Axes
    rows: bool = False
    strict: bool = False  # whether the notes say which way their vectors lie
    said: dict[str, str] = field(default_factory=dict)  # "scalar", "vector", "row", "column" or "matrix"
    signatures: dict[str, Signature] = field(default_factory=dict)
    spans: list[tuple[Axis, Expr, dict[str, Axis]]] = field(default_factory=list)  # from index arithmetic
    ends: list[tuple[Axis, Expr]] = field(default_factory=list)  # sizes that stand as an index, as in a^L

    def local(self) -> Table:
        """A table that one step can add its own symbols to."""
        return replace(self, axes=self.axes.copy(), signatures=dict(self.signatures), spans=[], ends=[])

    def known(self, name: str) -> bool:
        return name in self.signatures

    def signature(self, ref: Ref, like: Value | None, entries: bool = False) -> Signature:
        """With `entries`, the equation that asks is written entry by entry."""
        if not self.known(ref.name):
            self.signatures[ref.name] = self._guess(ref, like, entries and not ref.style.bold)
        return self.signatures[ref.name]

    def new(self, ref: Ref, label: str | None, count: int) -> Signature:
        """A signature with open axes. Where the first one steps through layers, the others may
        vary with it.
        """
        first = label or next(iter(letters(*ref.indices[:1])), "")
        at = LABEL if first in self.survey.stepping else None
        axes: list[Axis] = [self.axes.open(at if n else None) for n in range(count + (label is not None))]
        return Signature(
            ref,
            axes,
            label,
            row=self.rows and (self.strict or ref.name not in self.survey.upright),
            loose=not self.strict and ref.name not in self.survey.upright,
        )

    def label_of(self, ref: Ref) -> str | None:
        """The letter of a quantity's label, if it has one anywhere."""
        survey = self.survey
        found = [r.label for r in (ref, *survey.defining.get(ref.name, ())) if r.label]
        if not found and ref.style.letter not in WEIGHTS:
            # A sample label that the definitions drop, where their loss sums over it.
            claimed = [r.label for r in survey.claimed.get(ref.name, ()) if r.label]
            found = [
                x for x in claimed if ref.name not in survey.defining or set(letters(x)) & survey.samples
            ]
        if not found:
            return None
        return next((x for x in letters(*found) if x.islower()), next(iter(survey.stepping), "l"))

    def _guess(self, ref: Ref, like: Value | None, entries: bool) -> Signature:
        uses = self.survey.uses(ref.name) if ref.name in self.survey.defining else [ref]
        uses = [ref] if entries and ref.indices else uses
        arities = {len(use.indices) for use in (ref, *uses)}
        most = max(arities)
        extra = (
            0
            if entries and (ref.name, most) not in self.survey.arrays
            else self._extra(ref, most, len(arities) > 1, like)
        )
        if extra == 1 and self.survey.batched and not most and ref.style.letter in ("x", "y", "t"):
            extra = 2
        signature = self.new(
            max((ref, *uses), key=lambda r: bool(r.scripts)), self.label_of(ref), most + extra
        )
        signature.guessed = bool(extra) and ref.name not in self.said and like is None
        if like is not None and like.rank == 1 and ref.name not in self.survey.upright:
            signature.row = like.shape[0] is None
        if self.said.get(ref.name) in ("row", "column"):
            signature.row, signature.loose = self.said[ref.name] == "row", False
        return signature

    def _extra(self, ref: Ref, most: int, varies: bool, like: Value | None) -> int:
        """How many axes a quantity has beyond the `most` indices that it is written with."""
        survey, letter = self.survey, ref.style.letter
        # The column Y_{:,i} is a vector by its slice, and needs no further axis.
        if varies or ref.name in survey.numbers or tree.Dots(slice=True) in ref.indices:
            return 0
        if ref.name in self.said and not most:
            return {"scalar": 0, "matrix": 2}.get(self.said[ref.name], 1)
        marked = survey.is_marked(ref, most)
        if most and not marked:
            return like.rank if like is not None and like.rank == 1 and survey.matrices else 0
        if not marked and letter in ("w", "x", "theta") and ref.style.sub.isdigit() and not ref.style.bold:
            return 0
        # Among matrices a capital that nothing explains is one too, or its products would commute.
        matrix = survey.matrices and _is_matrix(ref) and ref.name not in survey.defining
        if not marked and (
            not (ref.name in survey.among_arrays or matrix)
            or letter in SCALAR_LETTERS | COUNT_LETTERS - {"K", "H", "B", "D"}
            or survey.marks_arrays(ref)
        ):
            return 0
        if like is not None and not (marked and not like.rank):
            return min(like.rank, 2 if ref.capital or letter in ("y", "t") else 1)
        if most:
            return 2 if ref.capital and letter in WEIGHTS and ref.name not in survey.bold else 1
        if ref.capital or (ref.name in survey.factors and (ref.label or ref.style.sup or ref.style.sub)):
            return 2
        return 1


def is_unshaped(table: Table, node: Node) -> bool:
    """Whether `node` is little more than a quantity of no known shape, and so should follow its
    neighbours.
    """
    node = bare(node)
    if isinstance(node, Power):
        return is_unshaped(table, node.base)
    if isinstance(node, tree.Add):
        return all(is_unshaped(table, term) or isinstance(term, tree.Number) for term in node.terms)
    return isinstance(node, Ref) and not table.known(node.name)
