"""All the steps of one model, and the verdicts that turn on its other steps."""

from collections import defaultdict
from dataclasses import replace

from symbp.notes.judgement import partials
from symbp.notes.judgement.absorption import with_bias
from symbp.notes.judgement.arithmetic import Arithmetic
from symbp.notes.judgement.excuses import by_values, run_together
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.isolation import by_algebra
from symbp.notes.judgement.judging import Finding, Judge, sides_of, undecided
from symbp.notes.judgement.layouts import try_layouts
from symbp.notes.judgement.mending import explain, mend_shapes
from symbp.notes.judgement.premises import in_words
from symbp.notes.judgement.requirements import heed_premises, lapse_properties
from symbp.notes.judgement.retyping import retype
from symbp.notes.judgement.rivals import try_rivals
from symbp.notes.judgement.suppositions import Cases
from symbp.notes.judgement.thresholds import with_step
from symbp.notes.judgement.updates import other_descent
from symbp.notes.meaning.fallbacks import readable_model
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt
from symbp.notes.meaning.values import Mismatch
from symbp.notes.names.equations import GIVEN, NOTES, Equation, Notes, is_backward, is_name
from symbp.notes.names.terms import (
    Faulty,
    Power,
    Ref,
    Shorthand,
    has_derivative,
    is_numeric,
    names,
)
from symbp.notes.prose import Fact
from symbp.notes.scoping.definitions import (
    is_assignment,
    is_convention,
    is_example,
    is_listing,
    is_point,
    is_value,
)
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import walk


class Review:
    """`findings` has one for each equation of the scope that is not skipped."""

    def __init__(self, scope: Scope, notes: Notes) -> None:
        self.model = readable_model(scope)
        self.scope, self.notes = self.model.scope, notes
        self.judge = Judge(self.model)
        self.arithmetic = Arithmetic(self.judge)
        self.chains: dict[int, list[Equation]] = defaultdict(list)
        for equation in scope.equations:
            self.chains[equation.chain].append(equation)
        self.compared = {pair for pairs in notes.cases.values() for pair in pairs}
        self.findings: dict[Equation, Finding] = {}
        for chain in self.chains.values():
            self._judge_chain(chain)
        try_layouts(self.judge, self.findings, self._in_full)
        self._one_output()
        self._numbers_or_matrices()
        try_rivals(self.judge, self.findings)
        self._direct_derivatives()
        lapse_properties(self.judge, self.findings, {f for f, o in notes.borrowed.items() if o == GIVEN})
        heed_premises(self.model, self.findings)
        self._accumulations()
        self._special_cases()
        self._departures()
        self._overruled()
        for equation, finding in self.findings.items():
            if finding.verdict == "refuted" and finding.kind == "shape":
                self.findings[equation] = mend_shapes(self.judge, sides_of(equation), finding)
            elif finding.verdict == "refuted" and not finding.reason:
                explain(self.judge, finding)
                finding.reason = _stray_partial(equation) + finding.reason
            if finding.verdict == "refuted":
                self.findings[equation] = other_descent(
                    self.judge, equation, self.findings[equation], scope.equations
                )
            if self.findings[equation].suggestion:
                retype(self.judge, notes, equation, self.findings[equation])
            elif finding.verdict in ("undecided", "unread") and self._is_calculation(equation):
                self.findings[equation] = by_algebra(self.judge, equation) or finding

    def _is_calculation(self, equation: Equation) -> bool:
        return equation not in self.scope.settled and not is_name(equation.left)

    def _judge_chain(self, chain: list[Equation]) -> None:
        derived = any(is_backward(equation, self.model.backward) for equation in chain)
        derived = derived or chain[0] in self.scope.settled or is_assignment(chain[0])
        before = None
        for equation in chain:
            if not equation.skipped:
                self.findings[equation] = before = self._judge(
                    equation, before, derived or (before is not None and before.verdict == "proved")
                )
        if is_assignment(chain[0]):
            self.arithmetic.assign(chain[0])

    def _judge(self, equation: Equation, before: Finding | None, derived: bool) -> Finding:
        if equation in self.scope.settled:
            return self._definition(equation)
        if (
            is_assignment(equation)
            or (is_listing(equation) and not is_numeric(equation.right))
            or self._gives_values(equation)
            or (is_convention(equation) and not self.model.table.known(names(equation.left)[0]))
        ):
            return Finding("definition")
        finding = self.judge.judge(equation, before, derived, self._cases(equation))
        if finding.verdict in ("undecided", "refuted"):
            finding = with_step(self.judge, equation, self._cases(equation)) or finding
        if finding.verdict in ("undecided", "refuted"):
            finding = with_bias(self.judge, equation, finding, self.findings)
        if finding.verdict != "proved":
            finding = self.arithmetic.judge(equation, finding, self.chains[equation.chain][-1].right)
        named = is_value(equation) and not self.model.backward & set(names(equation.left))
        if finding.verdict != "proved" and (
            is_listing(equation)
            or (is_example(equation) and not self.model.backward & set(names(equation.left)))
            or ((named or is_point(equation)) and finding.kind != "other")
        ):
            return Finding("definition")
        return finding

    def _gives_values(self, equation: Equation) -> bool:
        """Whether it is the first step of `w_1 = w_2 = 1`."""
        chain = self.chains[equation.chain]
        return (
            equation is not chain[-1]
            and is_value(chain[-1])
            and not set(names(chain[-1].left)) & set(self.model.definitions)
        )

    def _definition(self, equation: Equation) -> Finding:
        """One that only goes beyond what is read here still names its quantity; a faulty one is unread."""
        for name, gap in self.model.gaps.items():
            if gap.definition.equation is equation and gap.definition.name == name:
                error = gap.error
                faulty = (
                    isinstance(error, Mismatch | Faulty)
                    and (gap.definition.name in self.model.needed or not self.model.backward)
                ) or any(isinstance(p, tree.Unread) for p in walk(equation.right))
                reason = f"this definition is not read: {error.reason}"
                return Finding("unread" if faulty else "definition", reason, error.advice, focus=error.at)
        return Finding("definition")

    def _in_full(self, judge: Judge, equation: Equation) -> Finding:
        return judge.judge(equation, None, True, self._cases(equation))

    def _cases(self, equation: Equation) -> Cases:
        return Cases(self.notes.cases.get(equation.section, ()), self.compared)

    def _one_output(self) -> None:
        """A loss with no sum over the outputs may mean that there is only one."""
        refuted = [e for e, f in self.findings.items() if f.verdict == "refuted"] if self.model.summed else []
        judge = Judge(Model(replace(self.scope, one_output=True))) if refuted else self.judge
        for equation in refuted:
            if judge.attempt(sides_of(equation)).verdict != "refuted":
                self.findings[equation] = undecided(
                    Doubt(
                        "it holds only for a single output", "declare the shapes, or sum the loss over them"
                    )
                )

    def _numbers_or_matrices(self) -> None:
        """Capitals with no sign of being matrices are read as numbers, but no proof may need that."""
        known = {ref.name for ref in self.scope.said("property", "scalar")}
        for equation, finding in self.findings.items():
            capitals = [ref for ref in _capitals_together(equation) if ref.name not in known]
            plain = finding.lowered is not None and not finding.lowered.arrays and not self.arithmetic.worked
            if finding.verdict != "proved" or not plain or len(capitals) < 2:
                continue
            fact = Fact("property", "matrix", tuple(capitals), (), equation.sign.span, 0, 0)
            judge = Judge(Model(replace(self.scope, facts=[fact, *self.scope.facts])))
            if judge.attempt(sides_of(equation)).verdict != "proved":
                both = " and ".join(ref.tex for ref in capitals[:2])
                doubt = Doubt(f"it holds if {both} are numbers, not matrices", f'add "{both} are scalars"')
                self.findings[equation] = undecided(doubt)

    def _overruled(self) -> None:
        """A faulty forward equation is reported once, however often it is repeated."""
        for own in self.scope.overruled:
            if own.equation not in self.findings or self.findings[own.equation].verdict == "proved":
                continue
            copies = [e for e in self.findings if e.written == own.equation.written]
            self.findings |= {equation: Finding("definition") for equation in copies}
            reason = f"it is faulty or differs from the network's {own.head.tex}, which was used instead"
            self.findings[own.equation] = undecided(Doubt(reason, "mend its letters and indices"))

    def _special_cases(self) -> None:
        """Under a condition in words, a step may give one branch, or a simpler form of a result that is
        proved.
        """
        proved = {
            self.chains[e.chain][0].left
            for e, f in self.findings.items()
            if f.verdict == "proved" and e.opens
        }
        for equation, finding in self.findings.items():
            if finding.verdict == "refuted" and finding.lowered is not None:
                doubt = in_words(
                    Footing(self.model, finding.lowered), equation, equation.opens and equation.left in proved
                )
                doubt = doubt or by_values(self.judge, equation)
                doubt = doubt or run_together(self.judge, equation, self.chains[equation.chain])
                self.findings[equation] = undecided(doubt) if doubt else finding

    def _departures(self) -> None:
        """Words alone may change the network, or go back to an earlier one, as "Back to regression" does."""
        forward = [d for d in self.scope.definitions.values() if not d.backward and d.equation.chain >= 0]
        later = self.scope.equations[:1] != self.notes.equations[:1]
        for fact in (f for f in self.scope.facts if f.kind == "departure"):
            if any(d.equation.section == fact.section and d.equation.origin == NOTES for d in forward):
                continue
            steps = [e for e in self.findings if e.section == fact.section and e.position >= fact.position]
            for equation in steps if later or not fact.value else ():
                verdict = self.findings[equation].verdict
                if verdict == "refuted" or (
                    verdict == "proved" and not fact.value and has_derivative(equation.left)
                ):
                    reason = (
                        "its heading goes back to earlier models"
                        if fact.value
                        else "the words change the network"
                    )
                    self.findings[equation] = undecided(Doubt(reason, "state that model's equations"))

    def _accumulations(self) -> None:
        """`dx = …` and later `dx = dx + …`: the first is only a share of the gradient."""
        added = [e for e in self.findings if is_assignment(e) and has_derivative(e.left)]
        for equation, finding in self.findings.items():
            left = self.chains[equation.chain][0].left
            # In a loop over time, what is added to step t comes after what step t + 1 hands back.
            adding = (
                e
                for e in added
                if (e.position >= equation.position if e.left == left else names(e.left) == names(left))
            )
            if finding.verdict == "refuted" and (later := next(adding, None)) is not None:
                reason = f"it is only a share of what line {later.sign.span.line} adds to"
                self.findings[equation] = undecided(Doubt(reason, "write the whole gradient as one sum"))

    def _direct_derivatives(self) -> None:
        """A derivative that leaves out paths is right only where a proved total derivative counts them."""
        proved = [(e, f) for e, f in self.findings.items() if f.verdict == "proved" and f.lowered is not None]
        if not any(finding.direct for _, finding in proved):
            return
        totals = [Footing(self.model, f.lowered).derivatives for _, f in proved if f.lowered]
        counted: dict[partials.Edge, bool] = {}
        for equation, finding in proved:
            assert finding.lowered is not None
            network, footing = finding.lowered.network, Footing(self.model, finding.lowered)
            for edge in sorted(finding.direct, key=str):
                if edge not in counted:
                    counted[edge] = any(partials.counts(self.model.network, found, edge) for found in totals)
                through = " and ".join(map(footing.show, edge.omitted))
                finding.reason = f"with {through} held fixed"
                if not counted[edge] and network:
                    reason = f"it leaves out the path from {footing.show(edge.by)} through {through}"
                    self.findings[equation] = undecided(
                        Doubt(reason, "count that path here, or in a total derivative of the loss")
                    )
                    break


def _capitals_together(equation: Equation) -> list[Ref]:
    """The capitals without indices that some product of the step has several of."""
    found: dict[str, Ref] = {}
    for part in (p for side in (equation.left, equation.right) for p in walk(side)):
        factors = [f.base if isinstance(f, Power) else f for f in getattr(part, "factors", ())]
        own = [f for f in factors if isinstance(f, Ref) and f.capital and not f.indices]
        own = [f for f in own if f.style.letter in ("W", "U", "V", "Theta") or f.style.sub or f.label]
        found |= {ref.name: ref for ref in own} if len(set(own)) > 1 else {}
    return list(found.values())


def _stray_partial(equation: Equation) -> str:
    """Words for a lone `∂b` among fractions, which is likelier half of one than a gradient."""
    parts = list(walk(equation.right))
    lone = [p for p in parts if isinstance(p, Shorthand) and p.span.text.startswith((r"\partial", "∂"))]
    if not lone or not any(isinstance(part, tree.Derivative) for part in parts):
        return ""
    return f"${lone[0].span.text}$ stands alone; read as the gradient of the loss, "
