"""A repair as the author would type it. Whatever is offered has been read back and proved."""

from dataclasses import replace

from symbp.explain.repair.retyping import respelt, retyped
from symbp.notes.judgement.judging import Finding, Judge, sides_of
from symbp.notes.judgement.mending import show
from symbp.notes.names.equations import Equation, Notes
from symbp.notes.syntax import read_given, tree, unparse
from symbp.notes.syntax.tree import Node, walk


def retype(judge: Judge, notes: Notes, equation: Equation, finding: Finding) -> None:
    """Give the finding's suggestion the layout and the spelling of the author's own right side."""
    right = equation.written[1]
    lowered, model = finding.lowered, " = ".join(map(unparse, equation.written))
    after = respelt(finding.suggestion or "", model)
    finding.reason = respelt(finding.reason, model)
    if finding.suggestion and right in (_read(after), _read(finding.suggestion)):
        # The repair is what the author wrote, so it is the reading that is at fault.
        finding.verdict, finding.suggestion, finding.counterexample = "undecided", None, None
        finding.reason, finding.advice = (
            "its notation can be read in more than one way",
            "add brackets, and declare the shapes",
        )
        return
    guesses = [after] if after != finding.suggestion else []
    if lowered is not None and finding.kind not in ("other", "shape"):
        old, new = (_read(side) for side in (respelt(show(lowered, lowered.claim.right), model), after))
        guesses[:0] = retyped(_typed(right), unparse(old), unparse(new)) if old and new else ()
    for guess in guesses:
        node = _read(guess)
        if (
            node
            and judge.attempt(replace(sides_of(equation), right=notes.resolved(node))).verdict == "proved"
        ):
            finding.suggestion = guess
            return


def _typed(side: Node) -> str:
    """The author's own text, unless it leans on macros or rows, or an editor has filled it with braces."""
    text, clean = side.span.text, unparse(side)
    alone = _read(text) == side and not {"&", "%"} & set(text) and r"\\" not in text
    return text if alone and text.count("{") <= 2 * clean.count("{") + 1 else clean


def _read(latex: str) -> Node | None:
    """The expression, if it is read whole and needs no repair."""
    match read_given(f"$${latex}$$").formulas:
        case [formula] if not formula.slips and len(formula.statements) == 1:
            side, *others = formula.statements[0].sides
            return None if others or any(isinstance(part, tree.Unread) for part in walk(side)) else side
    return None
