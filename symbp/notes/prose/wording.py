"""A sentence as one string that patterns can match, with a character of its own for each formula."""

import re
import unicodedata
from dataclasses import dataclass

from symbp.notes.syntax import PLACEHOLDER, Document, Formula, Sentence, parse, tree
from symbp.notes.syntax.tree import Node, RelationKind, Statement

_FIRST, _LAST = 0xE000, 0xF8FF
TERM = f"[{chr(_FIRST)}-{chr(_LAST)}]"
HAN = "[\u4e00-\u9fff]"

_LETTER = r"(?:[b-rt-zB-HJ-Zα-ωΑ-Ω]|[asAI](?= (?:is|are|be|denotes)\b| ?[是为]))"
# Mathematics typed without delimiters: a condition on indices, or one letter.
_BARE = re.compile(
    rf"(?<![a-zA-Z0-9'’.\\_\]){PLACEHOLDER}-])(?:[a-z] ?(?:=|≠|!=|<|>|≤|≥) ?(?:[a-zA-Z]"
    r"|\d+)(?:[,\d ]*(?:\.\.\.|…)[, ]*\w)?"
    rf"|{_LETTER}(?:_\w)?)(?![a-zA-Z0-9'’_(+*/^=-]|\.\w)"
)

_SIGNED = re.compile(
    rf"(?<=for )(?:non-?)?(?:positive|negative) {TERM}"
    rf"|(?:(?<=if )|(?<=when )){TERM} is (?:not |non-?)?(?:positive|negative)(?![ -](?:def|semi))"
    rf"|{TERM}(?:[为是取]?非?[正负][数值]?|[大小]于[零0])(?=时)"
)
# By whether the word is "negative", and whether it is denied.
_SIGNS: dict[tuple[bool, bool], RelationKind] = {
    (False, False): ">",
    (True, False): "<",
    (False, True): "<=",
    (True, True): ">=",
}
# Lines of a glossary that have no full stops run together: "f: sigmoid η: learning rate".
_RUN_ON = re.compile(
    rf"{TERM}(:| is | are |是|为|表示)(?:(?!and |that |when |if |of )[a-z -]|(?![和与且而对于])"
    + HAN
    + rf"){{2,40}}(?={TERM}\1)"
)
_COMPARISON = re.compile(
    rf"(?:(?<=if )|(?<=when )|(?<=[当若果])){TERM}(?:(?: equals | (?:is|does)(?:n't| not)? equal (?:to )?"
    rf"| differs from | is different from |不?等于){TERM}|(?: and |[和与]){TERM}"
    r"(?: differ| coincide| are (?:not )?(?:equal|different|distinct|the same)|不?相[等同]|不同|不等))"
)


@dataclass(frozen=True)
class Term:
    """A formula in a sentence. `formula` is its position in the document, if it had delimiters."""

    statements: tuple[Statement, ...]
    text: str
    formula: int | None = None


@dataclass(frozen=True)
class Wording:
    """`text` is in lower case with half-width marks, and has no blanks beside Chinese."""

    text: str
    terms: tuple[Term, ...]

    def terms_in(self, text: str) -> list[Term]:
        return [self.terms[ord(mark) - _FIRST] for mark in re.findall(TERM, text)]


def wording(sentence: Sentence, document: Document) -> Wording:
    terms: list[Term] = []
    positions = iter(sentence.formulas)

    def mark(match: re.Match[str]) -> str:
        if match.group() != PLACEHOLDER:
            term = Term(parse(match.group()), match.group())
        else:
            formula = document.formulas[position := next(positions)]
            if name := _function_name(formula):
                return f" {name} "
            term = Term(formula.statements, formula.span.text, position)
        if len(terms) > _LAST - _FIRST:
            return " "
        terms.append(term)
        return chr(_FIRST + len(terms) - 1)

    text = unicodedata.normalize("NFKC", re.sub(TERM, " ", sentence.text)).replace("。", ".")
    text = re.sub(f"{PLACEHOLDER}|{_BARE.pattern}", mark, text).lower()
    text = re.sub('["“”‘*`]', "", text.replace("’", "'").replace("、", ","))
    text = re.sub(f" (?={HAN})|(?<={HAN}) | (?=[,:;])", "", " ".join(text.split()))
    return Wording(_RUN_ON.sub(r"\g<0>; ", _with_comparisons(text, terms)), tuple(terms))


def _with_comparisons(text: str, terms: list[Term]) -> str:
    """Make "$i$ equals $j$" and "for negative $x$" terms of their own, added to `terms`."""

    def signed(match: re.Match[str]) -> str:
        names = named(terms[ord(re.findall(TERM, match.group())[0]) - _FIRST])
        if len(names) != 1 or len(terms) > _LAST - _FIRST:
            return match.group()
        negative = bool(re.search("negative|负|小于", match.group()))
        sign = tree.Sign(_SIGNS[negative, bool(re.search("no[nt]|非", match.group()))])
        terms.append(Term((Statement((names[0], tree.Number("0")), (sign,), span=names[0].span),), ""))
        return chr(_FIRST + len(terms) - 1)

    def compared(match: re.Match[str]) -> str:
        first, second = (terms[ord(mark) - _FIRST].statements for mark in re.findall(TERM, match.group()))
        sides = tuple(part.sides[0] for part in (*first, *second) if not part.signs)
        if len(sides) != 2 or len(terms) > _LAST - _FIRST:
            return match.group()
        sign = tree.Sign("!=" if re.search("not|n't|diff|distinct|不", match.group()) else "=")
        terms.append(Term((Statement(sides, (sign,), span=sides[0].span.to(sides[1].span)),), ""))
        return chr(_FIRST + len(terms) - 1)

    return _SIGNED.sub(signed, _COMPARISON.sub(compared, text))


def _function_name(formula: Formula) -> str | None:
    """The name, if the formula is only that of a known function: `$\\tanh$`, `$Sigmoid$`, `$sigmoid(x)$`."""
    if len(formula.statements) != 1 or formula.statements[0].signs:
        return None
    call = formula.statements[0].sides[0]
    plain = isinstance(call, tree.Call) and not (call.primes or call.sup)
    simple = plain and all(isinstance(part, tree.Symbol | tree.Dots) for part in tree.children(call))
    return call.name if simple and isinstance(call, tree.Call) else None


def named(term: Term) -> list[Node]:
    """What the term names: the members of a list, or the left side of one equation or of declarations."""
    statements = term.statements
    if sum(bool(s.signs) and s.signs[0].kind in ("=", ":=", "equiv") for s in statements) > 1:
        return []
    sides = [
        statement.sides[0] for statement in statements if all(sign.kind != "to" for sign in statement.signs)
    ]
    listed = [side.items if isinstance(side, tree.Tuple) and not side.bracket else (side,) for side in sides]
    return [node for members in listed for node in members if _is_name(node)]


def _is_name(node: Node) -> bool:
    if isinstance(node, tree.Scripted):
        return _is_name(node.base)
    if isinstance(node, tree.Product):
        applied = isinstance(node.factors[-1], tree.Bracket | tree.Tuple)
        letters = node.factors[:-1] if applied else node.factors
        return all(operator == "tight" for operator in node.operators[: len(letters) - 1]) and all(
            map(_is_name, letters)
        )
    return isinstance(node, tree.Symbol) or (isinstance(node, tree.Number) and node.text == "1")
