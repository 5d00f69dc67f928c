"""From the readings of a step to one verdict: refuted only if every plausible reading is."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice, product

from sympy import Expr

from symbp.counterexamples import Counterexample
from symbp.errors import DefinitionError
from symbp.kernel import Proof
from symbp.network import Claim, Entry, Network
from symbp.notes.judgement import partials
from symbp.notes.judgement.domains import in_own_names, with_entries, with_signs
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.partials import Edge
from symbp.notes.judgement.premises import as_premise, other_base, other_set
from symbp.notes.judgement.suppositions import WELL_KNOWN, Cases, by_case, by_custom, seems_true
from symbp.notes.meaning.claims import Lowered, Sides, lower_step
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt, Layout, each_reading
from symbp.notes.meaning.values import Mismatch
from symbp.notes.names.equations import GIVEN, Equation
from symbp.notes.names.symbols import LOSS_LETTERS
from symbp.notes.names.terms import (
    Applied,
    NotUnderstood,
    Shorthand,
    names,
)
from symbp.notes.scoping.customs import named_function
from symbp.notes.scoping.definitions import Definition
from symbp.notes.syntax import Span, tree
from symbp.notes.syntax.tree import Node, walk
from symbp.results import Verdict
from symbp.verdicts import Undecided, decide


@dataclass
class Finding:
    """A verdict with its grounds. A refutation has a `counterexample`, or else its shapes cannot agree."""

    verdict: Verdict
    reason: str = ""
    advice: str = ""
    lowered: Lowered | None = None
    counterexample: Counterexample | None = None
    direct: frozenset[Edge] = frozenset()  # the derivatives that a proof read with the rest held fixed
    focus: Span | None = None
    kind: str = ""
    agrees: bool = False  # whether the sides were equal wherever tried, though no proof was found
    suggestion: str | None = None
    repaired: Expr | None = None  # the suggestion as an expression
    others: list[Lowered] = field(default_factory=list)  # the other readings that were refuted


type Findings = dict[Equation, Finding]


def undecided(doubt: Doubt, lowered: Lowered | None = None) -> Finding:
    return Finding("undecided", doubt.reason, doubt.advice, lowered)


def sides_of(equation: Equation) -> Sides:
    return Sides(equation.left, equation.right, equation.conditions)


class Judge:
    """Judges steps in one model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._variants: dict[tuple[object, ...], Judge] = {}

    @cached_property
    def losses(self) -> set[str]:
        """The quantities whose derivatives are always total."""
        model = self.model
        found = {
            n for n, s in model.table.signatures.items() if s.ref.style.letter in LOSS_LETTERS and not s.whole
        }
        return found | ({model.scope.loss.name} if model.scope.loss else set())

    @cached_property
    def _only_differentials(self) -> bool:
        """Whether the notes speak of small changes, and nothing shows that d marks a gradient."""
        scope = self.model.scope
        if scope.stated("differentials") != "only" or scope.stated("gradient-prefix") is not None:
            return False
        seeds = [e for e in scope.equations if isinstance(e.left, Shorthand) and names(e.right)]
        return all(_marked(e.right) or any(name[0] == "Δ" for name in names(e.right)) for e in seeds)

    def supposing(self, key: tuple[object, ...], *definitions: Definition) -> Judge:
        if key not in self._variants:
            self._variants[key] = Judge(Model(self.model.scope.supposing(*definitions), self.model.layout))
        return self._variants[key]

    def in_layout(self, layout: Layout) -> Judge:
        if (layout,) not in self._variants:
            self._variants[layout,] = Judge(Model(self.model.scope, layout))
        return self._variants[layout,]

    def readings(self, sides: Sides) -> Iterator[Lowered | NotUnderstood]:
        seen: set[Claim] = set()
        for reading, outcome in each_reading(partial(lower_step, self.model, sides), self.model.layout):
            if isinstance(outcome, Mismatch) and reading.doubts:
                yield NotUnderstood(reading.doubts[0].reason, reading.doubts[0].advice, read=True)
            elif isinstance(outcome, NotUnderstood):
                yield outcome
            elif outcome.claim not in seen and all(self._holds(outcome, claim) for claim in outcome.provisos):
                seen.add(outcome.claim)
                yield outcome

    def _holds(self, lowered: Lowered, claim: Claim) -> bool:
        return isinstance(_decide(lowered, claim), Proof)

    def seems_true(self, sides: Sides) -> bool:
        return any(
            seems_true(_narrowed(lowered), partials.held(lowered.network, lowered.claim, direct, self.losses))
            for lowered in self.readings(sides)
            if isinstance(lowered, Lowered)
            for direct in partials.variants(self._edges(lowered))
        )

    def _edges(self, lowered: Lowered) -> list[Edge]:
        sides = (lowered.claim.left, lowered.claim.right) if self.model.words.reads is None else ()
        return list(
            dict.fromkeys(e for side in sides for e in partials.edges(lowered.network, side, self.losses))
        )

    def attempt(self, sides: Sides, before: Finding | None = None) -> Finding:
        """The verdict by the readings alone. `before` is the step that this one continues."""
        failures: list[Finding] = []
        for outcome in self.readings(sides):
            finding = (
                _failure(outcome) if isinstance(outcome, NotUnderstood) else self._weigh(outcome, before)
            )
            if finding.verdict == "proved":
                return finding
            failures.append(finding)
            if finding.agrees:
                break  # this is the true reading, and another could only spend the kernel's budget again
        if not failures:
            return undecided(
                Doubt("a Jacobian in it is not diagonal", "write it as a matrix, or by its entries")
            )
        lowered = [f for f in failures if f.lowered is not None]
        if unsettled := [
            f
            for f in (*lowered, failures[-1])
            if f.verdict == "undecided" and (f.lowered or "readings" in f.reason)
        ]:
            return unsettled[0]
        first = failures[0] if failures[0].verdict == "refuted" or not lowered else lowered[0]
        if (
            first.lowered is None
            and (blocking := [f for f in failures if f.verdict != "refuted"])
            and not lowered
        ):
            return blocking[0]
        first.others = [f.lowered for f in lowered if f.lowered is not None]
        return first

    def _weigh(self, lowered: Lowered, before: Finding | None) -> Finding:
        footing = Footing(self.model, lowered)
        if doubt := footing.against_any_verdict():
            return undecided(doubt, lowered)
        outcomes: list[Finding] = []
        for direct in partials.variants(self._edges(lowered)):
            if not self._continues(before, lowered, direct):
                continue
            verdict = _decide(lowered, partials.held(lowered.network, lowered.claim, direct, self.losses))
            if isinstance(verdict, Proof):
                doubt = footing.against_proof() or next(iter(lowered.reading.caveats), None)
                return (
                    undecided(doubt, lowered) if doubt else Finding("proved", lowered=lowered, direct=direct)
                )
            if isinstance(verdict, Undecided):
                advice = (
                    "split it into smaller steps" if verdict.agrees else "check its indices and conditions"
                )
                outcomes.insert(
                    0, undecided(footing.against_refutation() or Doubt(verdict.reason, advice), lowered)
                )
                if verdict.agrees:
                    return replace(outcomes[0], agrees=True)
            else:
                outcomes.append(Finding("refuted", lowered=lowered, counterexample=verdict, direct=direct))
        return outcomes[0]

    def _continues(self, before: Finding | None, lowered: Lowered, direct: frozenset[Edge]) -> bool:
        """Whether the side that two steps share can be read in this way in the earlier step too."""
        if before is None or before.verdict != "proved" or before.lowered is None:
            return True
        shared = frozenset(partials.edges(lowered.network, lowered.claim.left, self.losses))
        if direct & shared == before.direct & shared:
            return True
        earlier = before.lowered
        claim = partials.held(
            earlier.network, earlier.claim, before.direct - shared | direct & shared, self.losses
        )
        return self._holds(earlier, claim)

    def judge(self, equation: Equation, before: Finding | None, derived: bool, cases: Cases) -> Finding:
        """`derived` tells that the step's chain is a calculation; `cases` are the index pairs that its
        section compares.
        """
        sides = sides_of(equation)
        if self._only_differentials and _marked(sides.left, sides.right):
            advice = "declare the shapes, or state the gradient"
            return self._as_differentials(sides) or undecided(
                Doubt("it is not proved of small changes", advice)
            )
        finding = self.attempt(sides, before)
        if finding.verdict != "proved" and _between_differentials(sides):
            if moving := self._as_differentials(sides):
                return moving
            if finding.verdict == "refuted" and _marked(sides.left, sides.right) & self.losses:
                advice = "declare the shapes, or state the gradient"
                return undecided(Doubt("it is not proved as a step between differentials", advice))
        if finding.verdict != "refuted":
            return finding
        for lowered in finding.others:
            if doubt := self._doubt(Footing(self.model, lowered), equation, derived, cases):
                return undecided(doubt, lowered)
        for unread in (node for node in equation.nearby if isinstance(node, tree.Unread)):
            return undecided(Doubt(unread.reason, unread.advice))
        if equation.words == "or":
            return undecided(
                Doubt("it is one of several alternatives", "derive each alternative under its own heading")
            )
        if equation.nearby and self.seems_true(replace(sides, conditions=sides.conditions + equation.nearby)):
            return undecided(
                Doubt(
                    "it holds only in the case named earlier", "repeat that condition at the end of the row"
                )
            )
        if doubt := self._well_known(equation, finding):
            return undecided(doubt, finding.lowered)
        return finding

    def _as_differentials(self, sides: Sides) -> Finding | None:
        """With every input moving; or else only those that the notes ever give a d."""
        moving = replace(sides, differentials=True)
        if (found := self.attempt(moving)).verdict == "proved":
            return replace(found, reason="read with d as a differential")
        marked = _marked(*self.model.claims, *self.model.scope.mentions)
        still = frozenset(q.name for q in self.model.network.with_role("input")) - marked
        found = self.attempt(replace(moving, still=still)) if still else found
        if found.verdict != "proved" or not marked - self.model.words.computed:
            return None
        if marked & self.losses or self.model.scope.stated("differentials"):
            return replace(found, reason="read with d as a differential, and the other inputs constant")
        return undecided(Doubt("it holds of differentials, not of gradients", 'say "taking differentials"'))

    def _doubt(self, footing: Footing, equation: Equation, derived: bool, cases: Cases) -> Doubt | None:
        return (
            next(iter(footing.lowered.reading.doubts), None)
            or footing.against_refutation()
            or as_premise(footing, equation, derived)
            or self._one_step(footing)
            or other_base(equation, self.model.words.base)
            or other_set(footing, equation)
            or self._detached(footing)
            or by_case(footing, cases)
            or by_custom(footing, [equation.left, equation.right])
        )

    def _detached(self, footing: Footing) -> Doubt | None:
        for ref in self.model.scope.said("detached", *(fact.value for fact in self.model.scope.facts)):
            if ref.name in footing.names and not footing.is_free(ref.name) and footing.derivatives:
                return Doubt(
                    f"the notes hold {ref.tex} constant, which its definition does not",
                    "give the constant its own name",
                )
        return None

    def _one_step(self, footing: Footing) -> Doubt | None:
        """In a recurrence, ∂h/∂W often means the share of one step; so may a name for a direct derivative."""
        network, recurrent = footing.network, footing.graph.recurrent
        for derivative in footing.derivatives:
            top, by = derivative.expression, derivative.variable.name
            named = not footing.claim.left.has(derivative) and not footing.claim.right.has(derivative)
            shared = isinstance(top, Entry) and top.name in recurrent and by not in recurrent
            shared = shared and not any(
                network.quantities[top.name].ranges[0].hi == r.hi for r in network.quantities[by].ranges[:1]
            )
            if shared or (named and partials.edge_of(network, derivative, self.losses)):
                shown = f"the derivative by {footing.show(by)}"
                return Doubt(
                    f"{shown} may be meant to hold the other quantities fixed",
                    "differentiate the loss instead, path by path",
                )
        return None

    def _well_known(self, equation: Equation, finding: Finding) -> Doubt | None:
        """A choice for the undefined functions under which the step holds."""
        sides = [self.model.expand(side) for side in (equation.left, equation.right)]
        calls = {
            p.function.name: p.function
            for d in (*sides, *(d.body for d in self.model.definitions.values()))
            for p in walk(d)
            if isinstance(p, Applied)
        }
        open_ = {name for lowered in finding.others for name in Footing(self.model, lowered).abstract}
        functions = [
            calls[name] for name in sorted(open_) if name in calls and name not in self.model.words.general
        ]
        # ReLU is the identity wherever units are active, so it would excuse every forgotten slope.
        cornered = any(
            isinstance(p, tree.Indicator | tree.Cases)
            or getattr(p, "name", "") in ("max", "relu", "sign", "step")
            for s in sides
            for p in walk(s)
        )
        known = [name for name in WELL_KNOWN if cornered or name != "relu"]
        choices = [(name,) * len(functions) for name in known] + list(product(known, repeat=len(functions)))
        for choice in islice(dict.fromkeys(choices), 50) if functions else ():
            supposed = [named_function(f, name, GIVEN) for f, name in zip(functions, choice, strict=True)]
            judge = self.supposing((*(f.name for f in functions), *choice), *filter(None, supposed))
            if judge.seems_true(sides_of(equation)) or judge._true_by_custom(equation):
                given = [
                    f"--given '{f.template(False, 0)}(u) = {WELL_KNOWN[n]}'"
                    for f, n in zip(functions, choice, strict=True)
                ]
                reason = (
                    f"it holds if {functions[0].tex} is the {choice[0]}, but not for every {functions[0].tex}"
                )
                return Doubt(reason, f"define it, or pass {' '.join(given)}")
        return None

    def _true_by_custom(self, equation: Equation) -> bool:
        first = next(self.readings(sides_of(equation)), None)
        return isinstance(first, Lowered) and bool(by_custom(Footing(self.model, first), []))


def _narrowed(lowered: Lowered) -> Network:
    return with_entries(with_signs(lowered.network, lowered.signs), lowered.fixed)


def _decide(lowered: Lowered, claim: Claim) -> Proof | Counterexample | Undecided:
    try:
        verdict = decide(lowered.network, claim)
        if not isinstance(verdict, Proof):
            narrow = _narrowed(lowered)
            verdict = verdict if narrow is lowered.network else decide(narrow, claim)
    except DefinitionError as error:
        return Undecided(str(error))
    return in_own_names(verdict) if isinstance(verdict, Counterexample) else verdict


def _marked(*sides: Node) -> set[str]:
    """The names that stand behind a d."""
    return {name for side in sides for p in walk(side) if isinstance(p, Shorthand) for name in names(p)}


def _between_differentials(sides: Sides) -> bool:
    kinds = [{type(part) for part in walk(side)} for side in (sides.left, sides.right)]
    return all(Shorthand in found and tree.Derivative not in found for found in kinds)


def _failure(error: NotUnderstood) -> Finding:
    if isinstance(error, Mismatch):
        return Finding("refuted", error.reason, error.advice, kind="shape")
    return Finding("undecided" if error.read else "unread", error.reason, error.advice, focus=error.at)
