"""Equations that are not meant as identities, or not in the plain sense."""

import re
from collections import defaultdict

from symbp.network import Derivative
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import Equation
from symbp.notes.names.terms import (
    Ref,
    bare,
    bound_by,
    has_derivative,
    is_number,
    is_numeric,
    refs,
)
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import Node, walk

_HEDGE = re.compile(
    r"\b(if|when|whenever|without|unless|as long as|provided|region|regime|case"
    r"|is (in)?active|dead|violated|misclassified|on a mistake|an? (in)?active)\b"
    r"|如果|若|假如|时[，,]|区域|区间|误分|错分|分错|分类(错误|正确)|的(样本|神经元)[：:，,]",
    re.IGNORECASE,
)
_OTHER_MODEL = re.compile(
    r"\b(instead|pretend|straight-through|you might think|one might think)\b"
    r"|\b((a single|only one|just one) (sample|example|unit|output))\b"
    r"|\b(some|other|many) (sources|authors|books|texts|people)\b|有的(书|资料|文献)|有些(书|资料|文献)"
    r"|(\bif\b|若|如果|假如)[^,，;.。]{0,30}(linear|cross.entropy|softmax|线性|交叉熵)"
    r"|\b(had we|would|that convention|leaves out|drop the bias|at (inference|test) time)\b"
    r"|作为对比|忽略偏置|推理时|都是常数"
    r"|改用|换成|只有一个|单个样本|误以为",
    re.IGNORECASE,
)
_LOCUS = re.compile(
    r"\b(?:(?:hyper-?)?planes?|boundary|(?:decision|separating|straight|the) (?:line|surface))\b"
    r"|平面|边界|直线|决策面|分[界类割离隔][线面]",
    re.IGNORECASE,
)
PREMISE = "it does not hold in general, and reads as a premise, an example or an equation to solve"


def in_words(footing: Footing, equation: Equation, settled: bool) -> Doubt | None:
    """A case that only the sentence gives. `settled` tells that the left side has another, proved, value."""
    case = _HEDGE.search(equation.sentence) if footing.is_piecewise and not equation.conditions else None
    found = case or (_HEDGE.search(equation.sentence) if settled and not equation.conditions else None)
    found = found or _OTHER_MODEL.search(equation.sentence)
    if not found:
        return None
    reason = f'it may hold only in the case that its sentence gives in words ("{found[0]}")'
    return Doubt(
        reason, "state that case as a formula: a condition at the end of the row, or a new definition"
    )


def is_locus(equation: Equation) -> bool:
    """Whether it is `wᵀx + b = 0` in a sentence about a hyperplane, whose points it defines."""
    points = any(ref.style.letter == "x" for ref in refs(equation.left)) and not has_derivative(equation.left)
    level = is_numeric(equation.right) or (
        isinstance(equation.right, Ref) and equation.right.style.letter in ("theta", "b")
    )
    return points and level and not isinstance(equation.left, Ref) and bool(_LOCUS.search(equation.sentence))


def other_base(equation: Equation, base: str | None) -> Doubt | None:
    """A factor ln 2 betrays logarithms to the base 2."""
    calls = [p for side in (equation.left, equation.right) for p in walk(side) if isinstance(p, tree.Call)]
    if base is None and any(
        call.name in ("log", "ln") and call.arguments and is_number(bare(call.arguments[0])) for call in calls
    ):
        return Doubt("its logarithms may have another base than e", r"write the base, as in $\log_2$")
    return None


def other_set(footing: Footing, equation: Equation) -> Doubt | None:
    """Sizes with different names are independent, but a set may have m members, or be part of another."""
    model = footing.model
    sides = [
        equation.left,
        equation.right,
        *(d.body for n, d in model.definitions.items() if n in footing.names),
    ]
    ends: dict[tuple[str, int], set[Node]] = defaultdict(set)
    sets = []
    for part in (p for side in sides for p in walk(side) if isinstance(p, tree.BigOperator)):
        own = [c.sides[1] for c in part.below if isinstance(c, tree.Relation) and c.kinds == ("in",)]
        running = set(map(tree.Symbol, bound_by(part)))
        for axis in [(r.name, n) for r in refs(part) for n, i in enumerate(r.scripts) if i in running]:
            ends[axis] |= {*own, *filter(None, [part.above])}
            sets += [(axis, whole) for whole in own]
    for axis, whole in sets:
        if len(ends[axis]) > 1:
            reason = f"the notes do not say how the set ${unparse(whole)}$ relates to the other sums' range"
            return Doubt(reason, "give these sums the same range")
    return None


def as_premise(footing: Footing, equation: Equation, derived: bool) -> Doubt | None:
    """Whether the step reads as an equation that is assumed or to be solved, rather than as an identity."""
    claim, loss = footing.claim, footing.network.loss_name
    advice = "if it is no identity, put a `symbp: skip` comment before it"
    zero = is_number(bare(equation.right), "0") or is_number(bare(equation.left), "0")
    by_parameter = [
        d for d in footing.derivatives if isinstance(d, Derivative) and loss in footing.closure(d.expression)
    ]
    total = (
        isinstance(equation.left, tree.BigOperator)
        and is_number(equation.right, "1")
        and not footing.derivatives
    )
    if total or (zero and (by_parameter or not footing.derivatives)):
        return Doubt(PREMISE, advice)
    if footing.abstract and not footing.names and not footing.derivatives:
        return Doubt(
            f"the function {footing.show(footing.abstract[0])} is not defined",
            "define it, in the notes or with --given",
        )
    if derived or has_derivative(equation.left) or has_derivative(equation.right):
        return None
    calls = [[p for p in walk(s) if isinstance(p, tree.Call)] for s in (equation.left, equation.right)]
    if calls == [[equation.left], []] and calls[0][0].name in ("log", "ln"):
        return Doubt("it reads as the statement of a model", advice)
    free = [{name for name in side if footing.is_free(name)} for side in (footing.left, footing.right)]
    lone = any(isinstance(side, Ref) for side in (equation.left, equation.right))
    primed = any(getattr(part, "primes", 0) for part in walk(equation.left))
    if (
        isinstance(equation.left, tree.BigOperator)
        and equation.display
        and footing.left - free[0]
        and not footing.abstract
    ):
        return None
    if (
        (free[0] != free[1] and not primed)
        or lone
        or (footing.abstract and not primed)
        or (claim.conditions and not refs(equation.right))
    ):
        return Doubt(PREMISE, advice)
    return None
