"""Worked examples: steps that put numbers in for the inputs, and are good to the digits that they print."""

from flint import arb

from symbp.counterexamples import Counterexample, Point, Undefined
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.judging import Finding, Judge, undecided
from symbp.notes.meaning.claims import Lowered, Sides
from symbp.notes.meaning.readings import Doubt
from symbp.notes.names.equations import Equation
from symbp.notes.names.terms import Ref, bare, is_numeric, refs, swapped
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, Number, children, walk

# Rounded results feed later ones, so a step is refuted only where it misses by several times its
# own rounding.
SLACK = 5


class Arithmetic:
    """The numbers that one model's notes give to its quantities, as far as they have been read."""

    def __init__(self, judge: Judge) -> None:
        self.base = judge
        self.values: dict[str, Definition] = {}
        self.exact: set[str] = set()  # the decimals that are inputs, rather than rounded results
        self.several = False  # whether an input has had two values, so that it is unclear which a step means
        equations = judge.model.scope.equations
        self.printed = {
            e.right
            for e in equations
            if not isinstance(e.left, Ref) or e.left.name in judge.model.definitions
        }
        self.worked = any(is_numeric(e.right) and refs(e.left) and _decimals(e.right) for e in equations)

    def judge(self, equation: Equation, general: Finding, end: Node) -> Finding:
        """The verdict on a step with numbers that is not proved in `general`. Its chain ends in `end`."""
        left, right = equation.left, equation.right
        if not is_numeric(right) and not (self.worked and _decimals(left) + _decimals(right)):
            return self._in_this_example(equation, general)
        if self._learn(equation):
            return Finding("definition")
        if not self.worked and not self.values:
            return general
        valued = self.base.supposing(tuple(self.values.values()), *self.values.values())
        sides = [_evaluate(valued, side) for side in (left, right)]
        if sides[0] is not None and sides[1] is not None:
            found = (
                self._compare(valued, equation, sides[0], sides[1]) if self.worked or refs(left) else general
            )
            if found.verdict == "refuted" and self.several and refs(left):
                doubt = Doubt("an input has had several values", "give each value a name of its own")
                return undecided(doubt) if general.verdict == "refuted" else general
            return found
        if (
            isinstance(right, tree.Matrix)
            and is_numeric(right)
            and (matrix := self._entries(valued, equation))
        ):
            return matrix
        if isinstance(left, Ref) and is_numeric(right) and left.name not in self.base.model.backward:
            self.values[left.name] = Definition(left, end if is_numeric(end) else right, equation)
            return Finding("definition")
        if general.verdict == "unread" or not (self.worked and _decimals(right)):
            return general
        return undecided(
            Doubt(
                "the notes give no number for some quantity in it",
                "state the value of each input, as in $x_1 = 0.5$",
            )
        )

    def assign(self, equation: Equation) -> None:
        """After `w ← …`, a step may mean the old value or the new."""
        self.several |= any(ref.name in self.values for ref in refs(equation.left))

    def _entries(self, valued: Judge, equation: Equation) -> Finding | None:
        """A matrix of results. Rounded ones can be confirmed only where they happen to be exact."""
        found = valued.attempt(Sides(equation.left, equation.right))
        footing = Footing(valued.model, found.lowered) if found.lowered else None
        if footing is None or any(map(footing.is_free, footing.names)):
            return None
        if found.verdict == "proved":
            return Finding("proved", "for the numbers given")
        witness = found.counterexample
        if witness is None or self.several or _decimals(equation.right) or footing.abstract:
            return None
        reason = f"with the numbers given, an entry is {witness.left}, not {witness.right}"
        return Finding("refuted", reason, counterexample=witness, kind="other")

    def _in_this_example(self, equation: Equation, general: Finding) -> Finding:
        put_in = self.worked or not refs(equation.right)  # as in f(wx + b) = f(0)
        if general.verdict == "refuted" and put_in and self.values:
            valued = self.base.supposing(tuple(self.values.values()), *self.values.values())
            left, right = (_evaluate(valued, side) for side in (equation.left, equation.right))
            if left is not None and right is not None and left.overlaps(right):
                return undecided(
                    Doubt("it holds for the numbers given, but not in general", "check its signs and bars")
                )
        return general

    def _learn(self, equation: Equation) -> bool:
        """Take the values of inputs from `x = 0.5`, or from a formula that is copied with numbers in it."""
        pairs = _matched(equation.left, equation.right)
        model = self.base.model
        inputs = [
            (r, v)
            for r, v in pairs or ()
            if (r.name not in model.definitions or (r.name in self.values and not self.worked))
            and not r.scripts
            and r != model.scope.loss
        ]
        lone = isinstance(equation.left, Ref)
        new = [(ref, value) for ref, value in inputs if lone or ref.name not in self.values]
        if not (lone or self.worked):
            return False
        for ref, value in new:
            self.several |= ref.name in self.values and self.values[ref.name].body != value
            self.values[ref.name] = Definition(ref, value, equation)
            self.exact |= {number.text for number in _decimals(value) if len(number.text) < 6}
        return bool(new)

    def _compare(self, valued: Judge, equation: Equation, left: arb, right: arb) -> Finding:
        tolerance = self._rounding(valued, equation.left, left, False) + self._rounding(
            valued, equation.right, right, True
        )
        gap = abs(left - right)
        if gap <= tolerance or (
            tolerance.is_zero() and valued.attempt(Sides(equation.left, equation.right)).verdict == "proved"
        ):
            return Finding("proved", "for the numbers given, to the digits printed")
        shown = [str(float(x.mid().str(12, radius=False))) for x in (left, right)]
        if not gap > SLACK * tolerance:
            return undecided(
                Doubt(f"the left side is {shown[0]}, which differs in the last digits", "print more digits")
            )
        found = Counterexample({}, {}, {}, {}, *shown)
        reason = f"with the numbers given, the left side is {shown[0]} and the right side {shown[1]}"
        return Finding("refuted", reason, counterexample=found, kind="other")

    def _rounding(self, valued: Judge, side: Node, value: arb, result: bool) -> arb:
        """How far a side may move if each rounded decimal in it is off by half a unit in its last place."""
        total = arb(0)
        alone = len(list(walk(bare(side)))) <= 2
        for number in _decimals(side):
            places = len(number.text.partition(".")[2])
            if (alone and result) or (
                (places > 2 or number in self.printed) and number.text not in self.exact
            ):
                moved = _evaluate(valued, swapped(side, number, Number(number.text + "5")))
                total += abs(moved - value) * arb("1.0001") if moved is not None else 0
        return total


def _decimals(node: Node) -> list[Number]:
    return [part for part in walk(node) if isinstance(part, Number) and "." in part.text]


def _evaluate(judge: Judge, side: Node) -> arb | None:
    """The value of a scalar side, if the numbers given fix it."""
    lowered = next(judge.readings(Sides(side, Number("0"))), None)
    if not isinstance(lowered, Lowered) or lowered.claim.ranges:
        return None
    footing = Footing(judge.model, lowered)
    lost = any(not footing.has_path(d) for d in footing.derivatives)
    if (
        lost
        or (footing.functions and footing.abstract)
        or any(
            footing.is_free(n) or n in judge.model.gaps or n in judge.model.words.general
            for n in footing.names
        )
    ):
        return None
    if (
        any(r.hi.free_symbols for n in footing.names for r in lowered.network.quantities[n].ranges)
        or lowered.claim.left.free_symbols
    ):
        return None
    try:
        return Point(lowered.network, {}).evaluate(lowered.claim.left, {})
    except Undefined:
        return None


def _matched(symbolic: Node, numeric: Node) -> list[tuple[Ref, Node]] | None:
    """The number in the place of each quantity, if the two trees are otherwise the same."""
    a, b = bare(symbolic), bare(numeric)
    if isinstance(a, Ref):
        return [(a, b)] if is_numeric(b) else [] if a == b else None
    ours, theirs = list(children(a)), list(children(b))
    if type(a) is not type(b) or len(ours) != len(theirs) or (not ours and a != b):
        return None
    if isinstance(a, tree.Add | tree.Call) and _without_children(a) != _without_children(b):
        return None
    pairs = [_matched(x, y) for x, y in zip(ours, theirs, strict=True)]
    return None if None in pairs else [pair for found in pairs for pair in found or ()]


def _without_children(node: Node) -> Node:
    return tree.map_children(node, lambda _: Number("0"))
