"""What brackets and environments hold, and the repair of brackets that lack a partner."""

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from symbp.notes.syntax import conditions, tree
from symbp.notes.syntax.items import (
    PUNCTUATION,
    SCRIPTS,
    WIDE,
    Item,
    has,
    is_environment,
    nest,
    span_of,
    split,
    strip,
)
from symbp.notes.syntax.tokens import UnreadableError
from symbp.notes.syntax.tree import Node, Slip
from symbp.notes.syntax.vocabulary import CASES, DELIMITERS, MATRICES, ROW_ENVIRONMENTS

if TYPE_CHECKING:
    from symbp.notes.syntax.expressions import Parser

# Letters that often name functions; a bracket after one may hold its argument.
_FUNCTION_LETTERS = {"f", "g", "h", "F", "sigma", "phi", "varphi", "psi", "ell", "L", "J", "rho"}


def read_bracket(parser: Parser, item: Item) -> Node:
    inner = item.inner
    if item.text == "." and item.closer == "|" and parser.sees("_"):
        below = parser.take()
        at = read_limits(parser.inside(below.inner, below.span))
        return tree.Evaluated(parser.parse(inner, item.span), at, span=item.span.to(below.span))
    if len(inner) == 1 and is_environment(inner[0], MATRICES) and item.text in ("(", "[", "{"):
        return replace(read_environment(parser, inner[0], item.text), span=item.span)
    inside = parser.inside(inner, item.span)
    if item.text == item.closer == ".":
        return tree.Bracket(inside.whole(), "", span=item.span)
    if item.text != item.closer:
        if {item.text, item.closer} == {"(", "["} and has(inner, ","):
            return replace(listing(inside, "(]" if item.text == "(" else "[)"), span=item.span)
        if not {item.text, item.closer} <= {"(", "[", "{"}:
            raise UnreadableError(
                item.span, "these brackets do not match", "close each bracket with its like"
            )
        opener, closer = DELIMITERS[item.text]
        repair = opener + (span_of(inner).text if inner else "") + closer
        message = f"`{opener}` is closed by `{DELIMITERS[item.closer][1]}`"
        parser.slips.append(Slip(item.span, message, repair))
    if item.text in ("|", "||"):
        return (tree.Abs if item.text == "|" else tree.Norm)(inside.whole(), span=item.span)
    if item.text == "{" and has(inner, ":", "bar") and has(inner, "relation"):
        member, *rest = split(inner, ":", "bar")
        tests = conditions.read_conditions(inside, [part for group in rest for part in group])
        return tree.Set((conditions.relation(inside, member),), tests, span=item.span)
    return replace(listing(inside, item.text), span=item.span)


def listing(parser: Parser, bracket: str) -> Node:
    """All of the parser's items as the inside of `bracket`: one expression, a list, or a test."""
    items = parser.items
    if len(items) == 1 and items[0].kind == "operator" and bracket:
        return tree.Bracket(tree.Dots(True, span=items[0].span), bracket)  # the dot of f(·)
    separator = "|" if has(items, "bar") else ";" if has(items, ";") else ","
    parts = split(items, ",", ";", "bar")
    if bracket == "[" and len(parts) == 1:
        parts = _spaced_entries(items)
    if has(items, "relation") and separator == "," and all(has(part, "relation") for part in parts):
        tests = read_limits(parser)
        if bracket or len(tests) > 1:
            return tree.Indicator(tests, span=span_of(items))
        return tests[0]
    if len(parts) == 1:
        node = parser.whole()
        return tree.Bracket(node, bracket, span=node.span) if bracket else node
    parts = parts[:-1] if not parts[-1] else parts
    members = tuple(member for part in parts for member in _apart(conditions.relation(parser, part)))
    if bracket == "{":
        return tree.Set(members, span=span_of(items))
    return tree.Tuple(members, bracket, separator, span=span_of(items))


def _spaced_entries(items: list[Item]) -> list[list[Item]]:
    """The blocks of `[A \\quad B]`."""
    parts: list[list[Item]] = [[]]
    for n, item in enumerate(items):
        if n and item.gap == WIDE and not has([item, items[n - 1]], "sign", "operator", "relation"):
            parts.append([])
        parts[-1].append(item)
    return parts


def _apart(node: Node) -> tuple[Node, ...]:
    """A member, or two where the comma beside an ellipsis was left out: `x_1, \\dots x_n`."""
    if isinstance(node, tree.Product) and len(node.factors) == 2 and node.operators[0] in tree.JUXTAPOSED:
        return node.factors if tree.Dots() in node.factors else (node,)
    return (node,)


def read_limits(parser: Parser) -> tuple[Node, ...]:
    """Conditions that must all be understood, as under a sum or in an indicator."""
    limits: list[Node] = []
    for node in conditions.read_conditions(parser, parser.items):
        if isinstance(node, tree.Unread):
            raise UnreadableError(node.at, node.reason, node.advice)
        limits.append(node)
    return tuple(limits)


def read_environment(parser: Parser, item: Item, bracket: str) -> Node:
    rows = [row for row in split(item.inner, "row") if strip(row, "&", "tag")]
    if len(rows) == 1 and len(rows[0]) == 1 and rows[0][0].kind == "environment" and item.text in CASES:
        return read_environment(parser.inside([], item.span), replace(item, inner=rows[0][0].inner), "")
    if item.text in CASES and rows:
        return tree.Cases(tuple(_branch(parser, row) for row in rows), span=item.span)
    if item.text in MATRICES and rows:
        entries = tuple(
            tree.Tuple(tuple(_entry(parser, cell, row) for cell in split(row, "&")), "", span=span_of(row))
            for row in rows
        )
        return tree.Matrix(entries, MATRICES[item.text] or bracket, span=item.span)
    if item.text in ROW_ENVIRONMENTS:
        return tree.Bracket(parser.parse(item.inner, item.span), "", span=item.span)
    reason = f"the environment `{item.text}` is {'not one that symbp reads' if rows else 'empty'}"
    raise UnreadableError(item.span, reason, "use aligned, cases or a matrix")


def _entry(parser: Parser, cell: list[Item], row: list[Item]) -> Node:
    cell = strip(cell, ",")
    if cell:
        return conditions.relation(parser, nest(cell))
    # A blank in a row of ellipses is more of the same; anywhere else it is a zero.
    blank = all(item.kind in ("dots", "&") for item in row)
    return tree.Dots(span=span_of(row)) if blank else tree.Number("0", span=span_of(row))


def _branch(parser: Parser, row: list[Item]) -> tree.Branch:
    items = strip(nest([item for item in row if item.kind != "tag"]), "&", *PUNCTUATION)
    ends = [
        n
        for n, item in enumerate(items)
        if n
        and (item.kind in ("&", "words", ",", ";", ":") or item.gap == WIDE)
        and items[n - 1].kind != "relation"
    ]
    if not ends and len(items) > 1 and items[-1].kind == "bracket" and has(items[-1].inner, "relation"):
        ends = [len(items) - 1]
    if not ends:
        raise UnreadableError(span_of(row), "this case has no condition", "add one after &, or `otherwise`")
    value = conditions.relation(parser, items[: ends[0]])
    return tree.Branch(value, conditions.read_conditions(parser, items[ends[0] :]), span=span_of(items))


def read_unclosed(parser: Parser, opener: Item) -> Node:
    """Close `opener` at the end, if no other place to close it could give another value."""
    before = parser.items[max(parser.at - 3, 0) : parser.at - 1]
    rest, parser.at = parser.items[parser.at :], len(parser.items)
    if opener.text == ".":
        return tree.Bracket(parser.parse(rest, opener.span), "", span=opener.span)
    left, right = (mark.strip() for mark in DELIMITERS[opener.text])
    node = parser.parse(rest, opener.span)
    applied = opener.text == "(" and any(
        i.kind in ("function", "prime") or i.text in _FUNCTION_LETTERS for i in before
    )
    if opener.text not in ("(", "[", "{") or not _closes_only_at_end(node, applied):
        reason = f"`{left}` is never closed, and it matters where it should be"
        raise UnreadableError(opener.span, reason, f"add the missing `{right}`")
    span = opener.span.to(span_of(rest))
    parser.slips.append(Slip(opener.span, f"`{left}` is never closed", span.text + right))
    return tree.Bracket(node, opener.text, span=span)


def _closes_only_at_end(node: Node, applied: bool) -> bool:
    if isinstance(node, tree.Add):
        last = node.terms[-1]
        alone = not isinstance(last, tree.Product | tree.BigOperator) and not _is_raised(last)
        return len(node.terms) <= 2 and alone
    if isinstance(node, tree.Product):
        plain = all(operator in (*tree.JUXTAPOSED, "cdot", "times") for operator in node.operators)
        return plain and not applied and not any(map(_is_raised, node.factors[1:]))
    return not isinstance(node, tree.BigOperator)


def _is_raised(node: Node) -> bool:
    """Whether the node has a power or transpose that may have been meant for a lost bracket."""
    if not isinstance(node, tree.Scripted) or isinstance(node.base, tree.Bracket):
        return False
    return isinstance(node.sup, tree.Number | tree.Add | tree.Fraction) or (
        isinstance(node.sup, tree.Symbol) and node.sup.name in ("T", "top")
    )


def without_stray(parser: Parser) -> list[Item]:
    """The parser's items less a closing bracket with no partner, if no lost opening could matter."""
    items = parser.items
    at = next(n for n, item in enumerate(items) if item.kind == "close")
    stray, before, after = items[at], items[:at], items[at + 1 :]
    if stray.text == ".":
        return before + after
    mark = stray.span.text
    if (
        stray.text not in ("(", "[", "{")
        or has(after[:1], *SCRIPTS)
        or not _opens_only_at_start(before, after)
    ):
        reason = f"`{mark}` closes nothing, and it matters where it should open"
        raise UnreadableError(stray.span, reason, "add the opening bracket, or remove this one")
    repair = span_of(before).text + (" " + span_of(after).text if after else "")
    parser.slips.append(Slip(stray.span, f"`{mark}` closes nothing", repair))
    return before + after


def _opens_only_at_start(before: list[Item], after: list[Item]) -> bool:
    """Whether a bracket opened anywhere in `before` would leave its value as it is."""
    if not before or has(before, "function", "big") or any(item.text == "/" for item in before):
        return False
    terms = split(before[1:] if before[0].kind == "sign" else before, "sign")
    first = [item for item in terms[0] if item.kind not in SCRIPTS]
    if len(terms) == 1:
        applies = (a.text in _FUNCTION_LETTERS and b.kind != "bracket" for a, b in pairwise(first))
        return not any(applies) and (before[-1].kind == "bracket" or not has(before, "prime"))
    call = len(first) == 2 and first[0].text in _FUNCTION_LETTERS and first[1].kind == "bracket"
    return len(terms) == 2 and not after and before[0].kind != "sign" and (len(first) == 1 or call)
