"""What is wrong with a refuted claim, and the smallest change of its right side that the kernel proves.

Edits are tried from the plainest up. A few numeric points sift them, and only a survivor is proved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from sympy import Expr, Rational, S

from symbp.errors import SymbpError
from symbp.explain.repair.editor import Editor
from symbp.explain.repair.edits import sign_edits, small_edits
from symbp.explain.repair.factors import Fitter
from symbp.explain.repair.forms import short_form, with_term
from symbp.explain.repair.paths import forgotten_paths
from symbp.explain.repair.probes import Probes, close
from symbp.explain.repair.trees import Edit, Kind, differing, flattened, is_name, scaled, weight
from symbp.kernel import Proof
from symbp.network import Claim, Derivative, Network
from symbp.network.expressions import add, free_indices
from symbp.render.matrix import axes_of, matrix_tex
from symbp.render.tex import tex
from symbp.verdicts import decide

__all__ = ["Diagnosis", "Kind", "diagnose"]

# The work of one diagnosis, whatever the size of the claim.
MOST_EDITS, MOST_NODES, MOST_PROOFS = 2500, 120_000, 8
_SHORT = 40  # nodes of a formula that can stand in a sentence
_SECOND_FACTORS = (S.NegativeOne, S(2), Rational(1, 2))


@dataclass(frozen=True)
class Diagnosis:
    """`words` say what is wrong. `repaired` is a right side that is proved, if one was found.

    `culprit` is the part of the old right side that is at fault, where it is less than the whole.
    """

    kind: Kind
    words: str
    repaired: Expr | None = None
    culprit: Expr | None = None


def diagnose(
    network: Network,
    claim: Claim,
    show: Callable[[Expr], str] | None = None,
    matrix: bool = False,
    rows: bool = False,
) -> Diagnosis:
    """Why `claim` is false. `show` writes the math in the words; by default as LaTeX between dollars.

    With `matrix` the words speak of whole arrays, whose vectors are `rows` or else columns.
    """
    search = _Search(network, replace(claim, right=flattened(claim.right)), matrix)
    edit = next(filter(search.is_proved, search.likely()), None)
    repaired = edit and edit.result
    edit = edit or search.unexplained()
    words = edit.words.format(*map(show or partial(_as_latex, network, matrix, rows), edit.parts))
    return Diagnosis(edit.kind, words, repaired, edit.culprit)


def _as_latex(network: Network, matrix: bool, rows: bool, expr: Expr) -> str:
    return f"${(matrix and matrix_tex(network, expr, axes_of(network, expr), rows)) or tex(expr, network)}$"


class _Search:
    def __init__(self, network: Network, claim: Claim, matrix: bool) -> None:
        self.network, self.claim, self.matrix = network, claim, matrix
        self.probes = Probes(network, claim)
        self.editor = Editor(network, claim, matrix)
        self.is_arithmetic = self.probes.tell_apart and claim.left.is_number and claim.right.is_number
        self.proofs = 0

    def likely(self) -> Iterator[Edit]:
        """Edits that agree with the left side at every probe, and then a right side derived afresh."""
        if self.is_arithmetic:
            return
        if self.probes.tell_apart and not any(self.probes.targets):
            # Many a nonsensical edit makes a side 0.
            yield from (edit for edit in sign_edits(self.editor) if self.probes.agree(edit.result))
            yield Edit("other", "the left side is {0}", (S.Zero,), S.Zero)
        if self.probes.tell_apart:
            for edit in self.sifted():
                if self.proofs >= MOST_PROOFS:
                    break
                yield edit
        yield from self.afresh()

    def sifted(self) -> Iterator[Edit]:
        network, claim, probes = self.network, self.claim, self.probes
        editor, fitter = self.editor, Fitter(network, claim, probes)
        budget = min(MOST_EDITS, MOST_NODES // weight(claim.right))
        stages = (
            sign_edits(editor),
            fitter.numbers(),
            small_edits(editor),
            forgotten_paths(network, claim, probes),
            fitter.edits(),
        )
        seen, near = {claim.left, claim.right}, []
        for edit in chain.from_iterable(islice(stage, budget) for stage in stages):
            if edit.result in seen or self.is_circular(edit.result):
                continue
            seen.add(edit.result)
            if (value := probes.first(edit.result)) is None:
                continue
            if close(value, probes.targets[0]):
                if probes.agree(edit.result):
                    yield edit
            else:
                near += [(edit, f) for f in _SECOND_FACTORS if close(value * float(f), probes.targets[0])]
        # Two faults at once: an edit that leaves only a sign or a factor 2 wrong.
        for edit, factor in near:
            if probes.agree(result := scaled(edit.result, factor)):
                also = "the sign is wrong" if factor == -1 else f"a factor {{{len(edit.parts)}}} is missing"
                yield replace(
                    edit, words=f"{edit.words}, and {also}", parts=(*edit.parts, factor), result=result
                )

    def afresh(self) -> Iterator[Edit]:
        network, claim = self.network, self.claim
        whole = short_form(network, claim, claim.left)
        # In the middle of a chain the left side is itself a formula, and no repair should be longer.
        longest = 1.25 * min(
            weight(side) for side in (whole, claim.left) if side is whole or not is_name(side)
        )
        if self.probes.tell_apart:
            rest = short_form(network, claim, add(claim.left, scaled(claim.right, S.NegativeOne)))
            result = with_term(network, claim, rest)
            # A term that only cancels what the author wrote would make a longer side than a fresh one.
            if max(weight(result), weight(rest)) <= longest and not self.is_circular(result):
                yield Edit("missing term", "the term {0} is missing", (rest,), result)
        evaluates = claim.left.has(Derivative) and not claim.right.has(Derivative)
        if whole != claim.left and (evaluates or weight(whole) <= longest):
            yield replace(self.unexplained(), result=whole)

    def is_circular(self, result: Expr) -> bool:
        """A right side that names the left one may be true, but is no help."""
        left = self.claim.left
        return is_name(left) and result.has(left) and not self.claim.right.has(left)

    def unexplained(self) -> Edit:
        left, right = self.claim.left, self.claim.right
        if self.is_arithmetic:
            return Edit("other", f"the left side comes to {self.probes.targets[0]:.10g}", (), right)
        known = {index.name for index in free_indices(left, *self.claim.conditions)}
        stray = [index for index in free_indices(right) if index.name not in known]
        if stray and not self.matrix:
            return Edit(
                "index", "the right side depends on {0}, and the left side does not", (stray[0],), right
            )
        ours, theirs = differing(flattened(left), right)
        if theirs != right and max(weight(ours), weight(theirs)) < _SHORT:
            return Edit("other", "{0} is not equal to {1}", (theirs, ours), right, theirs)
        return Edit("other", "the two sides differ", (), right)

    def is_proved(self, edit: Edit) -> bool:
        self.proofs += 1
        with suppress(SymbpError):  # an edit may be ill formed
            return isinstance(decide(self.network, replace(self.claim, right=edit.result)), Proof)
        return False
