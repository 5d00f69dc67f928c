"""Derivatives in fraction, slash and operator form."""

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from symbp.notes.syntax import tree
from symbp.notes.syntax.items import OPERANDS, SCRIPTS, Item, has, span_of
from symbp.notes.syntax.source import Span
from symbp.notes.syntax.tokens import UnreadableError
from symbp.notes.syntax.tree import Node, Slip

if TYPE_CHECKING:
    from symbp.notes.syntax.expressions import Parser

_VARIABLES = ("letter", "name", "accent", "group")
_REACH = 24  # items between a d or ∂ and its slash


def starts_derivative(item: Item | None) -> bool:
    if item is None:
        return False
    return item.kind in ("partial", "nabla") or (item.kind == "fraction" and _mark(item) is not None)


def read_derivative(parser: Parser) -> Node | None:
    """The derivative that starts at the parser's next item, if one does."""
    item = parser.peek()
    if item is None:
        return None
    if item.kind == "fraction" and (mark := _mark(item)):
        return _fraction(parser, mark)
    if item.kind == "partial" or (item.text == "d" and item.kind == "letter"):
        return _slash(parser) or (_operator(parser) if item.kind == "partial" else None)
    return _operator(parser) if item.kind == "nabla" else None


def _mark(fraction: Item) -> str | None:
    """What marks the fraction as a derivative: "partial", or the letter "d" or "delta" above and below."""
    above, below = (part.inner for part in fraction.inner)
    if has(above, "partial") or has(below, "partial"):
        return None if (has(above, "operator") and _slashed(above)) or _slashed(below) else "partial"
    if not above or len(below) < 2 or above[0].kind != "letter" or above[0].text not in ("d", "delta"):
        return None
    scripted = len(above) > 1 and above[1].kind not in OPERANDS
    order = above[0].text == "d" and scripted and above[1].kind == "^" and has(below[2:], "^", "letter")
    applies = below[0].text == above[0].text and below[1].kind in (*_VARIABLES, "open", "function")
    terms = has(below, "sign") and not has(below, "open")
    return above[0].text if applies and not terms and (order or not scripted) else None


def _slashed(items: list[Item]) -> bool:
    return any(a.text == "/" and b.kind == "partial" for a, b in pairwise(items))


def _fraction(parser: Parser, mark: str) -> Node:
    start, item = parser.at, parser.take()
    above, below = (part.inner for part in item.inner)
    if mark == "partial":
        above, below = _restore_partial(parser, item)
    top, bottom = _positions(above, mark)[0], _positions(below, mark)[0]
    if mark == "partial" and len(_positions(above, mark)) > 1:
        reason = "the numerator has several \\partial signs"
        raise UnreadableError(item.span, reason, "write each derivative as a fraction of its own")
    order, of = _order(above[top + 1 :])
    by = _variables(parser, below[bottom:], mark, order, item.span)
    kind: Literal["partial", "d"] = "d" if mark == "d" else "partial"
    node: Node
    if of:
        node = tree.Derivative(parser.parse(of, item.span), by, kind, span=item.span)
    else:
        body = _operand(parser, "derivative", item.span)
        node = tree.Derivative(body, by, kind, "operator", span=parser.since(start))
    # Factors may stand before either sign, as in -∂L / (N ∂w).
    if top:
        if [part.text for part in above[:top]] == ["-"]:
            node = tree.Add((node,), ("-",), span=node.span)
        else:
            node = tree.Product((_coefficient(parser, above[:top]), node), ("cdot",), span=node.span)
        node = tree.Bracket(node, "", span=node.span)
    return tree.Fraction(node, _coefficient(parser, below[:bottom]), span=node.span) if bottom else node


def _coefficient(parser: Parser, items: list[Item]) -> Node:
    if has(items[1:], "sign", "open"):
        reason = "this fraction mixes a derivative with other terms"
        raise UnreadableError(span_of(items), reason, "write the derivative as a fraction of its own")
    return parser.parse(items[:-1] if items[-1].text in ("cdot", "times", "*") else items, span_of(items))


def _restore_partial(parser: Parser, fraction: Item) -> tuple[list[Item], list[Item]]:
    """Both halves of the fraction, with the \\partial that one of them has lost put back."""
    halves = [part.inner for part in fraction.inner]
    for n, half in enumerate(halves):
        if has(half, "partial"):
            continue
        where = ("numerator", "denominator")[n]
        lettered = len(half) > 1 and half[0].text == "d" and half[1].kind in _VARIABLES
        if (
            not half
            or half[0].kind not in _VARIABLES
            or has(half, "sign")
            or halves[1 - n][0].kind != "partial"
        ):
            reason = f"the {where} of this derivative has no \\partial"
            raise UnreadableError(fraction.span, reason, "write it as \\frac{\\partial u}{\\partial v}")
        halves[n] = [Item("partial", "partial", half[0].span), *half[lettered:]]
        if not lettered:
            texts = [span_of(part.inner).text for part in fraction.inner]
            texts[n] = "\\partial " + texts[n]
            repair = f"\\frac{{{texts[0]}}}{{{texts[1]}}}"
            parser.slips.append(Slip(span_of(half), f"the {where} has lost its \\partial", repair))
    return halves[0], halves[1]


def _positions(items: list[Item], mark: str) -> list[int]:
    positions: list[int] = []
    depth = 0
    for n, item in enumerate(items):
        depth += (item.kind == "open") - (item.kind == "close")
        if item.text == mark and item.kind in ("partial", "letter") and (not depth or not positions):
            positions.append(n)
    return positions


def _order(items: list[Item]) -> tuple[int, list[Item]]:
    """The 2 of ∂², and what follows it."""
    if not items or items[0].kind != "^":
        return 1, items
    text = "".join(item.text for item in items[0].inner)
    if text not in set("123456789"):
        raise UnreadableError(
            items[0].span, "the order of this derivative is not a digit", "state a fixed order"
        )
    return int(text), items[1:]


def _variables(parser: Parser, items: list[Item], mark: str, order: int, span: Span) -> tuple[Node, ...]:
    """The variables of `∂x ∂y` or `∂x²`, one for each order."""
    starts = _positions(items, mark) if order > 1 or mark == "partial" else [0]
    by: list[Node] = []
    for start, end in zip(starts, [*starts[1:], len(items)], strict=True):
        times, part = _order(items[start + 1 : end])
        node = parser.parse(part, span)
        if len(starts) < order and isinstance(node, tree.Scripted) and isinstance(node.sup, tree.Number):
            times = int(node.sup.text) if node.sup.text in set("123456789") else 0
            node = replace(node, sup=None) if node.sub or node.primes else node.base
            node = node.body if isinstance(node, tree.Bracket) else node
        by += [node] * times
    if len(by) != order:
        reason = f"the derivative is of order {order} above and {len(by)} below"
        raise UnreadableError(span, reason, "make the two orders agree")
    return tuple(by)


def _slash(parser: Parser) -> Node | None:
    """`∂u/∂v` or `du/dv`. The variable is one name with its scripts."""
    items, start = parser.items, parser.at
    mark = items[start].text
    slash = start + 1
    while slash < min(len(items), start + _REACH) and items[slash].kind in (*OPERANDS, *SCRIPTS):
        if items[slash].kind == "partial" or (mark == "d" and items[slash].text == "d" and items[slash].gap):
            return None
        slash += 1
    if slash + 2 >= len(items) or items[slash].text != "/":
        return None
    if items[slash + 1].text != mark or (
        mark == "d" and not _is_differential(items[start:slash], items[slash + 1 :])
    ):
        return None
    order, of = _order(items[start + 1 : slash])
    end = _variable_end(items, slash + 2)
    while order > 1 and end + 1 < len(items) and items[end].text == mark:
        end = _variable_end(items, end + 1)
    parser.at = end
    by = _variables(parser, items[slash + 1 : end], mark, order, parser.since(start))
    body = (
        parser.parse(of, parser.since(start)) if of else _operand(parser, "derivative", parser.since(start))
    )
    kind: Literal["partial", "d"] = "d" if mark == "d" else "partial"
    return tree.Derivative(body, by, kind, "slash" if of else "operator", span=parser.since(start))


def _is_differential(above: list[Item], below: list[Item]) -> bool:
    """Whether `d.../d...` is a derivative, where d might also be a size."""
    if below[1].kind not in _VARIABLES or (len(above) > 1 and above[1].kind == "_"):
        return False
    return bool(below[0].font) or not below[1].gap or (below[1].text.isalpha() and len(above) > 1)


def _variable_end(items: list[Item], start: int) -> int:
    end = start + 1
    while end < len(items):
        item, last = items[end], items[end - 1]
        latin = last.kind == "letter" and len(last.text) == 1
        glued = (
            not item.gap
            and latin
            and (item.kind == "number" or (item.kind == "letter" and len(item.text) == 1))
        )
        if not (glued or item.kind in SCRIPTS):
            break
        end += 1
    return end


def _operator(parser: Parser) -> Node:
    """`∇_x u`, `∇u`, `∂_x u`, or a lone `∂u`."""
    start, item = parser.at, parser.take()
    by: tuple[Node, ...] = ()
    order = 1
    while parser.sees("_", "^"):
        script = parser.take()
        if by if script.kind == "_" else order > 1:
            raise UnreadableError(script.span, "this derivative has too many scripts", "keep one of each")
        if script.kind == "_":
            by = (parser.parse(script.inner, script.span),)
        else:
            order = _order([script])[0]
    if item.kind == "partial" and not by:
        variable = parser.items[parser.at : _variable_end(parser.items, parser.at)]
        parser.at += len(variable)
        if order > 1:
            raise UnreadableError(item.span, "this derivative has no variable", "write it as a fraction")
        return tree.Differential(parser.parse(variable, item.span), span=parser.since(start))
    if order > 1 and not by:
        raise UnreadableError(
            item.span, "this second derivative has no variable", "write it under the \\nabla"
        )
    kind: Literal["partial", "nabla"] = "partial" if item.kind == "partial" else "nabla"
    body = _operand(parser, "nabla" if kind == "nabla" else "derivative", item.span)
    return tree.Derivative(body, by * order, kind, "operator", span=parser.since(start))


def _operand(parser: Parser, extent: Literal["derivative", "nabla"], span: Span) -> Node:
    if (
        parser.sees("operator")
        and parser.items[parser.at].text in ("cdot", "times", "*")
        and extent != "nabla"
    ):
        parser.take()
    if not parser.sees(*OPERANDS, "sign"):
        raise UnreadableError(span, "nothing follows this derivative", "write what is differentiated")
    return parser.product(extent)
