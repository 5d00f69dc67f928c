"""The axes of each quantity of a model: declared, inferred from its definition, or guessed from its use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sympy import Expr

from symbp.notes.axes import LABEL, Axes, Axis
from symbp.notes.symbols import COUNT_LETTERS, LOSS_LETTERS, SCALAR_LETTERS
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, walk
from symbp.notes.terms import Power, Ref, Transposed, array_operands, bare, is_numeric, letters, refs, stepped
from symbp.notes.values import Value

WEIGHTS = {"W", "w", "Theta", "theta", "U", "omega", "Omega"}
_ARRAY_CALLS = {"diag", "trace", "rowsum", "colsum", "softmax", "logsoftmax", "logsumexp"}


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
    """How one model writes its quantities. `defining` are the sides of its definitions, and `claims` of the rest, in pairs."""

    def __init__(self, defining: Sequence[Node], claims: Sequence[Node], declared: Collection[str]) -> None:
        nodes = [part for side in (*defining, *claims) for part in walk(side)]
        self.defining = _by_name(ref for side in defining for ref in refs(side))
        self.claimed = _by_name(ref for side in claims for ref in refs(side))
        self.arrays = {(ref.name, len(ref.indices)) for part in nodes for ref in array_operands(part)}
        everything = [ref for found in (*self.defining.values(), *self.claimed.values()) for ref in found]
        self.bold = {ref.name for ref in everything if ref.style.bold}
        own = [part for side in defining or claims for part in walk(side)]
        hidden = {ref.name for ref in everything if ref.indices} & {
            name for name, found in self.defining.items() if not any(ref.indices for ref in found)
        }
        cues = declared or self.bold or self.arrays or hidden or any(map(_is_cue, nodes))
        # Where every definition has its indices, a letter without any is a scalar whatever follows.
        summed = any(isinstance(part, tree.BigOperator) for part in own) and not any(map(_is_cue, own))
        self.matrices = bool(cues) and not (summed and not hidden and not any(map(_has_matrix_product, own)))
        self.any_matrices = bool(cues)
        pairs = [pair for part in nodes for pair in _adjacent(part)] if cues else []
        self.arrays |= {(b.name, len(b.indices)) for a, b in pairs if _is_matrix(a) and b.indices}
        self.arrays |= {
            (a.name, len(a.indices)) for a, b in pairs if _is_matrix(b) and a.indices and _weighs(b)
        }
        self.rows = any(_on_the_right(a, b) for part in own for a, b in _adjacent(part))
        self.columns = any(_is_matrix(a) and _weighs(a) for part in own for a, _ in _adjacent(part))
        self.directed = {
            part.body.name for part in own if isinstance(part, Transposed) and isinstance(part.body, Ref)
        }
        self.directed |= {b.name for part in own for a, b in _adjacent(part) if _is_matrix(a)}
        self.stepping = {
            step[0]
            for found in self.defining.values()
            for ref in found
            if ref.scripts and (step := stepped(ref.scripts[0])) and step[1]
        }
        self.factors = {
            a.name for a, b in pairs if not b.capital and not a.indices and a.style.letter in WEIGHTS
        }
        self.numerals = {
            int(p.text) for p in nodes if isinstance(p, tree.Number) and p.text.isdigit() and len(p.text) < 9
        }
        self.numerals -= (
            {2}
            if not any(
                isinstance(p, tree.Matrix | tree.Tuple)
                or isinstance(p, Ref)
                and not letters(*p.indices)
                and p.indices
                for p in nodes
            )
            else set()
        )
        self.heavy = {(ref.name, len(ref.indices)) for ref in everything if ref.style.bold}
        self.samples = {
            x for found in self.defining.values() for r in found if r.label for x in letters(r.label)
        } - self.stepping
        self.batched = any(
            len(r.indices) == 2
            and not r.capital
            and r.style.letter == "y"
            and r.name in {h.name for h in defining[::2] if isinstance(h, Ref) and not h.indices}
            for found in self.defining.values()
            for r in found
        )
        groups = _connected(defining)
        steps = list(zip(claims[::2], claims[1::2], strict=False))
        cued = {*declared, *hidden}
        for pair in (*zip(defining[::2], defining[1::2], strict=True), *steps):
            if any(_is_cue(p) or (cues and _has_matrix_product(p)) for side in pair for p in walk(side)):
                cued |= {ref.name for side in pair for ref in refs(side)}
        valued = {
            r.name
            for a, b in steps
            if is_numeric(b)
            and "." in b.span.text
            and not isinstance(b, tree.Matrix | tree.Tuple | Transposed)
            for r in refs(a)
        }
        self.numbers = valued.union(*(g for g in groups if len(g & valued) > 2)) - self.bold - {*declared}
        self.among_arrays = cued.union(*(group for group in groups if group & cued))

    def marks_arrays(self, ref: Ref) -> bool:
        """Whether the notes set their arrays in bold, so that `ref`, which is not, is a scalar."""
        return len(self.bold) > 1 and not ref.style.bold

    def uses(self, name: str) -> list[Ref]:
        """The references that decide a quantity's axes: those of the definitions, if it is in any."""
        found = self.defining.get(name, [])
        if found and (any(ref.indices for ref in found) or not self.matrices):
            return found
        return found + self.claimed.get(name, [])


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
    return isinstance(node, Transposed | tree.Norm) or (isinstance(node, Ref) and node.style.bold)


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
    return any(_is_matrix(a) and _weighs(a) or _is_matrix(b) and _weighs(b) for a, b in _adjacent(node))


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
        """A signature with open axes. Where the first one steps through layers, the others may vary with it."""
        first = label or next(iter(letters(*ref.indices[:1])), "")
        at = LABEL if first in self.survey.stepping else None
        axes: list[Axis] = [self.axes.open(at if n else None) for n in range(count + (label is not None))]
        return Signature(
            ref, axes, label, row=self.rows, loose=not self.strict and ref.name not in self.survey.directed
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
        if like is not None and like.rank == 1:
            signature.row = like.shape[0] is None
        if self.said.get(ref.name) in ("row", "column"):
            signature.row, signature.loose = self.said[ref.name] == "row", False
        return signature

    def _extra(self, ref: Ref, most: int, varies: bool, like: Value | None) -> int:
        """How many axes a quantity has beyond the `most` indices that it is written with."""
        survey, letter = self.survey, ref.style.letter
        if varies or ref.name in survey.numbers:
            return 0
        if ref.name in self.said and not most:
            return {"scalar": 0, "matrix": 2}.get(self.said[ref.name], 1)
        marked = (ref.name, most) in survey.arrays or (ref.name, most) in survey.heavy
        if most and not marked:
            return like.rank if like is not None and like.rank == 1 and survey.matrices else 0
        if not marked and letter in ("w", "x", "theta") and ref.style.sub.isdigit() and not ref.style.bold:
            return 0
        if not marked:
            if (
                ref.name not in survey.among_arrays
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
    """Whether `node` is little more than a quantity of no known shape, and so should follow its neighbours."""
    node = bare(node)
    if isinstance(node, Power):
        return is_unshaped(table, node.base)
    if isinstance(node, tree.Add):
        return all(is_unshaped(table, term) or isinstance(term, tree.Number) for term in node.terms)
    return isinstance(node, Ref) and not table.known(node.name)
