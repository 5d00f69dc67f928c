"""From findings to the plain records of `symbp.results`."""

from dataclasses import replace
from fractions import Fraction

from symbp import results
from symbp.counterexamples import Counterexample
from symbp.network import Network
from symbp.notes.judgement.consequences import Story, stories, turns_on
from symbp.notes.judgement.ignorance import Footing
from symbp.notes.judgement.judging import Finding
from symbp.notes.judgement.review import Review
from symbp.notes.meaning.models import Model
from symbp.notes.names.equations import BRACE, GIVEN, NOTES, Equation
from symbp.notes.names.terms import has_derivative, names
from symbp.notes.scoping.customs import DESCENT
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.splitting import Stretch
from symbp.notes.syntax import Document, Span, tree, unparse
from symbp.notes.syntax.tree import Node
from symbp.printing.tex import tex

_SIGNS = {":=": ":=", "=:": "=:", "equiv": r"\equiv", "<-": r"\leftarrow"}


def place(span: Span) -> results.Place:
    end = Span(span.source, max(span.end - 1, span.start), span.end)
    return results.Place(span.line, span.column, end.line, end.column + 1, span.cell)


class Reporter:
    """Collects the reviews of a document's models."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.steps: dict[Equation, results.Step] = {}
        self.stories: dict[Equation, Story] = {}
        self.slips: dict[results.Place, results.Slip] = {}
        self.assumptions: dict[results.Assumed, None] = {}
        self.remarks: list[results.Remark] = []
        self.skipped = 0

    def add(self, review: Review, stretch: Stretch) -> None:
        taken = assumed(review.model) | _borrowed_facts(review)
        self.assumptions |= {results.Assumed(*custom, math=False): None for custom in review.notes.customs}
        slips = [*review.notes.slips, *review.model.slips]
        for equation, finding in review.findings.items():
            rests_on = _rests_on(review, equation, finding, taken)
            self.assumptions |= dict.fromkeys(rests_on)
            rests_on = _rests_on(review, equation, finding, taken, blame=True)
            several = len({e.sign.row for e in review.chains[equation.chain]}) > 1
            self.steps[equation] = _step(equation, finding, rests_on, several)
            slips += (
                finding.lowered.reading.slips
                if finding.lowered and finding.verdict in ("proved", "refuted")
                else []
            )
        self.slips |= {place(s.span): results.Slip(place(s.span), s.message, s.repair) for s in slips}
        self.stories |= stories(review)
        self.skipped += sum(equation.skipped for equation in stretch.equations)
        if stretch.cause is not None:
            message = "a new model starts here: its letters no longer mean what they did above"
            self.remarks.append(results.Remark(message, place(stretch.cause.sign.span)))

    def report(self) -> results.FileReport:
        order = sorted(self.steps, key=lambda equation: (equation.position, self.steps[equation].place.order))
        number: dict[Equation | None, int] = {equation: n for n, equation in enumerate(order)}
        steps = []
        for equation in order:
            story = self.stories.get(equation, Story())
            told = {"follows": number.get(story.follows), "cancels": number.get(story.cancels)}
            steps.append(replace(self.steps[equation], end_right=story.end_right, **told))  # type: ignore[arg-type]
        sources = [f.span.source for f in self.document.formulas]
        return results.FileReport(
            self.document.path,
            tuple(steps),
            tuple(sorted(self.slips.values(), key=lambda slip: slip.place.order)),
            tuple(self.assumptions),
            tuple(self.remarks),
            self.skipped,
            sources={source.cell: source.text for source in sources},
        )


def assumed(model: Model) -> dict[str, results.Assumed]:
    """What was taken for granted, by the name that it defines."""
    found = {
        name: results.Assumed(_statement(definition), _origin(definition.equation.origin))
        for name, definition in model.scope.definitions.items()
        if definition.equation.origin not in (NOTES, DESCENT, BRACE)
    }
    loss = model.scope.loss
    if loss is not None and model.assumed:
        sources = " and ".join(ref.tex for ref in model.assumed)
        found[loss.name] = results.Assumed(
            f"{loss.tex} is some function of {sources}", "as the notes do not define it", False
        )
    if loss is not None and model.summed:
        found[loss.name] = results.Assumed(
            f"{loss.tex} is summed over the outputs", "as its formula gives one value for each", False
        )
    return found


def _borrowed_facts(review: Review) -> dict[str, results.Assumed]:
    found: dict[str, results.Assumed] = {}
    for fact, origin in review.notes.borrowed.items():
        for subject in (
            fact.subjects if fact.kind in ("property", "depends") and fact in review.scope.facts else ()
        ):
            if (name := names(subject)[0]) not in review.scope.definitions:
                found.setdefault(name, results.Assumed(fact.span.text.strip(" .\n"), _origin(origin), False))
    return found


def _origin(origin: str) -> str:
    return "as given" if origin == GIVEN else f"from the network {origin}"


def _statement(definition: Definition) -> str:
    equation = definition.equation
    if equation.chain >= 0:
        return " = ".join(map(unparse, equation.written))
    body = rf"\operatorname{{{definition.body.name}}}(u)" if isinstance(definition.body, tree.Call) else "u"
    return f"{definition.head.template(False, 0)}(u) = {body}"


def _rests_on(
    review: Review,
    equation: Equation,
    finding: Finding,
    assumed: dict[str, results.Assumed],
    blame: bool = False,
) -> tuple[results.Assumed, ...]:
    if finding.verdict not in ("proved", "refuted") or not assumed:
        return ()
    roots = [*names(equation.left), *names(equation.right)]
    if (
        review.scope.loss
        and (has_derivative(equation.left) or has_derivative(equation.right))
        and finding.lowered is None
    ):
        roots.append(review.scope.loss.name)
    used = closure(roots, review.scope.definitions)
    if finding.lowered is not None:
        used |= Footing(review.model, finding.lowered).names
    return tuple(
        item for name, item in assumed.items() if name in used and (not blame or turns_on(finding, name))
    )


def _side(node: Node) -> results.Side:
    return results.Side(
        node.span.text, place(node.span), "" if isinstance(node, tree.Unread) else unparse(node)
    )


def _step(
    equation: Equation, finding: Finding, rests_on: tuple[results.Assumed, ...], rows: bool
) -> results.Step:
    sign, lowered = equation.sign, finding.lowered
    focus = finding.focus if finding.focus and finding.focus.source is sign.span.source else None
    conditions = [c for c in sign.conditions if not isinstance(c, tree.Unread)]
    return results.Step(
        place(sign.span),
        finding.verdict,
        _side(equation.written[0]),
        _side(equation.written[1]),
        sign=_SIGNS.get(sign.kind, "="),
        tag=sign.tag,
        row=sign.row if rows else None,
        chain=equation.chain,
        condition=r",\ ".join(map(unparse, conditions)),
        reason=finding.reason,
        kind=finding.kind,
        advice=finding.advice,
        suggestion=finding.suggestion,
        focus=place(focus) if focus else None,
        counterexample=_witness(lowered.network if lowered else None, finding.counterexample)
        if finding.counterexample
        else None,
        rests_on=rests_on,
    )


def _witness(network: Network | None, found: Counterexample) -> results.Witness:
    values = {tex(entry, network): _number(value) for entry, value in found.values.items()}
    return results.Witness(found.left, found.right, found.sizes, found.indices, values, found.functions)


def _number(value: Fraction) -> str:
    return (
        f"{float(value):g}" if value.denominator.bit_count() == 1 and value.denominator < 100 else str(value)
    )
