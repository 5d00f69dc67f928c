"""One y for two things: notes give a model as `y = f(wx + b)`, and then call the label y too."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf

from symbp.notes.names.equations import NOTES, Equation, Notes, forward_equations, target
from symbp.notes.names.symbols import LOSS_LETTERS, OTHER_LABELS, WEIGHTS
from symbp.notes.names.terms import Ref, bare, has_derivative, names, reachable, refs
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Derivative, Node, walk


def part_labels(notes: Notes) -> None:
    """Rename the output, where a loss sets y against that very output, which would make it 0."""
    equations = [e for e in notes.equations if e.origin == NOTES]
    forward = [(left, e) for left, e in forward_equations(notes) if e.origin == NOTES and left.name[0] != "Δ"]
    bodies = {left.name: e.right for left, e in reversed(forward) if left.name != "y" and left == e.left}
    outputs = [e for left, e in forward if left.name == "y" and left == e.left]
    uses = [e.position for left, e in forward if left.name != "y" and "y" in names(e.right)]
    renamed: set[int] = set()
    for output in outputs:
        # Its part of the notes ends where y is defined anew, after a use.
        first = min((at for at in uses if at >= output.position), default=inf)
        end = min((e.position for e in outputs if e.position > first), default=inf)
        region = [e for e in equations if output.position <= e.position < end]
        readers = [
            (left, e)
            for left, e in forward
            if output.position <= e.position < end and left.name != "y" and "y" in names(e.right)
        ]
        slopes = [p for e in region for s in (e.left, e.right) for p in walk(s) if isinstance(p, Derivative)]
        if any("y" in names(by) for slope in slopes for by in slope.by):
            continue
        free = [r for _, e in readers for r in refs(e.right) if r.name not in bodies and not r.style.sub]
        if any(ref.style.letter in OTHER_LABELS for ref in free):
            continue
        predicted = any("y_hat" in names(by) for slope in slopes for by in slope.by)
        if predicted or any(_compares(left, e.right, output.right, bodies) for left, e in readers):
            renamed |= {e.chain for e in region if _is_about_output(e)}
    for equation in equations:
        if equation.chain in renamed:
            equation.change_refs(_as_output)


def _compares(head: Ref, body: Node, output: Node, bodies: Mapping[str, Node]) -> bool:
    """Whether `body` has y beside a prediction: ŷ, or one from the output's own weights and input."""
    if "y_hat" in names(body) and "y_hat" in bodies:
        return True
    own = (
        {r.name for r in refs(output) if r.style.letter in WEIGHTS},
        {r.name for r in refs(output) if r.style.letter == "x"},
    )
    terms = body.terms if isinstance(body, tree.Add) else (body,)
    others = [{r.name for r in refs(term)} for term in terms if "y" in names(term)]
    for part in (p for p in walk(body) if isinstance(p, tree.Add) and len(set(p.signs)) > 1):
        if any(isinstance(term := bare(t), Ref) and term.name == "y" for t in part.terms):
            others.append(reachable(names(part), lambda name: names(bodies[name]) if name in bodies else ()))
    return head.style.letter in LOSS_LETTERS and any(all(found & kind for kind in own) for found in others)


def _is_about_output(equation: Equation) -> bool:
    """Whether it gives y a formula, or differentiates it."""
    left = equation.left
    if isinstance(left, Derivative):
        return names(left.of) == ["y"]
    head = target(equation)
    return (
        head is not None
        and head.name == "y"
        and bool(refs(equation.right))
        and not has_derivative(equation.right)
    )


def _as_output(ref: Ref) -> Ref:
    return replace(ref, name="y_out") if ref.name == "y" else ref
