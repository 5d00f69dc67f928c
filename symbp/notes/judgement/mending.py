"""The words and the proved repair for a refuted step."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

import sympy
from sympy import Expr

from symbp.explain.repair import diagnose
from symbp.network import Claim, Derivative, Size
from symbp.notes.judgement import partials
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.judging import Finding, Judge
from symbp.notes.meaning.claims import Lowered, Sides
from symbp.notes.names.terms import Ref, Transposed, bare, has_derivative, names, refs, stepped, swapped
from symbp.notes.scoping.definitions import closure
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, walk
from symbp.printing.matrix import matrix_tex
from symbp.printing.tex import tex

MAX_EDITS = 60
MAX_PROOFS = 3


def show(lowered: Lowered, expr: Expr) -> str:
    """`expr` in the notation of the step."""
    raised = (
        matrix_tex(lowered.network, expr, lowered.axes, lowered.rows, as_written=True)
        if lowered.arrays
        else None
    )
    return raised or tex(expr, lowered.network, as_written=True)


def explain(judge: Judge, finding: Finding) -> None:
    """Say what is wrong with a step that has a counterexample, and repair it."""
    lowered = finding.lowered
    assert lowered is not None
    claim = partials.held(lowered.network, lowered.claim, finding.direct, judge.losses)
    footing = Footing(judge.model, lowered)
    factors = [f for f in sympy.Mul.make_args(claim.right) if isinstance(f, Derivative)]
    broken = next((f for f in factors if not footing.has_path(f)), None)
    if broken is not None:  # no edit of a product that is 0 tells the author anything
        claim = replace(claim, right=sympy.nan)
    diagnosis = diagnose(lowered.network, claim, matrix=lowered.arrays, rows=lowered.rows)
    finding.kind, finding.reason = diagnosis.kind, diagnosis.words
    if broken is not None:
        of, by = (tex(part, lowered.network) for part in (broken.expression, broken.variable))
        finding.kind, finding.reason = "other", f"${of}$ does not depend on ${by}$, so this chain is 0"
    if diagnosis.repaired is not None:
        finding.repaired = diagnosis.repaired
        finding.suggestion = show(lowered, diagnosis.repaired)


def mend_shapes(judge: Judge, sides: Sides, finding: Finding) -> Finding:
    """Shapes that cannot agree refute a step if the notes fix them, or if a transpose or a swap proves it."""
    if not _is_about_model(judge, sides):
        return _unsettled(finding)
    kinds = _linked(sides.right), _edits(sides.right), _misnamed(judge, sides.right)
    changes = chain.from_iterable(islice(kind, MAX_EDITS) for kind in kinds)
    edits = [(replace(sides, right=right), words) for right, words in changes]
    # A proof may take the kernel's whole budget, so only a few edits that agree in numbers get one.
    for edited, words in islice(((e, words) for e, words in edits if judge.seems_true(e)), MAX_PROOFS):
        mended = judge.attempt(edited)
        if mended.verdict == "proved" and mended.lowered is not None:
            suggestion = show(mended.lowered, mended.lowered.claim.right)
            return replace(finding, reason=f"{finding.reason}: {words}", advice="", suggestion=suggestion)
    for left, words in islice(chain(_linked(sides.left), _edits(sides.left)), MAX_EDITS):
        edited = replace(sides, left=left)
        if (
            not isinstance(left, Transposed)
            and judge.seems_true(edited)
            and judge.attempt(edited).verdict == "proved"
        ):
            return replace(finding, reason=f"{finding.reason}: on the left, {words}", advice="")
    if not _are_fixed(judge, sides):
        return _unsettled(finding)
    return replace(finding, advice="", suggestion=_afresh(judge, sides))


def _unsettled(finding: Finding) -> Finding:
    return replace(
        finding, verdict="undecided", reason=f"with the shapes inferred, {finding.reason}", kind=""
    )


def _is_about_model(judge: Judge, sides: Sides) -> bool:
    """Whether the step names only what the model knows, and nothing whose definition is in doubt."""
    model = judge.model
    found = [ref for side in (sides.left, sides.right) for ref in refs(model.expand(side))]
    used = closure([ref.name for ref in found], model.definitions)
    written = any(
        isinstance(p, tree.Matrix | tree.Tuple) for side in (sides.left, sides.right) for p in walk(side)
    )
    return not written and not any(model.table.known(n) and model.table.signatures[n].implied for n in used)


def _are_fixed(judge: Judge, sides: Sides) -> bool:
    """Whether every shape in the step is declared, or follows from those that are."""
    model = judge.model
    left, right = model.expand(sides.left), model.expand(sides.right)
    used = closure([*names(left), *names(right)], model.definitions)
    if any(
        isinstance(p, tree.Derivative) and bare(p.of) != model.scope.loss and not _is_scalar(judge, p.of)
        for s in ((right,) if isinstance(left, tree.Derivative) else (left, right))
        for p in walk(s)
    ):
        return False
    if used & {*model.gaps, *model.doubts} or not model.table.survey.matrices:
        return False
    known = all(
        model.table.known(ref.name) or ref.name in model.words.sizes or ref.name in ("I", "e")
        for side in (left, right)
        for ref in refs(side)
    )
    free = [s for name, s in model.table.signatures.items() if name in used - {*model.bodies}]
    declared = {d.subject.name for d in model.scope.declarations if isinstance(d.subject, Ref)}
    matrices = [s.ref.name in declared for s in free if s.rank > 1]
    anchored = all(matrices) if matrices else all(s.ref.name in declared for s in free if s.rank)
    derived = has_derivative(left) or has_derivative(right) or bool(used & model.backward)
    axes = model.table.axes
    lengths = [axes.close(axis).hi for s in free for axis in s.axes[len(s.axes) - s.whole :]]
    unnamed = any(size.name in axes.anonymous for length in lengths for size in length.atoms(Size))
    return known and anchored and derived and not unnamed


def _is_scalar(judge: Judge, node: Node) -> bool:
    first = next(judge.readings(Sides(node, node)), None)
    return isinstance(first, Lowered) and not first.axes


def _afresh(judge: Judge, sides: Sides) -> str | None:
    """A proved right side for the left one."""
    lowered = next(judge.readings(replace(sides, right=sides.left)), None)
    if not isinstance(lowered, Lowered) or Footing(judge.model, lowered).against_refutation():
        return None
    claim = Claim(lowered.claim.left, sympy.nan, lowered.claim.ranges, lowered.claim.conditions)
    repaired = diagnose(lowered.network, claim, matrix=True, rows=lowered.rows).repaired
    return None if repaired is None else show(lowered, repaired)


def _misnamed(judge: Judge, side: Node) -> Iterator[tuple[Node, str]]:
    """`side` with one quantity in the place of its namesake from another layer."""
    for ref in refs(side):
        for signature in judge.model.table.signatures.values():
            other = signature.ref
            if (
                other.name != ref.name
                and other.style.base == ref.style.base
                and len(other.scripts) == len(ref.scripts)
            ):
                yield (
                    swapped(side, ref, replace(ref, name=other.name, style=other.style)),
                    f"{ref.tex} should be {other.tex}",
                )
        if ref.label is not None and (step := stepped(ref.label)):
            for shift in (step[1] - 1, step[1] + 1):
                label: Node = tree.Add(
                    (tree.Symbol(step[0]), tree.Number(str(abs(shift)))), ("+", "+" if shift > 0 else "-")
                )
                yield swapped(side, ref, replace(ref, label=label)), f"{ref.tex} is of the wrong layer"


def _linked(side: Node) -> Iterator[tuple[Node, str]]:
    """`side` with a link of its chain rule closed: `∂J/∂u ∂v/∂w` as `∂J/∂v ∂v/∂w`."""
    for product in (part for part in walk(side) if isinstance(part, tree.Product)):
        for n, (outer, inner) in enumerate(pairwise(product.factors)):
            if isinstance(outer, tree.Derivative) and isinstance(inner, tree.Derivative):
                by, of = bare(outer.by[0]), bare(inner.of)
                if isinstance(by, Ref) and isinstance(of, Ref) and by.name != of.name:
                    words = f"the chain rule goes from {by.tex} in one factor to {of.tex} in the next"
                    yield swapped(side, product, _with(product, {n: replace(outer, by=(of,))})), words


def _toggled(node: Node) -> Node:
    return node.body if isinstance(node, Transposed) else Transposed(node)


def _edits(side: Node) -> Iterator[tuple[Node, str]]:
    """`side` with one transpose more or less, with two factors swapped, or with both."""
    products = [part for part in walk(side) if isinstance(part, tree.Product)]
    for product in products:
        for n, factor in enumerate(product.factors):
            if refs(factor):
                words = (
                    "a transpose is in excess" if isinstance(factor, Transposed) else "a transpose is missing"
                )
                yield swapped(side, product, _with(product, {n: _toggled(factor)})), words
    if isinstance(side, Transposed) or not isinstance(side, tree.Derivative):
        yield _toggled(side), "the whole side is transposed"
    for product in products:
        for n, operator in enumerate(product.operators):
            a, b = product.factors[n : n + 2]
            if operator in (*JUXTAPOSED, "cdot", "times", "@", ".", "*") and refs(a) and refs(b):
                yield (
                    swapped(side, product, _with(product, {n: b, n + 1: a})),
                    "the factors are in the wrong order",
                )
                words = "the factors are in the wrong order, and so is a transpose"
                for x, y in ((_toggled(b), a), (b, _toggled(a)), (_toggled(b), _toggled(a))):
                    yield swapped(side, product, _with(product, {n: x, n + 1: y})), words
                yield (
                    swapped(side, product, _with(product, {n: _toggled(a), n + 1: _toggled(b)})),
                    "the wrong factor is transposed",
                )


def _with(product: tree.Product, factors: dict[int, Node]) -> Node:
    return replace(product, factors=tuple(factors.get(n, factor) for n, factor in enumerate(product.factors)))
