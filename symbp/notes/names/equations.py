"""The steps and declarations of a document, with their symbols resolved."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from symbp.notes.names.resolution import Resolver
from symbp.notes.names.symbols import SCALAR_LETTERS, Usage, dimensions
from symbp.notes.names.terms import (
    Applied,
    Ref,
    bare,
    has_derivative,
    is_number,
    is_numeric,
    letters,
    names,
    refs,
    rewrite_refs,
)
from symbp.notes.prose import Fact, read_conditions, read_facts
from symbp.notes.prose.phrases import CONTRAST
from symbp.notes.syntax import PLACEHOLDER, Document, Formula, tree, unparse
from symbp.notes.syntax.tree import Node, Sign, Slip, Statement, walk

NOTES, GIVEN, BRACE = "notes", "given", "brace"
_INDEX_LETTERS = set("ijklmnpqct")
_SIGNS = re.compile(r"(?:\\\{)?\s*(?:\\pm|±)\s*1\s*(?:\\\})?")
STEP_SIGNS = ("=", ":=", "=:", "equiv", "<-")


@dataclass(frozen=True)
class Text:
    """A document and where it comes from: `NOTES`, `GIVEN`, or the name of a network."""

    document: Document
    origin: str = NOTES
    position: int | None = None  # of a comment: how many formulas of the notes come before it


@dataclass(eq=False)
class Equation:
    """One `=` and its sides. `opens` tells that only names stand before its left side in the chain."""

    left: Node
    right: Node
    sign: Sign
    conditions: tuple[Node, ...]
    written: tuple[Node, Node]
    origin: str
    position: int
    section: int
    chain: int
    opens: bool
    display: bool = True
    skipped: bool = False
    words: str = ""  # beside it in the formula: "or", "brace", ...
    sentence: str = ""
    derived: bool = False  # whether its sentence announces a result, as "substituting gives" does
    nearby: tuple[Node, ...] = ()  # conditions from earlier in its section, which may still hold

    @property
    def both(self) -> Node:
        """The two sides as one tree."""
        return tree.Tuple((self.left, self.right))

    def change(self, rewrite: Callable[[Node], Node]) -> None:
        self.left, self.right = rewrite(self.left), rewrite(self.right)

    def change_refs(self, change: Callable[[Ref], Node]) -> None:
        self.change(lambda side: rewrite_refs(side, change))


@dataclass(eq=False)
class Declaration:
    """`subject` ∈ ℝ^sizes."""

    subject: Node
    sizes: tuple[Node, ...]
    origin: str
    position: int


@dataclass
class Notes:
    """All that a document and its givens say."""

    usage: Usage
    equations: list[Equation] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    ranges: list[tuple[int, tree.Range]] = field(default_factory=list)  # with their positions
    facts: list[Fact] = field(default_factory=list)
    mentions: list[Node] = field(default_factory=list)  # formulas with no sign, such as $x_i$
    sections: dict[int, int] = field(default_factory=dict)  # the position at which each starts
    cases: dict[int, set[frozenset[str]]] = field(default_factory=dict)  # the index pairs that each compares
    slips: list[Slip] = field(default_factory=list)
    borrowed: dict[Fact, str] = field(default_factory=dict)  # the origins of facts that are not the notes'
    customs: list[tuple[str, str]] = field(default_factory=list)  # what was taken for granted, and why
    rewrites: list[Callable[[Node], Node]] = field(default_factory=list)

    def resolved(self, node: Node) -> Node:
        """A side from elsewhere, as it would be read in these notes."""
        node = bare(Resolver(self.usage).term(node))
        for rewrite in self.rewrites:
            node = rewrite(node)
        return node

    def change(self, rewrite: Callable[[Node], Node]) -> None:
        """Rewrite every tree."""
        self.rewrites.append(rewrite)
        for equation in self.equations:
            equation.change(rewrite)
            equation.conditions = tuple(map(rewrite, equation.conditions))
        for declaration in self.declarations:
            declaration.subject = rewrite(declaration.subject)
        self.mentions = list(map(rewrite, self.mentions))
        changed = [_with_terms(fact, rewrite) for fact in self.facts]
        pairs = zip(self.facts, changed, strict=True)
        self.borrowed = {new: self.borrowed[old] for old, new in pairs if old in self.borrowed}
        self.facts = changed

    def sides(self) -> Iterator[Node]:
        for equation in self.equations:
            yield equation.left
            yield equation.right


def _with_terms(fact: Fact, change: Callable[[Node], Node]) -> Fact:
    return replace(fact, subjects=tuple(map(change, fact.subjects)), objects=tuple(map(change, fact.objects)))


def gather(texts: Sequence[Text]) -> Notes:
    """Resolve the formulas of `texts` together, so that a letter means the same in all of them."""
    facts = [(text, fact) for text in texts for fact in read_facts(text.document)]
    statements = [s for text in texts for formula in text.document.formulas for s in formula.statements]
    usage = Usage(statements, [fact for _, fact in facts], ())
    gatherer = _Gatherer(Notes(usage))
    for text in texts:
        gatherer.read(text)
    for text, fact in facts:
        fact = _with_terms(fact, gatherer.resolver.term)
        if text.origin != NOTES:
            fact = replace(fact, position=text.position or 0)
            gatherer.notes.borrowed[fact] = text.origin
        gatherer.notes.facts.append(fact)
    return gatherer.notes


def is_name(node: Node) -> bool:
    """Whether `node` is a quantity, or a function of plain quantities, and so could be defined."""
    if isinstance(node, Applied):
        return not node.primes and all(isinstance(argument, Ref | tree.Dots) for argument in node.arguments)
    return isinstance(node, Ref)


class _Gatherer:
    def __init__(self, notes: Notes) -> None:
        self.notes, self.resolver = notes, Resolver(notes.usage)
        self.chains = count()
        self.chain, self.opens = 0, True
        self.nearby: tuple[Node, ...] = ()
        self.derived, self.sentence = False, ""

    def read(self, text: Text) -> None:
        document = text.document
        conditions = read_conditions(document)
        for number, formula in enumerate(document.formulas):
            position = number if text.origin == NOTES else text.position or 0
            if text.origin == NOTES and not formula.skipped:
                self.notes.slips += formula.slips
            around = tuple(map(self._condition, conditions.on.get(number, ())))
            self.nearby = tuple(map(self._condition, conditions.nearby.get(number, ())))
            self.derived = number in conditions.derived
            self.sentence = _words_around(document, number)
            for statement in formula.statements:
                self._note_ranges(statement, around, position)
                if text.origin == NOTES:
                    self.notes.sections.setdefault(formula.section, position)
                    self.notes.cases.setdefault(formula.section, set()).update(_compared(statement))
                self._note_signs(statement, formula, text.origin, position, number in conditions.sources)
                if number not in conditions.sources and not any(_compared(statement)):
                    self._statement(statement, formula, around, text, position)

    def _condition(self, node: Node) -> Node:
        return node if isinstance(node, tree.Symbol) else self.resolver.term(node)

    def _note_ranges(self, statement: Statement, around: tuple[Node, ...], position: int) -> None:
        written = [*statement.sides, *(c for sign in statement.signs for c in sign.conditions)]
        if len(statement.signs) == 2 and all(sign.kind == "<=" for sign in statement.signs):
            written.append(tree.Relation(statement.sides, ("<=", "<=")))
        for node in [
            *(self._condition(n) for n in written if isinstance(n, tree.Range | tree.Relation)),
            *around,
        ]:
            if (found := as_range(node)) is not None:
                self.notes.ranges.append((position, found))

    def _note_signs(
        self, statement: Statement, formula: Formula, origin: str, position: int, case: bool
    ) -> None:
        """Shapes and signs that a statement declares. In a `case`, such as "if z > 0", it
        declares no sign.
        """
        pairs = [(statement.sides[n], statement.sides[n + 1], s.kind) for n, s in enumerate(statement.signs)]
        named = [sign.kind for sign in statement.signs] == ["in", "="]  # y ∈ Y = {+1, -1}
        pairs += [(statement.sides[0], statement.sides[2], "in")] if named else []
        for condition in (c for sign in statement.signs for c in sign.conditions):
            if isinstance(condition, tree.Relation) and condition.kinds == ("in",):
                pairs.append((condition.sides[0], condition.sides[1], "in"))
        for left, right, kind in pairs:
            if kind == "in" and (sizes := dimensions(right)) is not None:
                subject = self.resolver.term(statement.sides[0] if left in statement.sides else left)
                for item in subject.items if isinstance(subject, tree.Tuple) else [subject]:
                    self.notes.declarations.append(
                        Declaration(item, tuple(map(self.resolver.size, sizes)), origin, position)
                    )
            elif (found := _property(right, kind)) and (len(statement.signs) == 1 or named):
                if found in ("signs", "binary") and CONTRAST.search(self.sentence):
                    continue
                subject = self.resolver.term(left)
                subjects = subject.items if isinstance(subject, tree.Tuple) else (subject,)
                if all(isinstance(item, Ref) and _takes(item, found, case) for item in subjects):
                    fact = Fact("property", found, subjects, (), statement.span, position, formula.section)
                    self.notes.facts.append(fact)
                    if origin != NOTES:
                        self.notes.borrowed[fact] = origin

    def _statement(
        self, statement: Statement, formula: Formula, around: tuple[Node, ...], text: Text, position: int
    ) -> None:
        sides = [bare(self.resolver.term(side)) for side in statement.sides]
        if len(sides) == 2 and isinstance(sides[0], Ref) and _SIGNS.fullmatch(sides[1].span.text):
            sides[1] = tree.Set((), span=sides[1].span)  # y = ±1 lists its values
        if statement.words == "brace":
            return self._brace(statement, sides, formula, position)
        first = sides[0]
        sides[:2] = _objective(*sides[:2]) if len(sides) > 1 else sides
        if not statement.continues:
            self.chain, self.opens = next(self.chains), True
        if not statement.signs and refs(sides[0]):
            self.notes.mentions.append(sides[0])
        for n, sign in enumerate(statement.signs):
            if sign.kind in STEP_SIGNS:
                conditions = (*map(self._condition, sign.conditions), *around)
                equation = Equation(
                    sides[n],
                    sides[n + 1],
                    sign=sign,
                    conditions=tuple(dict.fromkeys(as_range(c) or c for c in conditions)),
                    written=(statement.sides[n], statement.sides[n + 1]),
                    origin=text.origin,
                    position=position,
                    section=formula.section,
                    chain=self.chain,
                    opens=self.opens,
                    display=formula.display,
                    skipped=formula.skipped,
                    nearby=self.nearby,
                    words=statement.words,
                    derived=self.derived or sides[0] is not first,  # equal minima make no new loss
                    sentence=self.sentence,
                )
                self.notes.equations.append(equation)
            else:
                self.chain = next(self.chains)
            self.opens = sign.kind == "to" or (self.opens and is_name(sides[n]) and sign.kind in STEP_SIGNS)

    def _brace(self, statement: Statement, sides: list[Node], formula: Formula, position: int) -> None:
        """The name under a brace is no step of the notes, and a definition only where there is no other."""
        written = statement.sides[0], statement.sides[1]
        self.notes.equations.append(
            Equation(
                sides[0],
                sides[1],
                statement.signs[0],
                (),
                written,
                BRACE,
                position,
                formula.section,
                next(self.chains),
                True,
            )
        )


def _objective(left: Node, right: Node) -> list[Node]:
    """`min_w L(w) = …` says what L is, with or without the same min on its right."""
    if not isinstance(left, tree.BigOperator) or left.kind not in ("min", "max") or not left.below:
        return [left, right]
    name, same = (
        bare(left.body),
        isinstance(right, tree.BigOperator) and replace(right, body=left.body) == left,
    )
    body = bare(right.body) if same and isinstance(right, tree.BigOperator) else right
    over = set(letters(*left.below))
    if not is_name(name) or over & set(letters(name)) or not over <= set(names(body)):
        return [left, right]
    return [name, body]


def _words_around(document: Document, number: int) -> str:
    """The sentence that leads up to a formula, and the rest of it that follows."""
    formula = document.formulas[number]
    found = document.sentences[formula.sentence : formula.sentence + 2]
    if not found or number not in found[0].formulas:
        return ""
    # A displayed formula often has no full stop, so a capital or an aside after it starts a new sentence.
    parts, at = found[0].text.split(PLACEHOLDER), found[0].formulas.index(number) + 1
    after = PLACEHOLDER.join(parts[at:])
    if formula.display and re.match(rf"[\s{PLACEHOLDER}]*\(?[A-Z]", after):
        return PLACEHOLDER.join(parts[:at])
    return found[0].text + "".join(f" {s.text}" for s in found[1:] if s.text.lstrip()[:1].islower())


def _compared(statement: Statement) -> Iterator[frozenset[str]]:
    """The letters of a lone `i = j` or `i ≠ j`."""
    if (
        len(statement.sides) == 2
        and statement.signs[0].kind in ("=", "!=")
        and all(isinstance(side, tree.Symbol) and side.name in _INDEX_LETTERS for side in statement.sides)
    ):
        yield frozenset(letters(*statement.sides))


def as_range(node: Node) -> tree.Range | None:
    """`i = 1, …, n` or `1 ≤ i ≤ n`, with the lower end first."""
    if isinstance(node, tree.Relation) and node.kinds == ("<=", "<="):
        sides = [tree.Symbol(s.name) if isinstance(s, Ref) and not s.scripts else s for s in node.sides]
        if is_number(sides[0]) and isinstance(sides[1], tree.Symbol) and isinstance(sides[2], tree.Symbol):
            return tree.Range(sides[1], sides[0], sides[2], span=node.span)
    if not isinstance(node, tree.Range):
        return None
    if node.last is not None and is_number(node.last) and not is_number(node.first):
        return replace(node, first=node.last, last=node.first, second=None)
    return node


def _takes(subject: Ref, value: str, case: bool) -> bool:
    """Whether a lone `x > 0` holds throughout: it does of a rate or a scale, but of data it picks a case."""
    letter = subject.style.letter
    scale = len(letter) > 1 or letter in ("s", "c", "r", "d", "T")
    return value != "positive" or (letter in SCALAR_LETTERS | {"sigma"} if case else scale)


def _property(right: Node, kind: str) -> str | None:
    if kind == ">" and is_number(right, "0"):
        return "positive"
    if kind in ("=", "in") and _SIGNS.fullmatch(right.span.text):
        return "signs"
    if kind != "in" or not isinstance(right, tree.Set) or not all(map(is_numeric, right.items)):
        return None
    members = " ".join(sorted(unparse(item).lstrip("+") for item in right.items))
    return {"0 1": "binary", "-1 1": "signs"}.get(members, "restricted")


def target(equation: Equation) -> Ref | None:
    """The name that an equation could define."""
    left = equation.left.function if isinstance(equation.left, Applied) else equation.left
    return left if equation.opens and isinstance(left, Ref) and equation.sign.kind != "<-" else None


def is_backward(equation: Equation, backward: set[str]) -> bool:
    """Whether it has a derivative, or one of the names in `backward`."""
    sides = (equation.left, equation.right)
    return any(has_derivative(side) or backward & set(names(side)) for side in sides)


def forward_equations(notes: Notes) -> list[tuple[Ref, Equation]]:
    """The equations that look like forward definitions."""
    return [
        (left, e)
        for e in notes.equations
        if (left := target(e))
        and refs(e.right)
        and not has_derivative(e.right)
        and not any(isinstance(part, tree.Dots) and not part.slice for part in walk(e.right))
        and not isinstance(e.right, tree.Tuple | tree.Set | tree.Matrix)
    ]


def all_refs(notes: Notes) -> list[Ref]:
    roots = [*notes.sides(), *(declaration.subject for declaration in notes.declarations)]
    return [part for root in roots for part in walk(root) if isinstance(part, Ref)]
