"""Recursive descent from items to the tree of one side."""

from dataclasses import replace
from typing import Any, Literal, cast

from symbp.notes.syntax import brackets, derivatives, limits, tree
from symbp.notes.syntax.itemize import LOOSE_DIGITS, too_deep
from symbp.notes.syntax.items import OPERANDS, SCRIPTS, SPACE, THIN, Item, has, nest, span_of, split
from symbp.notes.syntax.macros import RUNAWAY
from symbp.notes.syntax.source import Span
from symbp.notes.syntax.tokens import UnreadableError
from symbp.notes.syntax.tree import Node, Operator, Slip
from symbp.notes.syntax.vocabulary import LINKING_WORDS

# Where a product stops, besides at + and -.
Extent = Literal["term", "derivative", "nabla", "argument"]

_MARKS = {"*": "*", "+": "+", "-": "-", "circ": "circ"}
_INDICATORS = {"1", "I", "chi", "delta", "Ind", "ind"}


class Parser:
    """Reads one run of items to its end. Inner parts get parsers of their own, from `parse`."""

    def __init__(self, items: list[Item], around: Span, slips: list[Slip], depth: int = 0) -> None:
        self.items, self.around, self.slips, self.depth = items, around, slips, depth
        self.at = 0
        self.in_subscript = False

    def parse(self, items: list[Item], around: Span) -> Node:
        """The one expression that `items` make. `around` locates the fault if there are none."""
        return self.inside(items, around).whole()

    def inside(self, items: list[Item], around: Span) -> Parser:
        if self.depth > 2 * limits.NESTING:  # a level counts here and in `product`
            raise too_deep(around)
        kept = [item for item in items if item.kind not in ("&", "row")]
        return Parser(nest(kept), around, self.slips, self.depth + 1)

    def peek(self, ahead: int = 0) -> Item | None:
        return self.items[self.at + ahead] if self.at + ahead < len(self.items) else None

    def sees(self, *kinds: str, ahead: int = 0) -> bool:
        return self.at + ahead < len(self.items) and self.items[self.at + ahead].kind in kinds

    def take(self) -> Item:
        if self.at >= len(self.items):
            where = self.items[-1].span if self.items else self.around
            if not self.items:
                raise UnreadableError(where, "an expression is missing here", "write it, or remove the rest")
            raise UnreadableError(where, f"nothing follows `{where.text}`", "complete the expression")
        self.at += 1
        return self.items[self.at - 1]

    def since(self, start: int) -> Span:
        return span_of(self.items[start : max(self.at, start + 1)])

    def whole(self) -> Node:
        if has(self.items, "close"):
            self.items = brackets.without_stray(self)
        node = self.expression()
        if item := self.peek():
            raise unexpected(item)
        return node

    def expression(self) -> Node:
        start = self.at
        terms: list[Node] = []
        signs: list[Any] = []
        while not terms or self.sees("sign"):
            signs.append(self.take().text if self.sees("sign") else "+")
            terms.append(self.product("term"))
        return terms[0] if signs == ["+"] else tree.Add(tuple(terms), tuple(signs), span=self.since(start))

    def product(self, extent: Extent) -> Node:
        self.depth += 1
        if self.depth > 2 * (limits.NESTING + 1):
            raise too_deep(self.around)
        start, factors = self.at, [self._signed_factor()]
        operators: list[Operator] = []
        while operator := self._operator(extent):
            factor = self._signed_factor()
            if indicator := _indicator(factors[-1], operator, factor):
                factors[-1] = indicator
            else:
                operators.append(operator)
                factors.append(factor)
        self.depth -= 1
        if len(factors) == 1:
            return factors[0]
        return tree.Product(tuple(factors), tuple(operators), span=self.since(start))

    def _operator(self, extent: Extent) -> Operator | None:
        """Read past what joins the next factor on, unless the product ends here."""
        item = self.peek()
        if item is None:
            return None
        written = item.kind in ("operator", ".")
        if not written and item.kind not in OPERANDS:
            return None
        if extent != "term":
            if derivatives.starts_derivative(self.peek(written)) or (written and extent != "derivative"):
                return None
            if extent == "argument" and item.kind in ("function", "big"):
                return None
        if written:
            return cast(Operator, self.take().text)
        return "gap" if item.gap >= THIN else "space" if item.gap == SPACE else "tight"

    def _signed_factor(self) -> Node:
        start = self.at
        signs: list[str] = []
        while self.sees("sign") and len(signs) < 3:
            signs.append(self.take().text)
        node = self.factor()
        for sign in reversed(signs):
            node = tree.Add((node,), ("-",), span=self.since(start)) if sign == "-" else node
        return node

    def factor(self) -> Node:
        start = self.at
        node = derivatives.read_derivative(self) or self._atom()
        last, item = self.items[self.at - 1], self.peek()
        if item and item.text.isdigit() and not item.gap and last.kind == "letter" and not self.in_subscript:
            # `W2` and `x1` are names from code for `W_2` and `x_1`; `w_{i1}` has two indices.
            number = tree.Number(self.take().text, span=item.span)
            node = attach(node, "_", number, False, self.since(start))
        node = self.scripts(node, start)
        if self.sees("bar") and self.sees("_", ahead=1) and has(self.items[self.at + 1].inner, "relation"):
            self.take()
            point = self.take()
            at = brackets.read_limits(self.inside(point.inner, point.span))
            return tree.Evaluated(node, at, span=self.since(start))
        return node

    def scripts(self, node: Node, start: int) -> Node:
        first = self.at
        while self.sees(*SCRIPTS):
            if self.at - first >= limits.SCRIPTS:
                reason = f"there are more scripts in a row than the limit of {limits.SCRIPTS}"
                raise UnreadableError(self.since(first), reason, "use brackets")
            item = self.take()
            span = self.since(start)
            primes = [part for part in item.inner if part.kind == "prime"] if item.kind == "^" else []
            inner = item.inner
            if primes and (inner[0].kind == "prime" or _labels_function(inner[: -len(primes)])):
                inner = [part for part in inner if part.kind != "prime"]
                for _ in primes:
                    node = attach(node, "prime", None, True, span)
            if item.kind == "prime":
                node = attach(node, "prime", None, True, span)
            elif inner:
                node = attach(node, item.kind, self._script(inner, item), item.marked, span)
        if isinstance(node, tree.Scripted) and _is_indicator(node.base) and not node.sup:
            sub = node.sub
            if isinstance(sub, tree.Relation | tree.Indicator):
                conditions = sub.conditions if isinstance(sub, tree.Indicator) else (sub,)
                return tree.Indicator(conditions, span=node.span)
        return node

    def _script(self, inner: list[Item], script: Item) -> Node:
        first = inner[0]
        if (
            len(inner) == 1
            and first.kind in ("sign", "operator")
            and first.text in _MARKS
            and script.kind == "^"
        ):
            return tree.Symbol(_MARKS[first.text], span=first.span)
        if len(inner) > 1 and first.text in ("odot", "circ") and script.kind == "^":
            mark, power = tree.Symbol("odot", span=first.span), self.parse(inner[1:], script.span)
            return tree.Product((mark, power), ("space",), span=span_of(inner))
        if len(inner) > 2 and (first.text, inner[-1].text) == ("<", ">"):
            return tree.Bracket(self.parse(inner[1:-1], script.span), "<", span=span_of(inner))
        # `W_{i:}`, `W_{:,j}` and `W_{i\cdot}` take a whole row or column.
        items = [
            replace(item, kind="dots", text=":") if _is_slice(inner, n) else item
            for n, item in enumerate(inner)
        ]
        items = [replace(item, kind="name") if item.kind in ("words", "function") else item for item in items]
        if has(inner, "function") and script.kind == "^":
            items = inner
        inside = self.inside(items, script.span)
        inside.in_subscript = script.kind == "_"
        return brackets.listing(inside, "")

    def _atom(self) -> Node:
        item = self.take()
        match item.kind:
            case "letter" | "name":
                if item.text == "Sigma" and self._sums():
                    return self._big("sum", self.at - 1)
                return tree.Symbol(item.text, item.font, span=item.span)
            case "words" if not LINKING_WORDS.match(item.text) and not self.sees(*OPERANDS):
                return tree.Symbol(item.text, "roman", span=item.span)
            case "number":
                if len(item.text) > limits.DIGITS:
                    reason = f"the number is longer than the limit of {limits.DIGITS} digits"
                    raise UnreadableError(item.span, reason, "round it")
                return tree.Number(item.text, item.font, span=item.span)
            case "dots":
                return tree.Dots(item.text == ":", span=item.span)
            case "fraction":
                above, below = (self.parse(part.inner, part.span) for part in item.inner)
                return tree.Fraction(above, below, span=item.span)
            case "root":
                body, degree = item.inner
                index = self.parse(degree.inner, degree.span) if degree.inner else None
                return tree.Root(self.parse(body.inner, body.span), index, span=item.span)
            case "accent":
                return _accented(self.parse(item.inner, item.span), item.text, item.span)
            case "group":
                node = self.parse(item.inner, item.span)
                loose = isinstance(node, tree.Add | tree.Product | tree.BigOperator)
                return tree.Bracket(node, "", span=item.span) if loose else replace(node, span=item.span)
            case "big":
                return self._big(item.text, self.at - 1)
            case "function":
                return self._call(item)
            case "bracket":
                return brackets.read_bracket(self, item)
            case "open":
                return brackets.read_unclosed(self, item)
            case "environment":
                return brackets.read_environment(self, item, "")
        raise unexpected(item)

    def _sums(self) -> bool:
        """Whether the `\\Sigma` just read is a sum: it has `i=1` under it, or an index that then recurs."""
        scripts = [item for item in self.items[self.at : self.at + 2] if item.kind in ("_", "^")]
        below = next((item.inner for item in scripts if item.kind == "_"), [])
        if has(below, "relation"):
            return True
        if len(below) != 1 or not below[0].text.islower() or has(scripts[-1].inner, "sign"):
            return False
        term = split(self.items[self.at + len(scripts) : self.at + 12], "sign")[0]
        return bool(term) and term[0].kind in OPERANDS and _mentions(term, below[0].text)

    def _big(self, kind: Any, start: int) -> Node:
        below: tuple[Node, ...] = ()
        above = None
        while self.sees("_", "^"):
            script = self.take()
            if script.inner and script.kind == "_":
                below += brackets.read_limits(self.inside(script.inner, script.span))
            elif script.inner and above:
                raise unexpected(script)
            elif script.inner:
                named = len(script.inner) > 2 and script.inner[1].text == "="  # `^{i=n}`
                above = self.parse(script.inner[2 * named :], script.span)
        body = self.product("term")
        return tree.BigOperator(kind, body, below, above, span=self.since(start))

    def _call(self, name: Item) -> Node:
        start = self.at - 1
        if name.text in ("max", "min", "argmax", "argmin") and self.sees("_"):
            return self._big(name.text, start)
        if name.text == "arg":
            raise unexpected(name)
        head = self.scripts(tree.Symbol(name.text), start)
        call = tree.Call(name.text, (), bracketed=False, span=self.since(start))
        if isinstance(head, tree.Scripted):
            if not isinstance(head.base, tree.Symbol):
                raise UnreadableError(
                    call.span, f"`{call.span.text}` has too many scripts", "keep one of each"
                )
            call = replace(call, sub=head.sub, sup=head.sup, primes=head.primes)
        item = self.peek()
        if item is None or item.kind not in OPERANDS:
            return call
        if item.kind in ("bracket", "open", "group") and item.text in ("(", "[", "{", "", "brace"):
            argument = self._atom()
            if isinstance(argument, tree.Tuple | tree.Set):
                arguments = argument.items
            else:
                arguments = (argument.body if isinstance(argument, tree.Bracket) else argument,)
            call = replace(call, arguments=arguments, bracketed=True, span=self.since(start))
        else:
            call = replace(call, arguments=(self.product("argument"),), span=self.since(start))
        if name.text == "sqrt" and len(call.arguments) == 1 and head == tree.Symbol("sqrt"):
            return tree.Root(call.arguments[0], span=call.span)
        return call


def attach(node: Node, kind: str, script: Node | None, braced: bool, span: Span) -> Node:
    """`node` with one more script or prime, beside those that it has if the place is free."""
    taken = (
        isinstance(node, tree.Scripted) and {"_": node.sub, "^": node.sup, "prime": None}[kind] is not None
    )
    scripted = node if isinstance(node, tree.Scripted) and not taken else tree.Scripted(node)
    if kind == "prime":
        return replace(scripted, primes=scripted.primes + 1, span=span)
    if kind == "_":
        return replace(scripted, sub=script, sub_braced=braced, span=span)
    return replace(scripted, sup=script, sup_braced=braced, span=span)


def unexpected(item: Item) -> UnreadableError:
    text = " ".join(item.span.text.split())[:60]
    if item.text == RUNAWAY:
        reason = f"`{text}` expands past the limit of {limits.MACRO_TOKENS:,} tokens"
        return UnreadableError(item.span, reason, "check that the macro does not call itself")
    if item.text == LOOSE_DIGITS:
        return UnreadableError(item.span, f"it is not clear how much of `{text}` is a script", "add braces")
    if item.kind == "words":
        advice = "write them as a formula, or set them off with \\quad"
        return UnreadableError(item.span, f"the words `{item.text}` stand inside the expression", advice)
    if item.text in ("{", "}") or item.kind in ("close", "bar"):
        return UnreadableError(item.span, f"`{text}` has no partner", "add its partner, or remove it")
    if item.kind == "unknown" and item.text[1:].isalpha():
        advice = "write it with the operations that symbp knows, or define it with \\newcommand"
        return UnreadableError(item.span, f"`{item.text}` is not a command that symbp reads", advice)
    return UnreadableError(item.span, f"`{text}` was not expected here", "check the formula at this point")


def _accented(node: Node, accent: str, span: Span) -> Node:
    if isinstance(node, tree.Symbol):
        return replace(node, accents=(*node.accents, accent), span=span)
    # A bar over a square is the mean of the squares, so it stays outside.
    if isinstance(node, tree.Scripted) and not (accent == "bar" and node.sup == tree.Number("2")):
        base = _accented(node.base, accent, span)
        if not isinstance(base, tree.Accented):
            return replace(node, base=base, span=span)
    return tree.Accented(accent, node, span=span)


def _labels_function(items: list[Item]) -> bool:
    """Whether a superscript before a prime is a bracketed label, as in `g^{[l]\\prime}`; `x^{t'}` is not."""
    return items[-1].kind in ("close", "bracket") if items else True


def _is_slice(items: list[Item], n: int) -> bool:
    if items[n].text not in (":", "cdot", "*", ".") or items[n].kind not in (":", "operator", "."):
        return False
    neighbours = [items[m].kind if 0 <= m < len(items) else "," for m in (n - 1, n + 1)]
    return (
        items[n].kind == ":" or any(kind in (",", "open", "close") for kind in neighbours[n == 0 :]) or n == 0
    )


def _mentions(items: list[Item], letter: str) -> bool:
    return any(item.text == letter or _mentions(item.inner, letter) for item in items)


def _is_indicator(node: Node) -> bool:
    if isinstance(node, tree.Number):
        return node.text == "1"
    return isinstance(node, tree.Symbol) and node.name in _INDICATORS


def _indicator(mark: Node, operator: Operator, bracket: Node) -> Node | None:
    """`\\mathbb{1}[z > 0]` is one factor; `P(y = 1)` is P of a relation, not P times an indicator."""
    if not isinstance(bracket, tree.Indicator) or operator not in tree.JUXTAPOSED:
        return None
    span = mark.span.to(bracket.span)
    if isinstance(mark, tree.Symbol) and mark.name in ("P", "Pr", "p") and bracket.span.text[-1] == ")":
        event = tree.Tuple(bracket.conditions, span=bracket.span)
        return tree.Product((mark, event), (operator,), span=span)
    # `\delta (z > 0)` is as often an error term times an indicator; only indices make it Kronecker's.
    if isinstance(mark, tree.Symbol) and mark.name == "delta":
        kinds = {kind for part in bracket.conditions for kind in getattr(part, "kinds", ("",))}
        return replace(bracket, span=span) if kinds == {"="} else None
    return replace(bracket, span=span) if _is_indicator(mark) else None
