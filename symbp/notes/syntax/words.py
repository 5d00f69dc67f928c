"""Runs of letters that a document uses as words (`net_j`, `c_{old}`), and scripts that lost their mark."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from symbp.notes.syntax import tree
from symbp.notes.syntax.document import Document, Formula
from symbp.notes.syntax.tree import Node, Operator, Slip
from symbp.notes.syntax.unparse import unparse
from symbp.notes.syntax.vocabulary import COMMON_WORDS

_LABELS = frozenset({"in", "tot", "obs", "hid", "emb", "ce", "mse"})  # words in scripts only
_INDEX_LETTERS = frozenset("ijklmn")


def join_words(document: Document, *others: Document) -> Document:
    """`document` with its words as single symbols, and lost subscript marks put back as slips.

    A run of letters is a word if it is a common one, if the documents define it or differentiate by it, or if
    it has three letters or more and some of them never stand alone. `others` add evidence (givens, say).
    """
    document = _mapped(document, _tightened)
    sources = [document, *others, *(given.document for given in document.givens)]
    usage = _Usage([statement for source in sources for f in source.formulas for statement in f.statements])
    return _Joiner(usage).document(document)


def _mapped(document: Document, change: Callable[[Node], Node]) -> Document:
    def formula(old: Formula) -> Formula:
        new = (
            statement for statement in map(change, old.statements) if isinstance(statement, tree.Statement)
        )
        return replace(old, statements=tuple(new))

    return replace(document, formulas=tuple(map(formula, document.formulas)))


def _tightened(node: Node) -> Node:
    """Close up common words that equation editors spread out: `n e t_j`, `ne{t_j}`."""
    node = tree.map_children(node, _tightened)
    if not isinstance(node, tree.Product) or len(node.factors) < 3 or "space" not in node.operators:
        return node
    spelt = "".join(
        (letter.name if (letter := _letter(factor)) else "#")
        + ("-" if isinstance(factor, tree.Symbol) and operator in ("tight", "space") else "#")
        for factor, operator in zip(node.factors, (*node.operators, "*"), strict=True)
    )
    operators = list(node.operators)
    for run in re.finditer(r"(?:[a-z]-){2,}[a-z]", spelt):
        start, end = run.start() // 2, run.end() // 2
        if run.group()[::2] in COMMON_WORDS:
            operators[start:end] = ["tight"] * (end - start)
    return replace(node, operators=tuple(operators))


def _letter(node: Node) -> tree.Symbol | None:
    """The node's base, if that is one Latin letter."""
    while isinstance(node, tree.Scripted):
        node = node.base
    latin = isinstance(node, tree.Symbol) and len(node.name) == 1 and node.name.isalpha() and not node.accents
    return node if latin and isinstance(node, tree.Symbol) else None


def _runs(node: tree.Product) -> Iterator[tuple[int, int, str]]:
    """Each run of tight letters, of which only the last may have scripts: its start, end and spelling."""
    start = 0
    while start < len(node.factors):
        end, first = start + 1, _letter(node.factors[start])
        while first and end < len(node.factors) and node.operators[end - 1] == "tight":
            letter = _letter(node.factors[end])
            if not letter or letter.font != first.font or not isinstance(node.factors[end - 1], tree.Symbol):
                break
            end += 1
        letters = [_letter(factor) for factor in node.factors[start:end]]
        yield start, end, "".join(letter.name for letter in letters if letter)
        start = end


class _Usage:
    """How the documents use their letters."""

    def __init__(self, statements: list[tree.Statement]) -> None:
        self.alone: set[str] = set()  # letters that stand as quantities outside any run
        self.indices: set[str] = set()  # letters that stand alone, or in short runs, in scripts
        self.named: set[str] = set()  # runs that are defined, differentiated by, or set upright
        self.quantities: set[str] = set()  # letters that have subscripts of their own
        self.subscripts: defaultdict[tree.Symbol, Counter[str]] = defaultdict(Counter)  # by their spelling
        self.bare: Counter[tree.Symbol] = Counter()  # how often a symbol stands with no subscript
        for statement in statements:
            if statement.signs and statement.signs[0].kind in ("=", ":=", "equiv", "<-", "in"):
                self._name(statement.sides[0])
            for side in statement.sides:
                self._visit(side, False)

    def _name(self, node: Node) -> None:
        node = node.base if isinstance(node, tree.Scripted) else node
        node = node.body if isinstance(node, tree.Bracket) and not node.bracket else node
        if isinstance(node, tree.Product):
            _, end, text = next(_runs(node))
            rest = [part.base if isinstance(part, tree.Scripted) else part for part in node.factors[end:]]
            if len(rest) < 2 and all(isinstance(part, tree.Bracket | tree.Tuple) for part in rest):
                self.named.add(text)

    def _visit(self, node: Node, in_script: bool) -> None:
        if isinstance(node, tree.Symbol):
            (self.named if len(node.name) > 1 else self.indices if in_script else self.alone).add(node.name)
            self.bare[node] += not in_script
        elif isinstance(node, tree.Scripted):
            if isinstance(node.base, tree.Symbol) and node.sub:
                self.subscripts[node.base][_spelling(node.sub)] += 1
                self.quantities.update([] if in_script else [node.base.name])
                self.bare[node.base] -= not in_script
            self._visit(node.base, in_script)
            for script in filter(None, (node.sub, node.sup)):
                self._visit(script, in_script or not _is_exponential(node, script))
        elif isinstance(node, tree.Product):
            for start, end, _ in _runs(node):
                if end - start == 1 or (in_script and end - start == 2):
                    for factor in node.factors[start:end]:
                        self._visit(factor, in_script)
                elif isinstance(last := node.factors[end - 1], tree.Scripted):
                    self._visit(replace(last, base=tree.Dots()), in_script)
        else:
            for variable in node.by if isinstance(node, tree.Derivative) else ():
                self._name(variable)
            for child in tree.children(node):
                limit = isinstance(node, tree.BigOperator) and child is not node.body
                self._visit(child, in_script or limit)

    def has_subscript(self, base: tree.Symbol, spelt: str) -> bool:
        """Whether `base` usually has such a subscript, whose last letter is an index and nothing else."""
        last = spelt[-1:]
        if last in self.quantities or last in self.named or last not in self.indices:
            return False
        lengths = Counter(len(text) for text in self.subscripts[base].elements())
        if len(spelt) == 1:
            return spelt in self.subscripts[base] and self.bare[base] <= 2 * lengths[1] + 1
        return lengths[len(spelt)] >= max(lengths[1] / 2, 1)

    def is_word(self, text: str, in_script: bool) -> bool:
        if len(text) < 2:
            return False
        unknown = set(text) - (self.indices if in_script else self.alone)
        if in_script:
            spoken = len(text) > 2 and bool(re.search("[aeouy]", text.lower())) and len(unknown) > 1
            return (text.lower() in COMMON_WORDS | _LABELS and (len(text) > 2 or bool(unknown))) or spoken
        if text[0] == "d" and len(text) == 2:
            return False
        if text.lower() in COMMON_WORDS and (len(text) > 2 or unknown):
            return True
        if text in self.named:
            return len(unknown) > (len(text) == 2 and not text.isupper()) or (
                len(text) > 2 and text.islower()
            )
        shaped = text.islower() or text.istitle() or text.isupper()
        spoken = len(text) > 3 or bool(re.search("[aeiou]", text))
        return len(text) > 2 and shaped and spoken and len(unknown) > 1


def _is_exponential(node: tree.Scripted, script: Node) -> bool:
    return (
        script is node.sup and isinstance(node.base, tree.Symbol) and node.base.name == "e" and not node.sub
    )


def _spelling(node: Node) -> str:
    return re.sub(r"[\s,]", "", unparse(node))


class _Joiner:
    def __init__(self, usage: _Usage) -> None:
        self.usage = usage
        self.slips: list[Slip] = []

    def document(self, document: Document) -> Document:
        givens = tuple(replace(given, document=self.document(given.document)) for given in document.givens)
        return replace(document, formulas=tuple(map(self._formula, document.formulas)), givens=givens)

    def _formula(self, formula: Formula) -> Formula:
        self.slips = []
        statements = tuple(self._join(statement, False) for statement in formula.statements)
        own = [slip for slip in self.slips if formula.span.start <= slip.span.start <= formula.span.end]
        slips = sorted(dict.fromkeys([*formula.slips, *own]), key=lambda slip: slip.span.start)
        kept = tuple(statement for statement in statements if isinstance(statement, tree.Statement))
        return replace(formula, statements=kept, slips=tuple(slips))

    def _join(self, node: Node, in_script: bool) -> Node:
        if isinstance(node, tree.Product):
            node = self._product(node, in_script)
        if isinstance(node, tree.Scripted):
            scripted = node
            node = tree.map_children(
                node,
                lambda child: self._join(
                    child, in_script or not (child is scripted.base or _is_exponential(scripted, child))
                ),
            )
        else:
            node = tree.map_children(node, lambda child: self._join(child, in_script))
        if isinstance(node, tree.Bracket) and not node.bracket and isinstance(node.body, tree.Symbol):
            return node.body
        if isinstance(node, tree.Accented) and isinstance(node.body, tree.Symbol):
            return replace(node.body, accents=(node.accent,), span=node.span)
        return node

    def _product(self, node: tree.Product, in_script: bool) -> Node:
        factors: list[Node] = []
        operators: list[Operator] = []
        for start, end, text in _runs(node):
            parts = self._run(list(node.factors[start:end]), text, in_script)
            operators += [node.operators[start - 1]] if start else []
            operators += ["tight"] * (len(parts) - 1)
            factors += parts
        n = 0
        while n < len(operators) and not in_script:
            if mended := self._mend(factors[n], operators[n], factors[n + 1]):
                factors[n : n + 2] = [mended]
                del operators[n]
            else:
                n += 1
        return tree.Product(tuple(factors), tuple(operators), span=node.span) if operators else factors[0]

    def _run(self, letters: list[Node], text: str, in_script: bool) -> list[Node]:
        """A run's factors, with its words joined. A leading d stays apart, and so may a single factor."""
        is_word = self.usage.is_word
        if not in_script and text[:1] == "d" and text.lower() not in COMMON_WORDS:
            rest = text[1:]
            if (
                rest in self.usage.named
                or rest.lower() in COMMON_WORDS
                or rest[:1].isupper()
                or len(rest) == 1
            ):
                return [letters[0], *self._run(letters[1:], rest, in_script)]
        whole = in_script or len(text) < 4 or text in self.usage.named or text.lower() in COMMON_WORDS
        if (
            not whole
            and text[0] in self.usage.alone
            and text[1:] in self.usage.named
            and is_word(text[1:], False)
        ):
            return [letters[0], _word(letters[1:], text[1:])]
        return [_word(letters, text)] if is_word(text, in_script) else letters

    def _mend(self, left: Node, operator: Operator, right: Node) -> Node | None:
        """`v_ih`, `\\beta{j}` or `w{hj}` as one symbol, if the document has such a symbol elsewhere."""
        # A command such as \beta needs the blank after it, so `\beta j` is as close as can be typed.
        command = operator == "space" and isinstance(left, tree.Symbol) and left.span.text.startswith("\\")
        touching = operator == "tight" or command or right.span.text.startswith("{")
        mended = _with_subscript(left, right) if touching else None
        if mended is None or mended.sub is None or not isinstance(mended.base, tree.Symbol):
            return None
        if not self.usage.has_subscript(mended.base, _spelling(mended.sub)):
            return None
        fault = "has lost its `_`" if isinstance(left, tree.Symbol) else "needs braces around its subscript"
        self.slips.append(Slip(mended.span, f"`{mended.span.text}` {fault}", unparse(mended)))
        return mended


def _with_subscript(left: Node, right: Node) -> tree.Scripted | None:
    """`left` with `right` as its subscript, or as the end of it, if they are written so that it could be."""
    span = left.span.to(right.span)
    if isinstance(left, tree.Symbol) and isinstance(right, tree.Bracket) and not right.bracket:
        return tree.Scripted(left, right.body, span=span)
    letter = _letter(right)
    raised = (
        right.sup if isinstance(right, tree.Scripted) and right.base is letter and not right.sub else None
    )
    if letter is None or not (right is letter or raised):
        return None
    if isinstance(left, tree.Symbol):
        indexed = letter.name in _INDEX_LETTERS and left.name not in ("d", "Delta")
        return tree.Scripted(left, letter, raised, span=span) if indexed else None
    if not isinstance(left, tree.Scripted) or left.sub_braced or not isinstance(left.sub, tree.Symbol):
        return None
    if left.sub.span.end != letter.span.start or (raised and left.sup):
        return None
    pair = tree.Product((left.sub, letter), ("tight",), span=left.sub.span.to(letter.span))
    return replace(left, sub=pair, sub_braced=True, sup=raised or left.sup, span=span)


def _word(letters: list[Node], text: str) -> Node:
    """One symbol for the letters, with the scripts of the last."""
    last, letter = letters[-1], _letter(letters[-1])
    assert letter is not None
    symbol = tree.Symbol(text, letter.font, span=letters[0].span.to(letter.span))

    def rebased(node: Node) -> Node:
        if isinstance(node, tree.Scripted):
            return replace(node, base=rebased(node.base), span=symbol.span.to(node.span))
        return symbol

    return rebased(last)
