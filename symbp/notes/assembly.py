"""Gathering the scope of one model from a document: which candidates define, and what is inherited."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import inf

from symbp.notes.meaning.templates import is_function
from symbp.notes.names.equations import BRACE, GIVEN, NOTES, Declaration, Equation, Notes
from symbp.notes.names.symbols import LOSS_LETTERS, WEIGHTS
from symbp.notes.names.terms import Applied, Ref, Shorthand, arities, is_number, names, reachable, refs
from symbp.notes.prose import Fact
from symbp.notes.scoping.customs import named_function, stated_property, updates
from symbp.notes.scoping.definitions import (
    Definition,
    candidate,
    choose,
    closure,
    is_value,
    reversed_candidate,
)
from symbp.notes.scoping.scopes import Scope, about, find_loss, name_of
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import walk

_DATA = {"x", "y", "Y", "t", "target", "label"}
_SOLUTION = re.compile(r"minimum|optimum|solv|closed.form|解得|最优|极小|闭式", re.IGNORECASE)
_DOMAINS = ("signs", "binary", "one-hot")


class Assembler:
    """Gathers the scope of any stretch of a document's equations."""

    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        valued = {e.chain for e in notes.equations if is_value(e)}  # as in w = b = 1
        self.candidates = {
            e: found
            for e in notes.equations
            if (found := candidate(e)) and not (e.chain in valued and isinstance(e.right, Ref))
        }
        self.by_name: dict[str, list[Definition]] = defaultdict(list)
        for definition in (*self.candidates.values(), *self._functions_in_words()):
            self.by_name[definition.name].append(definition)
        self.backward = self._find_backward()
        lent = [e for e in notes.equations if e.origin not in (NOTES, GIVEN, BRACE)]
        self.borrowable = {name for e in lent for side in (e.left, e.right) for name in names(side)}
        self.adopted: set[Definition] = set()  # by the models so far
        self.solutions: set[Definition] = set()  # for a parameter, which no later model inherits

    def _functions_in_words(self) -> Iterable[Definition]:
        calls = [p.function for side in self.notes.sides() for p in walk(side) if isinstance(p, Applied)]
        defined = {d.name for d in self.candidates.values()}
        unknown = list(
            {
                f.name: f for f in calls if f.name not in defined and f.style.letter not in LOSS_LETTERS
            }.values()
        )
        for fact in self.notes.facts:
            subjects = [name_of(s) for s in fact.subjects] or (unknown if len(unknown) == 1 else [])
            for function in subjects if fact.kind == "function" and not fact.negated else ():
                origin = self.notes.borrowed.get(fact, NOTES)
                if (
                    function
                    and function.name in {f.name for f in calls}
                    and (found := named_function(function, fact.value, origin, fact))
                ):
                    yield found

    def _find_backward(self) -> set[str]:
        """The names that are defined through a derivative, or through such a name."""
        found = {
            name for name, all_ in self.by_name.items() if name[0] == "Δ" or any(d.backward for d in all_)
        }
        while more := {
            n for n, all_ in self.by_name.items() if n not in found and found & set(all_[0].reads)
        }:
            found |= more
        return found

    def scope(self, equations: list[Equation], borrows: bool, span: tuple[float, float]) -> Scope:
        """`span` are the positions that the model covers; with `borrows`, a network may fill its gaps."""
        scope = Scope(equations, mentions=self.notes.mentions)
        self._add_context(scope, span, borrows)
        own = [self.candidates[e] for e in equations if e in self.candidates]
        own += [
            d for all_ in self.by_name.values() for d in all_ if d.equation.chain < 0 and _within(d, span)
        ]
        groups: dict[str, list[Definition]] = defaultdict(list)
        for definition in self._usable(own, equations):
            groups[definition.name].append(definition)
        for name, group in groups.items():
            if (
                borrows
                and name in self.borrowable
                and not any(is_function(d, {}) or not d.parameters for d in group)
            ):
                # The network's f is a function of one number, so this is another f.
                scope.settled.add(group[0].equation)
                continue
            self._adopt(scope, group + self._given(name, span))
        self._inherit(scope, span, borrows)
        self._add_reversed(scope)
        self._add_properties(scope)
        scope.loss = find_loss(scope)
        scope.declarations += _of_variables(scope)
        updates(scope, borrows, self.notes)
        self._inherit(scope, span, borrows)
        theirs = [
            d for d in self.candidates.values() if borrows and d.equation.origin not in (NOTES, GIVEN, BRACE)
        ]
        own_names = {
            n for n, d in scope.definitions.items() if d.equation.origin == NOTES and n not in self.backward
        }
        scope.spare = [d for d in theirs if d.name in own_names and not d.parameters]
        return scope

    def _add_context(self, scope: Scope, span: tuple[float, float], borrows: bool) -> None:
        """Facts, shapes and ranges: those within the model first, then the nearest before it."""

        def distance(position: int) -> tuple[int, float]:
            return (
                (0, position)
                if span[0] <= position < span[1]
                else (1 + (position >= span[1]), abs(position - span[0]))
            )

        notes, own = self.notes, set(scope.equations)
        origins = {GIVEN: 0, NOTES: 1}
        facts = [f for f in notes.facts if borrows or notes.borrowed.get(f, NOTES) in origins]
        # A later model may give a letter another shape.
        facts = [
            f for f in facts if f.position < span[1] or f.value not in ("vector", "matrix", "row", "column")
        ]
        scope.facts = sorted(
            facts, key=lambda f: (origins.get(notes.borrowed.get(f, NOTES), 2), distance(f.position))
        )
        scope.facts = _own_domains(scope.facts, lambda f: f in notes.borrowed or distance(f.position)[0] == 0)
        scope.values = [
            e for e in notes.equations if (e.origin == GIVEN or e in own) and is_value(e) and not e.skipped
        ]
        scope.ranges = [r for _, r in sorted(notes.ranges, key=lambda pair: distance(pair[0]))]
        near = [
            d for d in notes.declarations if d.origin == GIVEN or (d.origin == NOTES and d.position < span[1])
        ]
        scope.declarations = sorted(near, key=lambda d: (origins[d.origin], distance(d.position)))

    def _given(self, name: str, span: tuple[float, float]) -> list[Definition]:
        given = [d for d in self.by_name[name] if d.equation.origin == GIVEN]
        return [d for d in given if d.equation.position < span[1]][::-1] or given

    def _usable(self, own: Sequence[Definition], equations: Sequence[Equation]) -> Iterable[Definition]:
        """All but `ŷ = y` where the two are compared, and the solution for a weight that was differentiated
        by.
        """
        variables: dict[str, int] = {}
        for equation in equations:
            for name in _variables(equation):
                variables.setdefault(name, equation.position)
        for definition in own:
            body, name = definition.body, definition.name
            if isinstance(body, Ref) and any({name, body.name} <= set(d.reads) for d in own):
                continue
            parameter = definition.head.style.letter in WEIGHTS | {"b", "beta"}
            said = _SOLUTION.search(definition.equation.sentence) and any(name in d.reads for d in own)
            since = min(variables.values(), default=inf) if said else variables.get(name, inf)
            solved = definition.general and (parameter or said)
            late = since < definition.equation.position and name not in self.backward
            tops = (e.left.of for e in equations if isinstance(e.left, tree.Derivative))
            if solved and late and not any(name in names(top) for top in tops):
                self.solutions.add(definition)
                continue
            yield definition

    def _adopt(self, scope: Scope, group: list[Definition]) -> None:
        """Take one of a name's candidates as its definition. The others are claims, or pieces."""
        name = group[0].name
        usable = [d for d in group if d.general and not _closes_cycle(d, scope.definitions)]
        if name in self.backward and any(d.backward for d in usable):
            usable = [d for d in usable if d.backward or d.equation.origin == GIVEN]
        chosen = choose(usable, self.by_name) if usable else None
        if chosen is not None:
            scope.definitions[name] = chosen
            scope.settled.add(chosen.equation)
        for other in group:
            if other is chosen or (other.equation.origin != NOTES and other.general):
                continue
            if chosen is None and not other.general:
                scope.settled.add(other.equation)
            elif name in self.backward and not _overloads(chosen, other):
                continue
            elif not other.general and _is_first_term(other, scope, group, self.candidates.values()):
                scope.pieces.setdefault(name, []).append(other)
                scope.settled.add(other.equation)
            elif chosen is None or other.form != chosen.form:
                scope.rivals.append(other)

    def _inherit(self, scope: Scope, span: tuple[float, float], borrows: bool) -> None:
        own = list(scope.definitions.values())
        sides = [side for e in scope.equations for side in (e.left, e.right)]
        used: dict[str, set[int]] = defaultdict(set)
        for equation in scope.equations:
            for name, count in arities(equation.left, equation.right).items():
                if count or equation in scope.settled:
                    used[name].add(count)
        pending = [*(n for side in sides for n in names(side)), *(n for d in own for n in d.reads)]
        if borrows or any(isinstance(part, Shorthand) for side in sides for part in walk(side)):
            pending += [
                name for name, all_ in self.by_name.items() if all_[0].head.style.letter in LOSS_LETTERS
            ]
        seen: set[str] = set(scope.definitions)
        mine = set(scope.equations)
        while pending:
            name = pending.pop(0)
            if name in seen or name not in self.by_name:
                continue
            seen.add(name)
            others = [d for d in self.by_name[name] if d.equation not in mine and _fits(d, used)]
            others = [d for d in others if d not in self.solutions]
            readers = [d for d in own if name in d.reads and not d.backward]
            if found := self._nearest(others, span, readers, borrows, scope):
                self._adopt(scope, found)
                scope.rivals = [r for r in scope.rivals if r.name != name or r.parameters]
                pending += [n for d in found for n in d.reads]

    def _nearest(
        self,
        others: list[Definition],
        span: tuple[float, float],
        readers: list[Definition],
        borrows: bool,
        scope: Scope,
    ) -> list[Definition]:
        """The definitions to take from outside the model: given, or earlier, or later, or a network's."""
        if given := [d for d in others if d.equation.origin == GIVEN]:
            return self._given(given[0].name, span)
        written = [d for d in others if d.equation.origin == NOTES]
        # What a model's loss compares its own output with is data, whatever another model calls by
        # that letter.
        compared = any(set(d.reads) & set(scope.definitions) for d in readers)
        if written and written[0].head.style.letter in _DATA and compared and not written[0].parameters:
            written = []
        # A model with a forward pass of its own takes its inputs as given, unless it differentiates
        # through them.
        complete = (
            readers
            and sum(
                not d.backward and d.equation in scope.settled and not d.parameters
                for d in scope.definitions.values()
            )
            > 3
        )
        if complete and not (written and written[0].parameters):
            variables = {name for equation in scope.equations for name in _variables(equation)} - {
                n for d in readers for n in d.reads
            }
            written = [d for d in written if variables & set(d.reads)]
        earlier = [d for d in written if d.equation.position < span[0]]
        later = [
            d
            for d in written
            if d.equation.position >= span[0]
            and (
                (not readers and not d.parameters and d.head.style.letter not in LOSS_LETTERS)
                or d.equation.chain < 0
            )
        ]
        if earlier and not (borrows and earlier[0].name in self.borrowable):
            chosen = [d for d in earlier if d in self.adopted][-1:]
            return [*chosen, *(d for d in earlier if not d.general)] if chosen else earlier
        braces = [d for d in others if d.equation.origin == BRACE and not readers][:1]
        return (
            [d for d in others if borrows and d.equation.origin not in (NOTES, GIVEN, BRACE)]
            or later
            or braces
        )

    def _add_properties(self, scope: Scope) -> None:
        """The first `Σ y = 1` of a quantity with no definition states that property, and later
        ones use it.
        """
        given = [e for e in self.notes.equations if e.origin == GIVEN]
        stated: set[tuple[str, str]] = set()
        for equation in (*given, *scope.equations):
            left, right = equation.left, equation.right
            if (
                isinstance(left, Ref)
                and isinstance(right, Applied)
                and right.function == left
                and not right.primes
            ):  # C = C(y)
                scope.facts.append(
                    Fact("depends", "", (left,), right.arguments, equation.sign.span, equation.position, 0)
                )
                scope.settled.add(equation)
            found = stated_property(equation) if equation.opens and not equation.skipped else None
            if found and found[0].name not in scope.definitions and (found[0].name, found[1]) not in stated:
                known = scope.said("property", found[1], *(["one-hot"] if found[1] == "distribution" else []))
                stated.add((found[0].name, found[1]))
                if found[0].name not in {ref.name for ref in known}:
                    scope.facts.append(
                        Fact("property", found[1], (found[0],), (), equation.sign.span, equation.position, 0)
                    )
                    scope.settled.add(equation)

    def _add_reversed(self, scope: Scope) -> None:
        counts = Counter(name for e in scope.equations for name in {*names(e.left), *names(e.right)})
        variables = {name for e in scope.equations for name in _variables(e)}
        valued = {e.chain for e in scope.equations if is_value(e)}
        for equation in scope.equations:
            found = (
                None
                if equation in scope.settled or equation.chain in valued
                else reversed_candidate(equation)
            )
            if found is None or found.name in scope.definitions or _closes_cycle(found, scope.definitions):
                continue
            forward = [d for d in scope.definitions.values() if d.name not in self.backward]
            readers = [d for d in forward if found.name in d.reads]
            if found.name in closure(found.reads, scope.definitions) and found.head == equation.right:
                continue
            if found.backward or self.backward & set(found.reads):
                fine = not readers and found.name not in variables and counts[found.name] > 1
                fine = fine and (len(found.head.style.letter) > 1 or found.head.style.letter in "geG")
            else:
                named = isinstance(found.body, Ref | Applied) and equation.opens
                fine = (named or not readers) and not any(set(found.reads) & set(d.reads) for d in readers)
                fine = (
                    fine
                    and (named or counts[found.name] > 1)
                    and found.head.style.letter not in _DATA - {"y", "Y"}
                )
            inside = found.head != equation.right and equation.chain in {d.equation.chain for d in readers}
            if fine or inside or equation.sign.kind == "=:":
                scope.definitions[found.name] = found
                scope.settled.add(equation)
                scope.rivals = [r for r in scope.rivals if r.equation is not equation]


def _own_domains(facts: list[Fact], is_own: Callable[[Fact], bool]) -> list[Fact]:
    """Labels are ±1 in one model and 0 or 1 in the next, so signs count only in theirs, and unopposed."""
    domains = [f for f in facts if f.kind == "property" and f.value in _DOMAINS and not f.negated]
    kept = []
    for fact in facts:
        subjects = about(fact) if fact in domains else set()
        others = [f for f in domains if subjects & about(f)]
        opposed = [f for f in others if (f.value == "signs") != (fact.value == "signs")]
        if not is_own(fact) and any(map(is_own, opposed)):
            continue
        unsure = any(map(is_own, opposed)) or (not is_own(fact) and (bool(opposed) or fact.value == "signs"))
        if not unsure or not subjects <= _DATA:  # for a label, either is tried as a custom
            kept.append(replace(fact, value="restricted") if unsure else fact)
    return kept


def _of_variables(scope: Scope) -> list[Declaration]:
    """The length that is declared for an error term `∂L/∂z` is that of z."""
    found = []
    for declaration in scope.declarations:
        term = declaration.subject
        definition = scope.definitions.get(term.name) if isinstance(term, Ref) else None
        slope = definition.body if definition and definition.head == term else None
        if (
            isinstance(slope, tree.Derivative)
            and len(declaration.sizes) == 1
            and name_of(slope.of) == scope.loss
        ):
            found.append(replace(declaration, subject=slope.by[0]))
    return found


def _within(definition: Definition, span: tuple[float, float]) -> bool:
    return definition.equation.origin == NOTES and span[0] <= definition.equation.position < span[1]


def _variables(equation: Equation) -> list[str]:
    parts = [part for side in (equation.left, equation.right) for part in walk(side)]
    return [
        ref.name for part in parts if isinstance(part, tree.Derivative) for by in part.by for ref in refs(by)
    ]


def _fits(definition: Definition, used: dict[str, set[int]]) -> bool:
    """Whether a definition from elsewhere writes its names with the indices that this model gives them."""
    own = arities(definition.head, definition.body)
    head = (
        {}
        if definition.head.style.bold or definition.parameters
        else {definition.name: len(definition.head.indices)}
    )
    fewer = any(
        count < min(used.get(name, {0})) for name, count in head.items() if not _has_arrays(definition)
    )
    return not fewer and all(count in used.get(name, {count}) for name, count in own.items())


def _has_arrays(definition: Definition) -> bool:
    return (
        any(ref.style.bold or ref.capital for ref in refs(definition.body)) or len(refs(definition.body)) == 1
    )


def _closes_cycle(definition: Definition, definitions: dict[str, Definition]) -> bool:
    return definition.name in reachable(
        definition.reads_now, lambda name: definitions[name].reads_now if name in definitions else ()
    )


def _overloads(chosen: Definition | None, other: Definition) -> bool:
    """Whether `δ_k = ∂E/∂b_k` after `δ_j = ∂E/∂a_j` rather names a second error term by its index."""
    if chosen is None or not all(isinstance(d.body, tree.Derivative | tree.Add) for d in (chosen, other)):
        return False
    single = all(len(refs(d.body)) == 2 and d.backward and d.general for d in (chosen, other))
    moved = other.equation.section != chosen.equation.section or other.head.indices != chosen.head.indices
    moved = moved or not other.head.scripts  # a bare δ is taken up again for the next layer
    return single and moved and names(chosen.body) != names(other.body)


def _is_first_term(
    piece: Definition, scope: Scope, group: list[Definition], everything: Iterable[Definition]
) -> bool:
    """Whether `a^0 = x` or `a^L = …` defines an entry that the general definition leaves out."""
    first = piece.head.scripts[0] if piece.head.scripts else None
    if first is None:
        return False
    if is_number(first):
        lagged = any(piece.name in d.reads and piece.name not in d.reads_now for d in everything)
        from_zero = any(d.head.scripts and is_number(d.head.scripts[0], "0") for d in group)
        return (lagged or _shifted(group)) and is_number(first, "0" if from_zero else "1")
    ends = [c.last for d in group if d.general for c in d.equation.conditions if isinstance(c, tree.Range)]
    return any(isinstance(end, tree.Add) and end.terms[0] == first for end in ends)


def _shifted(group: list[Definition]) -> bool:
    return any(isinstance(d.head.scripts[0], tree.Add) for d in group if d.head.scripts)
