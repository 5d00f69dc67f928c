"""All the steps of one model, and the verdicts that turn on its other steps: layouts, direct derivatives,
rivals.
"""

from collections import defaultdict
from collections.abc import Sequence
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
from symbp.notes.judgement.premises import in_words, is_locus
from symbp.notes.judgement.retyping import retype
from symbp.notes.judgement.suppositions import Cases
from symbp.notes.judgement.thresholds import with_step
from symbp.notes.judgement.updates import other_descent
from symbp.notes.meaning.fallbacks import readable_model
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt
from symbp.notes.meaning.values import Mismatch
from symbp.notes.names.equations import GIVEN, Equation, Notes, is_backward, is_name
from symbp.notes.names.terms import (
    Applied,
    Faulty,
    Power,
    Ref,
    Shorthand,
    has_derivative,
    is_numeric,
    names,
    refs,
)
from symbp.notes.prose import Fact
from symbp.notes.scoping.definitions import (
    Definition,
    closure,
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

MOST_RIVALS = 12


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
        self._rivals()
        self._direct_derivatives()
        self._premises()
        self._accumulations()
        self._special_cases()
        self._returns()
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
                self.findings[equation] = by_algebra(self.model, equation) or finding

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
        if finding.verdict == "undecided":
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

    def _rivals(self) -> None:
        """A forward quantity that is stated again, differently: a step may go by either statement."""
        rivals = [
            r for r in self.scope.rivals if getattr(self.findings.get(r.equation), "verdict", "") != "proved"
        ]
        for rival in rivals:
            finding = self.findings.get(rival.equation)
            if (
                finding is not None
                and finding.verdict in ("refuted", "undecided")
                and finding.kind != "other"
            ):
                self.findings[rival.equation] = undecided(
                    _two_definitions(self.scope.definitions.get(rival.name), rival)
                )
        rivals = [
            r
            for r in rivals
            if r.name in self.scope.definitions and self.scope.definitions[r.name].equation.origin != GIVEN
        ]
        for equation, finding in self.findings.items():
            if rivals and finding.verdict in ("refuted", "undecided", "unread") and not finding.agrees:
                self._under_rivals(equation, [r for r in rivals if r.equation is not equation])

    def _under_rivals(self, equation: Equation, rivals: list[Definition]) -> None:
        roots = [
            *names(equation.left),
            *names(equation.right),
            *([self.scope.loss.name] if self.scope.loss else []),
        ]
        used = closure(roots, self.scope.definitions)
        rivals = [rival for rival in rivals if rival.name in used]
        earlier = [rival for rival in rivals if rival.equation.position <= equation.position]
        latest = tuple({rival.name: rival for rival in earlier}.values())
        refuted = self.findings[equation].verdict == "refuted"
        singles = [(rival,) for rival in (earlier[::-1] + rivals if refuted else earlier[::-1])]
        for chosen in list(dict.fromkeys([latest, *singles]))[: MOST_RIVALS if refuted else 3]:
            if not chosen:
                continue
            found = self.judge.supposing(chosen, *chosen).attempt(sides_of(equation))
            if (
                found.verdict == "proved"
                and not found.direct
                and all(r in earlier and not r.equation.derived for r in chosen)
            ):
                lines = " and ".join(str(rival.equation.sign.span.line) for rival in chosen)
                self.findings[equation] = replace(found, reason=f"by the definition on line {lines}")
                return
            if refuted and found.verdict != "refuted" and not self._superseded(chosen, equation, found):
                self.findings[equation] = undecided(
                    _two_definitions(self.scope.definitions[chosen[-1].name], chosen[-1])
                )

    def _superseded(self, rivals: Sequence[Definition], step: Equation, found: Finding) -> bool:
        """Whether they were stated more fully before the step, and leave it open only for want of a name."""
        if found.verdict != "undecided" or found.agrees or found.lowered is None:
            return False
        full = self.scope.definitions
        return all(
            rival.equation.position < full[rival.name].equation.position <= step.position
            and not set(rival.reads) <= {*full, *closure([rival.name], full)}
            for rival in rivals
        )

    def _premises(self) -> None:
        """A counterexample counts only if it meets what the notes require of the inputs, so any unused
        premise bars it.
        """
        if any(f.value == "restricted" and not f.subjects for f in self.scope.facts):
            data = [
                s.ref
                for name, s in self.model.table.signatures.items()
                if s.ref.style.letter in ("x", "X") and name not in self.model.bodies
            ]
            self.scope.facts += [
                replace(f, subjects=tuple(data))
                for f in self.scope.facts
                if f.value == "restricted" and not f.subjects
            ]
        premises = [
            ({ref.name}, f"what the notes require of {ref.tex}")
            for ref in self.scope.said("property", "restricted")
        ]
        solving = False  # what follows a gradient set to zero is its solution, and no premise
        planes: dict[int, list[tuple[set[str], str]]] = defaultdict(list)  # by section
        for equation, finding in self.findings.items():
            written = (
                {ref.name for side in (equation.left, equation.right) for ref in refs(side)}
                - self.model.words.sizes
                - {"I"}
            )
            inputs = (
                written and not written & set(self.model.definitions) and not has_derivative(equation.left)
            )
            solving = solving or (
                has_derivative(equation.left)
                and is_numeric(equation.right)
                and finding.verdict == "undecided"
            )
            if finding.verdict == "undecided" and not finding.agrees and is_locus(equation):
                self.findings[equation] = Finding("definition")
                planes[equation.section].append((written, f"the equation on line {equation.sign.span.line}"))
            elif (
                finding.verdict == "undecided"
                and not solving
                and inputs
                and not any(isinstance(s, Applied) for s in (equation.left, equation.right))
            ):
                premises.append((written, f"the equation on line {equation.sign.span.line}"))
            elif finding.verdict == "refuted":
                used = Footing(self.model, finding.lowered).names if finding.lowered else written
                # The points of a plane have no bearing on a gradient.
                slope = is_backward(equation, self.model.backward)
                bearing = premises + ([] if slope else planes[equation.section])
                for _, words in (p for p in bearing if p[0] <= used - set(self.model.definitions)):
                    self.findings[equation] = undecided(
                        Doubt(
                            f"it may rest on {words}, which is not used",
                            "put that condition into a definition",
                        )
                    )
                    break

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

    def _returns(self) -> None:
        """Under the heading "Back to linear regression", an earlier model may be meant."""
        back = {fact.section for fact in self.scope.facts if (fact.kind, fact.value) == ("departure", "back")}
        back -= {d.equation.section for d in self.scope.definitions.values() if not d.backward}
        later = self.scope.equations[:1] != self.notes.equations[:1]
        for equation, finding in self.findings.items():
            if later and finding.verdict == "refuted" and equation.section in back:
                doubt = Doubt("its heading goes back to an earlier model", "restate that model's equations")
                self.findings[equation] = undecided(doubt)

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


def _two_definitions(chosen: Definition | None, rival: Definition) -> Doubt:
    lines = [d.equation.sign.span.line for d in (chosen, rival) if d is not None]
    if chosen is not None and chosen.equation.origin == GIVEN:
        return Doubt(f"{rival.head.tex} is given otherwise", "mend this line, or what is given")
    if len(lines) < 2:
        return Doubt(
            f"this would define {rival.head.tex} through itself", "give the new quantity another name"
        )
    reason = f"{rival.head.tex} is defined one way on line {lines[0]} and another on line {lines[1]}"
    return Doubt(reason, "mend one of them, or start the second model under a heading")
