"""From a derivation to a document: what is said, and in which order."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sympy import Add, Expr

from symbp.explain.chains import Chain
from symbp.explain.derivation import Derivation, functions_in, is_stated, spare_arguments
from symbp.explain.links import Link
from symbp.explain.staging import is_black_box
from symbp.explain.steps import Step
from symbp.explain.sweep import is_error_term
from symbp.network import Apply, Direct, Entry, Network, Quantity
from symbp.network.expressions import entries, substitute
from symbp.network.model import Role
from symbp.render.derivation.document import (
    Block,
    Display,
    Document,
    Equation,
    Figure,
    Heading,
    Items,
    Math,
    Paragraph,
    Words,
)
from symbp.render.derivation.notation import Notation
from symbp.render.phrases import LANGUAGES, PHRASES

MAX_PATHS = 4
MAX_PATH_LENGTH = 9


class Composer:
    def __init__(self, network: Network, lang: str, matrix: bool) -> None:
        self.notation = Notation(network, matrix)
        self.network, self.lang, self.matrix = self.notation.network, lang, matrix
        self.show, self.graph = self.notation.printer.show, network.graph
        self.loss = self.network.quantities.get(network.loss_name or "")
        used = (
            {*self.graph.ancestors(self.loss.name), self.loss.name} if self.loss else set(network.quantities)
        )
        self.forward = [self.network.quantities[name] for name in self.graph.as_stated(used)]

    # Words.

    def say(self, key: str, **parts: str | Math | Words) -> Words:
        words: list[str | Math] = []
        for n, piece in enumerate(re.split(r"\{(\w+)\}", PHRASES[key][LANGUAGES.index(self.lang)])):
            part = parts[piece] if n % 2 else piece
            words += part if isinstance(part, tuple) else [part]
        return tuple(words)

    def listed(self, formulas: Iterable[str]) -> Words:
        first, *rest = map(Math, formulas)
        words: Words = (first,)
        for formula in rest:
            words += (*self.say("and" if formula is rest[-1] else "comma"), formula)
        return words

    def paragraph(self, *sentences: Words) -> Paragraph:
        return Paragraph(sum(((*self.say("space"), *s) for s in sentences[1:] if s), sentences[0]))

    def display(self, chains: Iterable[Chain]) -> Display:
        return Display(tuple(map(self.notation.equation, chains)))

    def document(self, blocks: Iterable[Block], fragment: bool = False) -> Document:
        title = "".join(map(str, self.say("title", name=self.network.name)))
        return Document(title, self.lang, list(blocks), fragment)

    # Documents.

    def full(self, derivation: Derivation, no_matrix_form: bool = False) -> Document:
        blocks: list[Block] = [Paragraph(self.say("no matrix form"))] * no_matrix_form
        blocks += [*self._symbols(derivation), *self._forward_pass(derivation)]
        if derivation.incoming or derivation.hidden:
            blocks.append(Heading(1, self.say("hidden")))
        if derivation.incoming:
            blocks += [Paragraph(self.say("incoming")), self._defining(derivation.incoming)]
        blocks += [block for step in derivation.hidden for block in self._hidden(step)]
        blocks.append(Heading(1, self.say("gradients")))
        blocks += [block for step in derivation.gradients for block in self._gradient(step, derivation)]
        return self.document([*blocks, *self._summary(derivation)])

    def brief(self, derivation: Derivation) -> Document:
        results = self.results(derivation.incoming, derivation.results, _updates(derivation))
        return replace(results, givens=list(self._givens(derivation)))

    def results(
        self, incoming: Sequence[Quantity], chains: Sequence[Chain], updates: Sequence[Chain] = ()
    ) -> Document:
        """The results alone; each error term is told with its meaning."""
        told = [Chain((term.entry, term.body)) for term in incoming]
        for chain in chains:
            left = chain.sides[0]
            term = self.network.quantities[left.name] if isinstance(left, Entry) else None
            meaning = [term.at(left, term.body)] if term and is_error_term(term) else []
            told.append(replace(chain, sides=(left, *meaning, chain.sides[-1])))
        return self.document([self.display([*told, *updates])], fragment=True)

    def definitions(self) -> Document:
        """All that a network states."""
        defined = [self.network.quantities[n] for n in self.graph.as_stated(self.network.quantities)]
        defined = [q for q in defined if q.body is not None]
        equations = [*self._functions(q.body for q in defined), *self._defining(defined).equations]
        claims = [Chain((c.left, c.right), c.ranges, c.conditions) for c in self.network.claims]
        blocks: list[Block] = [Heading(2, (self.network.name,))]
        blocks += [Display(tuple(equations))] * bool(equations)
        blocks += [Paragraph(("Claims, for verify to judge:",)), self.display(claims)] * bool(claims)
        return self.document(blocks, fragment=True)

    # The forward pass.

    def _free(self, derivation: Derivation) -> list[Quantity]:
        """The quantities that have no definition, by role."""
        named = {
            e.name
            for chain in (*derivation.results, *_updates(derivation))
            for s in chain.sides
            for e in entries(s)
        }
        named |= {q.name for q in self.forward}
        roles: tuple[Role, ...] = ("size", "input", "target", "parameter", "constant")
        return [
            q for role in roles for q in self.network.with_role(role) if q.name in named or role == "size"
        ]

    def _symbols(self, derivation: Derivation) -> Iterator[Block]:
        yield Heading(1, self.say("symbols"))
        items = []
        for quantity in self._free(derivation):
            symbol, spans = self.notation.declared(quantity)
            what = self.say(quantity.role, symbol=Math(symbol))
            items.append(
                self.say("item over", what=what, ranges=self.listed(spans))
                if spans
                else self.say("item", what=what)
            )
        yield Items(tuple(items))
        sentences = [self.say("rows" if self.notation.rows else "columns")] * self.matrix
        if facts := [self.notation.fact(assumption) for assumption in self.network.assumptions]:
            sentences.append(self.say("holds", fact=self.listed(facts)))
        if sentences:
            yield self.paragraph(*sentences)

    def _defining(self, quantities: Iterable[Quantity]) -> Display:
        return Display(tuple(equation for q in quantities for equation in self.notation.definition(q)))

    def _stated(self) -> list[Quantity]:
        """The forward definitions, less an abstract loss, which is told in words."""
        abstract = self.loss is not None and is_black_box(self.network, self.loss.body)
        return [q for q in self.forward if q.body is not None and not (abstract and q is self.loss)]

    def _called(self, derivation: Derivation) -> list[Expr]:
        steps = (*derivation.hidden, *derivation.gradients)
        chains = [
            *derivation.slopes,
            *derivation.results,
            *(c for s in steps for c in (*s.factors, *s.chains)),
        ]
        return [*(q.body for q in self.forward if q.body is not None), *(s for c in chains for s in c.sides)]

    def _functions(self, exprs: Iterable[Expr]) -> list[Equation]:
        equations = []
        for function in filter(is_stated, functions_in(self.network, exprs)):
            arguments = spare_arguments(self.network, function)
            body = substitute(function.body, dict(zip(function.parameters, arguments, strict=True)))
            equations.append(Equation((self.show(function(*arguments)), self.notation.printer.formula(body))))
        return equations

    def _forward_pass(self, derivation: Derivation) -> Iterator[Block]:
        assert self.loss is not None
        yield Heading(1, self.say("forward"))
        yield Figure(self.network, None, "".join(map(str, self.say("graph"))))
        if (definitions := self._defining(self._stated())).equations:
            yield from (Paragraph(self.say("computes")), definitions)
        sentences = [self._about_loss(self.loss)]
        for function in functions_in(self.network, self._called(derivation)):
            if function.body is None and function.name != "relu":
                name = self.notation.printer.function_name(function.name)
                sentences.append(self.say("abstract function", function=Math(name)))
        matrices = [q for q in self._stated() if len(q.ranges) - q.labels == 2]
        if any("{softmax}" in e.sides[-1] for e in self._defining(matrices).equations if self.matrix):
            sentences.append(self.say("softmax rows"))
        functions = self._functions(self._called(derivation))
        yield self.paragraph(
            *sentences, self.say("functions" if functions[1:] else "function") if functions else ()
        )
        if functions:
            yield Display(tuple(functions))
        if derivation.slopes:
            yield Paragraph(self.say("several slopes" if functions[1:] else "slopes"))
            yield self.display(derivation.slopes)

    def _about_loss(self, loss: Quantity) -> Words:
        name = Math(self.show(loss.entry))
        if not (isinstance(loss.body, Apply) and is_black_box(self.network, loss.body)):
            return self.say("loss", loss=name)
        arguments = [self.show(argument) for argument in loss.body.arguments]
        return self.say("abstract loss", loss=name, arguments=self.listed(arguments))

    def _givens(self, derivation: Derivation) -> Iterator[str]:
        """What a reader of the results alone would lack, as formulas."""
        yield from filter(None, map(self.notation.shape, self._free(derivation)))
        yield from map(self.notation.fact, self.network.assumptions)
        defined = [q for q in self.forward if q.body is not None]
        defined += [
            self.network.quantities[c.sides[0].name]
            for c in derivation.results
            if c.conditions and isinstance(c.sides[0], Entry)
        ]
        for equation in (*self._functions(self._called(derivation)), *self._defining(defined).equations):
            yield " = ".join(equation.sides) + (rf" \qquad {equation.remark}" if equation.remark else "")

    # The backward pass.

    def _hidden(self, step: Step) -> Iterator[Block]:
        if step.term:
            yield Heading(2, self.say("term", term=Math(self.notation.symbol(step.term.entry))))
        else:
            yield Heading(2, self.say("by", variable=Math(self.notation.symbol(step.variable))))
        yield from self._working(step, self._reasons(step.links))

    def _gradient(self, step: Step, derivation: Derivation) -> Iterator[Block]:
        variable, name = Math(self.notation.symbol(step.variable)), step.variable.name
        yield Heading(2, self.say("gradient", variable=variable))
        yield Figure(self.network, name, "".join(map(str, self.say("graph of", name=name))))
        if step.path:
            way = r" \to ".join(map(self.show, [step.variable, *(link.reader for link in step.path)]))
            fans = [self._fan(link) for link in step.path if link.summed]
            reasons = [self.say("path", path=Math(way)), *(fans or [self.say("no sum")])]
        else:
            reasons = [self._paths(name), *([] if self.matrix else self._reasons(step.links))]
        yield from self._working(step, reasons)
        if update := derivation.updates.get(name):
            yield Paragraph(self.say("update", variable=variable))
            yield self.display(update)

    def _fan(self, link: Link) -> Words:
        indices = self.listed(self.show(r.index) for r in link.summed)
        return self.say(
            "fans out",
            source=Math(self.show(link.source)),
            reader=Math(self.show(link.reader)),
            indices=indices,
        )

    def _reasons(self, links: Sequence[Link]) -> list[Words]:
        """Why the chain rule has the terms and the sums that it has."""
        if not links:
            return []
        source, readers = (
            Math(self.notation.symbol(links[-1].source)),
            [self.notation.symbol(k.reader) for k in links],
        )
        if len(links) > 1:
            return [self.say("readers", source=source, readers=self.listed(readers))]
        if self.loss is not None and links[0].reader == self.loss.entry:
            return [self.say("at the loss", source=source)]
        if links[0].summed and not self.matrix:
            return [self._fan(links[0])]
        return [self.say("feeds" if self.matrix else "one reader", source=source, reader=Math(readers[0]))]

    def _paths(self, name: str) -> Words:
        ways = list(islice(self._ways([name]), MAX_PATHS + 1))
        paths = []
        for way in ways[:MAX_PATHS]:
            symbols = [self.notation.whole(stop) for stop in way[:MAX_PATH_LENGTH]]
            if len(way) > MAX_PATH_LENGTH:
                symbols[4:] = [r"\cdots", *map(self.notation.whole, way[-2:])]
            paths.append(r" \to ".join(symbols))
        if not paths:
            return self.say("no path")
        if len(ways) > MAX_PATHS or any(stop in self.graph.recurrent for stop in ways[0]):
            return self.say("many paths", paths=self.listed(dict.fromkeys(paths)))
        return (
            self.say("paths", paths=self.listed(paths))
            if paths[1:]
            else self.say("path", path=Math(paths[0]))
        )

    def _ways(self, start: list[str]) -> Iterator[list[str]]:
        """The paths to the loss that pass no quantity twice."""
        assert self.loss is not None
        pending = [start]
        while pending:
            way = pending.pop()
            if way[-1] == self.loss.name:
                yield way
            readers = [r for r in self.graph.readers[way[-1]] if r not in way]
            pending += [[*way, reader] for reader in readers if self.graph.reaches(reader, self.loss.name)]

    def _working(self, step: Step, reasons: list[Words]) -> Iterator[Block]:
        factors = list(step.factors)
        # In matrices, a local derivative with three axes or four is told by entries, if any needs telling.
        if self.matrix and all(not self._is_jacobian(c) and _is_plain(c.sides[-1]) for c in factors):
            factors = []
        if factors:
            reasons += [self.say("direct")] * step.direct + [self.say("factors" if factors[1:] else "factor")]
        if reasons:
            yield self.paragraph(*reasons)
        if factors:
            yield self.display(factors)
        for helper in step.helpers:
            yield from (Paragraph(self.say("helper")), self._defining([helper]))
        if step.term and step.chains[1:]:
            yield from (Paragraph(self.say("name")), self._defining([step.term]))
        for n, chain in enumerate(step.chains):
            if chain.conditions:
                yield Paragraph(self.say("for", conditions=Math(self.notation.conditions(chain.conditions))))
            elif step.chains[1:]:
                yield Paragraph(self.say("first step" if n else "last step"))
            headed = bool(chain.conditions or step.chains[1:])
            yield from self._chain(chain, bool(factors or step.helpers) and not step.chains[1:], headed)
        used = {
            a: None for c in step.chains for p in c.proofs for a in p.assumptions if a.property != "positive"
        }
        if used and self.network.quantities[step.variable.name].body is not None:
            yield Paragraph(self.say("uses", fact=self.listed(map(self.notation.fact, used))))

    def _chain(self, chain: Chain, announce: bool, headed: bool) -> Iterator[Block]:
        """Where a local derivative has three axes or four, the chain rule is told for one entry."""
        raised = self.notation.raised(chain) if self.matrix else None
        rule = [side for side in chain.sides if side.has(Direct)]
        if raised and rule and not self._is_jacobian(replace(chain, sides=(chain.sides[0], rule[-1]))):
            yield from [Paragraph(self.say("one entry"))] * (not headed)  # a case's own line leads in
            yield Display((self.notation.by_entries(chain),))
            yield from (Paragraph(self.say("all entries")), Display((Equation((raised[0], raised[-1])),)))
        else:
            yield from [Paragraph(self.say("chain rule"))] * announce
            yield Display((self.notation.equation(chain, conditions=False),))

    def _is_jacobian(self, chain: Chain) -> bool:
        """Whether a local derivative can be told in matrices."""
        return self.notation.raised(chain) is not None

    def _summary(self, derivation: Derivation) -> Iterator[Block]:
        yield Heading(1, self.say("summary"))
        steps = {self.show(c.args[0]): None for chain in derivation.results for c in chain.conditions}
        yield Paragraph(self.say("downwards", indices=self.listed(steps)) if steps else self.say("in order"))
        yield self.display(derivation.results)
        if derivation.updates:
            yield Paragraph(self.say("updates"))
            yield self.display(
                replace(chain, sides=(chain.sides[0], chain.sides[-1])) for chain in _updates(derivation)
            )
        yield Paragraph(self.say("proved"))


def _is_plain(value: Expr) -> bool:
    """Whether a local derivative is one entry times a constant, as that of a matrix product is."""
    return len(entries(value)) <= 1 and not value.has(Apply, Add)


def _updates(derivation: Derivation) -> list[Chain]:
    return [chain for chains in derivation.updates.values() for chain in chains]
