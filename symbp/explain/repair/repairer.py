"""The order in which repairs are tried, and the bounds on the work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations, islice, product

from sympy import Basic, Expr, Mul, Rational, S

from symbp.errors import DefinitionError, SymbpError
from symbp.explain.repair.editor import Editor
from symbp.explain.repair.edits import limit_edits, paired_edits, sign_edits, small_edits
from symbp.explain.repair.factors import Fitter
from symbp.explain.repair.forms import short_form, with_term
from symbp.explain.repair.labels import with_one_hot_labels
from symbp.explain.repair.paths import forgotten_paths
from symbp.explain.repair.probes import Probes, Spent, close
from symbp.explain.repair.trees import Edit, differing, divisors, flattened, is_name, scaled, times, weight
from symbp.kernel import Proof
from symbp.network import Apply, Cases, Claim, Derivative, Each, Entry, Indicator, Network
from symbp.network.expressions import add, entries, free_indices, multiply, nodes
from symbp.verdicts import decide

# The candidates of one stage, their nodes, and the survivors that go to the kernel.
MOST_EDITS, MOST_NODES, MOST_PROOFS = 2500, 120_000, 8
_SHORT = 40  # nodes of a formula that can stand in a sentence
_LONG = 500  # nodes of a side that is not worth simplifying
_CASES = {"=": "is", "!=": "is not"}
_SECOND_FACTORS = (S.NegativeOne, S(2), Rational(1, 2))


class Repairer:
    def __init__(self, network: Network, claim: Claim, matrix: bool, rows: bool) -> None:
        self.network, self.claim, self.matrix, self.rows = network, claim, matrix, rows
        self.probes = Probes(network, claim)
        self.editor = Editor(network, claim, matrix, rows)
        self.is_arithmetic = self.probes.tell_apart and claim.left.is_number and claim.right.is_number

    def repair(self) -> Edit | None:
        """The first likely edit that is proved."""
        with suppress(DefinitionError):  # a derivative that symbp does not take costs only the repair
            return next(filter(self.is_proved, self.likely()), None)
        return None

    def likely(self) -> Iterator[Edit]:
        """Edits that agree with the left side at every probe, and then a right side derived afresh."""
        if self.is_arithmetic:
            return
        with suppress(Spent):
            if self.probes.tell_apart and not any(self.probes.targets):
                # Many a nonsensical edit makes a side 0.
                yield from (edit for edit in sign_edits(self.editor) if self.probes.agree(edit.result))
                yield Edit("other", "the left side is {0}", (S.Zero,), S.Zero)
            if self.probes.tell_apart and self.claim.right != 0:
                yield from self.helpful()
        for edit in self.afresh():
            if not self.is_unhelpful(edit.result) and not self.divides_anew(edit):
                yield replace(self.elsewhere, result=edit.result) if self.elsewhere else edit

    def helpful(self) -> Iterator[Edit]:
        edits = (e for e in self.sifted() if not self.is_unhelpful(e.result) and not self.divides_anew(e))
        return islice(edits, MOST_PROOFS)

    def sifted(self) -> Iterator[Edit]:
        network, claim, probes = self.network, self.claim, self.probes
        editor, fitter = self.editor, Fitter(self.editor, probes)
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
            if edit.result in seen:
                continue
            seen.add(edit.result)
            if (value := probes.first(edit.result)) is None:
                continue
            if close(value, probes.targets[0]):
                if probes.agree(edit.result):
                    yield edit
            else:
                near += [(edit, f) for f in _SECOND_FACTORS if close(value * float(f), probes.targets[0])]
        # Two faults at once: an edit that leaves only a sign or a factor 2 wrong, or two of the plainest.
        pairs = islice(paired_edits(editor), budget * is_name(claim.left))
        seconds = (edit.then(_rescaled(edit.result, factor)) for edit, factor in near)
        yield from (edit for edit in chain(seconds, pairs) if probes.agree(edit.result))

    def afresh(self) -> Iterator[Edit]:
        network, claim = self.network, self.claim
        if not is_name(claim.left) and claim.right.has(Derivative):
            return  # between two rows of a chain rule, a formula written out in full is no repair
        if (whole := self.whole) is None:
            return
        # In the middle of a chain the left side is itself a formula, and no repair should be longer.
        longest = 1.25 * min(
            weight(side) for side in (whole, claim.left) if side is whole or not is_name(side)
        )
        # To subtract a right side with derivatives in it, all of them would have to be written out.
        plain = claim.right != 0 and weight(claim.right) < _LONG and not claim.right.has(Derivative)
        if self.probes.tell_apart and plain:
            rest = short_form(network, claim, add(claim.left, scaled(claim.right, S.NegativeOne)))
            result = with_term(network, claim, rest)
            # A term that only cancels what the author wrote would make a longer side than a fresh one.
            if max(weight(result), weight(rest)) <= longest:
                yield Edit("missing term", "the term {0} is missing", (rest,), result)
        evaluates = claim.left.has(Derivative) and not claim.right.has(Derivative)
        if whole != claim.left and _is_readable(whole) and (evaluates or weight(whole) <= longest):
            yield self.compared(flattened(whole))

    @cached_property
    def whole(self) -> Expr | None:
        """The left side written out, if it can be."""
        if any(self.spans_a_recurrence(node) for node in nodes(self.claim.left)):
            return None
        return short_form(self.network, self.claim, self.claim.left)

    def divides_anew(self, edit: Edit) -> bool:
        """A denominator that the true formula lacks fails at a zero where that formula has a value."""
        new = divisors(edit.result) - divisors(self.claim.left) - divisors(self.claim.right)
        if not new or edit.kind == "exponent" or self.whole is None:
            return False
        graph, true = self.network.graph, divisors(self.whole)

        def stands_for(a: str, b: str) -> bool:
            """As σ does for √(v + ε), or the other way round."""
            return a == b or a in graph.reads[b] or b in graph.reads[a]

        return not all(any(stands_for(name, other) for other in true) for name in new)

    @cached_property
    def elsewhere(self) -> Edit | None:
        """Words for a fault that no small edit of the right side mends alone."""
        with suppress(Spent, DefinitionError):
            if self.probes.tell_apart:
                return next(chain(self.on_the_left(), self.given_labels()), None)
        return None

    def on_the_left(self) -> Iterator[Edit]:
        claim = self.claim
        turned = replace(claim, left=claim.right, right=claim.left)
        for edit in islice(limit_edits(Editor(self.network, turned, self.matrix, self.rows)), MOST_PROOFS):
            if self.holds(replace(claim, left=edit.result)):
                yield Edit("other", f"on the left, {edit.words}", edit.parts, claim.right)

    def given_labels(self) -> Iterator[Edit]:
        """What is still wrong if the labels are one-hot, as their author may have taken for granted."""
        for labels, network in with_one_hot_labels(self.network, self.claim):
            other = Repairer(network, self.claim, self.matrix, self.rows)
            right, proviso = self.claim.right, "if {} is one-hot, which is not stated"
            if not other.probes.tell_apart:
                if other.holds(self.claim):
                    yield Edit("other", f"this holds {proviso}", (labels,), right)
            elif edit := next(filter(other.is_proved, other.helpful()), None):
                even = proviso.format(f"{{{len(edit.parts)}}}")
                yield Edit("other", f"{edit.words}, even {even}", (*edit.parts, labels), right)

    def spans_a_recurrence(self, node: Basic) -> bool:
        """The derivative of one step through all the earlier ones has no short form."""
        if not isinstance(node, Derivative) or not free_indices(node.expression):
            return False
        graph, names = self.network.graph, [entry.name for entry in entries(node.expression)]
        between = (n for n in graph.recurrent if any(graph.reaches(n, name) for name in names))
        return node.variable.name not in graph.recurrent and any(
            graph.reaches(node.variable.name, n) for n in between
        )

    def compared(self, whole: Expr) -> Edit:
        """A fresh right side, and how the author's differs from it if the two have parts in common."""
        right = self.claim.right
        lost = list((Counter(Mul.make_args(whole)) - Counter(Mul.make_args(right))).elements())
        if right != 0 and len(lost) + len(Mul.make_args(right)) == len(Mul.make_args(whole)) and lost:
            return Edit("factor", "a factor {0} is missing", (multiply(*lost),), times(right, lost))
        plain = self.unexplained()
        ours, theirs = differing(whole, right)
        if not plain.parts and theirs != right and max(weight(ours), weight(theirs)) < _SHORT:
            return Edit("other", "{0} should be {1}", (theirs, ours), whole)
        return replace(plain, result=whole)

    def is_unhelpful(self, result: Expr) -> bool:
        """A right side that names or copies the left one, or has an idle derivative, is true but no help."""
        left = self.claim.left
        named = is_name(left) and result.has(left) and not self.claim.right.has(left)
        idle = any(self.is_idle(node) and not self.claim.right.has(node) for node in nodes(result))
        return named or idle or flattened(result) == flattened(left)

    def is_idle(self, node: Basic) -> bool:
        """∂x/∂x, or a derivative between two quantities that no path joins."""
        if not isinstance(node, Derivative) or not isinstance(top := node.expression, Entry):
            return False
        return node.variable.name not in self.network.graph.ancestors(top.name) or top == node.variable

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
        if case := self.special_case() or self.elsewhere:
            return case
        ours, theirs = differing(flattened(left), right)
        if theirs != right and max(weight(ours), weight(theirs)) < _SHORT:
            return Edit("other", "{0} is not equal to {1}", (theirs, ours), right)
        return Edit("other", "the two sides differ", (), right)

    def special_case(self) -> Edit | None:
        """Two indices whose being equal, or not, makes the claim true: one kind of entry taken for all."""
        ranges = self.claim.all_ranges() if self.probes.tell_apart and not self.matrix else []
        pairs = ((a.index, b.index) for a, b in combinations(ranges, 2) if (a.lo, a.hi) == (b.lo, b.hi))
        for (a, b), relation in product(islice(pairs, 3), _CASES):
            if self.holds(
                replace(self.claim, conditions=(*self.claim.conditions, Indicator(a, relation, b)))
            ):
                words = f"this holds where {{0}} {_CASES[relation]} {{1}}, but not in general"
                return Edit("other", words, (a, b), self.claim.right)
        return None

    def is_proved(self, edit: Edit) -> bool:
        return self.holds(replace(self.claim, right=edit.result))

    def holds(self, claim: Claim) -> bool:
        with suppress(SymbpError):  # an edit may be ill formed
            return isinstance(decide(self.network, claim), Proof)
        return False


def _rescaled(expr: Expr, factor: Expr) -> Edit:
    words = "the sign is wrong" if factor == -1 else "a factor {0} is missing"
    return Edit("factor", words, (factor,), scaled(expr, factor))


def _is_readable(expr: Expr) -> bool:
    """Nobody writes the slots of an abstract loss, or cases within cases."""
    slots = any(isinstance(node, Apply) and node.slots and node.has(Each) for node in nodes(expr))
    return not slots and sum(isinstance(node, Cases) for node in nodes(expr)) < 2
