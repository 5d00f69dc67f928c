"""From syntax to terms: quantities, calls, powers, transposes and `dW`, by the decisions of a `Usage`."""

from dataclasses import replace

from symbp.notes.names.symbols import (
    SCALAR_LETTERS,
    WEIGHTS,
    Usage,
    arguments,
    dimensions,
    head,
    is_depth,
    is_transpose,
    is_word,
    split,
)
from symbp.notes.names.terms import (
    Applied,
    Component,
    Power,
    Ref,
    Shorthand,
    Style,
    Transposed,
    bare,
    is_number,
    plain,
    refs,
    stepped,
)
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Number, Operator, Scripted, Symbol, map_children

_HALF = tree.Fraction(Number("1"), Number("2"))


class Resolver:
    """Rewrites trees. Every subscript is taken for an index here; `naming` then tells which are names."""

    def __init__(self, usage: Usage) -> None:
        self.usage = usage

    def term(self, node: Node) -> Node:
        if isinstance(node, Symbol):
            return self._scripted(Scripted(node, span=node.span))
        if isinstance(node, Scripted):
            return self._scripted(node)
        if isinstance(node, tree.Product):
            return self._product(node)
        if isinstance(node, tree.BigOperator):
            below = tuple(map(self.limit, node.below))
            return replace(
                node, body=self.term(node.body), below=below, above=node.above and self.size(node.above)
            )
        if isinstance(node, tree.Range):
            return self.limit(node)
        if isinstance(node, tree.Call):
            call: Node = replace(node, arguments=tuple(map(self.term, node.arguments)), sup=None)
            if node.name in self.usage.redefined and node.arguments:
                function = Ref(
                    node.name, style=Style(node.name, rf"\operatorname{{{node.name}}}"), span=node.span
                )
                call = Applied(function, tuple(map(self.term, node.arguments)), node.primes, span=node.span)
            if node.sup and isinstance(node.sup, tree.Add):
                return _unread(node, "an inverse function is not read", "name the inverse and define it")
            return Power(call, self.term(node.sup), span=node.span) if node.sup else call
        if (
            isinstance(node, tree.Derivative)
            and not node.by
            and isinstance(of := self.term(node.of), Applied)
        ):
            return replace(node, of=of, by=of.arguments[-1:], form="fraction")
        if isinstance(node, tree.Differential) or (isinstance(node, tree.Derivative) and not node.by):
            return Shorthand(
                self.term(node.body if isinstance(node, tree.Differential) else node.of), span=node.span
            )
        if (
            isinstance(node, tree.Relation)
            and node.kinds == ("in",)
            and dimensions(node.sides[1]) is not None
        ):
            return replace(node, sides=(self.term(node.sides[0]), node.sides[1]))
        return map_children(node, self.term)

    def limit(self, node: Node) -> Node:
        """What stands under a sum, or in a range."""
        if isinstance(node, tree.Relation | tree.Range | tree.Set):
            return map_children(node, self.limit)
        if isinstance(node, Scripted) and node.primes:
            return self.index(node)
        return self.size(node)

    def size(self, node: Node) -> Node:
        """A size: `n`, `D_h`, `|V|`, arithmetic in those, or a `Ref` for the width `n_l` of a layer."""
        if isinstance(node, Scripted) and isinstance(node.base, Symbol):
            script = bare(node.sub or node.sup or node)
            step = stepped(script)
            layered = node.base.name in self.usage.widths and not (node.sub and node.sup)
            if layered and (step or is_number(script)):
                ref = self._ref(node.base, node)
                bracket = getattr(node.sup, "bracket", "") if node.sup else "_"
                return replace(ref, label=self.index(script), style=replace(ref.style, bracket=bracket))
        if isinstance(node, Scripted | tree.Abs):
            return Symbol(plain(unparse(node)), span=node.span)
        return self.index(node) if isinstance(node, Symbol) else map_children(node, self.size)

    def index(self, node: Node) -> Node:
        """An index. One with scripts of its own, such as `y_i`, is a letter by that name."""
        if isinstance(node, Scripted) and getattr(node.base, "name", "") in self.usage.widths:
            return self.size(node)
        if isinstance(node, Scripted):
            return Symbol(plain(unparse(node)).replace("^prime", "'"), span=node.span)
        return bare(map_children(node, self.index))

    def subscripts(self, sub: Node | None) -> tuple[Node, ...]:
        if sub is None:
            return ()
        sub = bare(sub)
        if isinstance(sub, tree.Tuple):
            return tuple(i for item in sub.items for i in self._one_or_more(item))
        return self._one_or_more(sub)

    def _one_or_more(self, sub: Node) -> tuple[Node, ...]:
        if isinstance(sub, tree.Product) and all(operator in JUXTAPOSED for operator in sub.operators):
            return tuple(i for factor in sub.factors for i in self.subscripts(factor))
        return (self.index(sub),)

    def _ref(self, symbol: Symbol, whole: Node) -> Ref:
        bold = symbol.font == "bold" or "vec" in symbol.accents
        name = self.usage.stem(symbol)
        if symbol.font == "blackboard":
            name += "_blackboard"
        return Ref(name, style=Style(symbol.name, unparse(symbol), bold=bold), span=whole.span)

    def _scripted(self, node: Scripted) -> Node:
        if not isinstance(node.base, Symbol):
            return self._around(self.term(node.base), node)
        symbol, sup = node.base, node.sup
        if symbol == Symbol("e", symbol.font) and symbol.font != "bold" and self._is_exponent(node):
            return tree.Call("exp", (self.term(sup or node),), span=node.span)
        ref = replace(self._ref(symbol, node), indices=self.subscripts(node.sub))
        if node.primes:
            ref = _marked(ref, "'" * node.primes, r"\prime " * node.primes)
        if isinstance(sup, tree.Product) and is_transpose(sup.factors[-1]) and len(sup.factors) == 2:
            return Transposed(self._scripted(replace(node, sup=sup.factors[0])), span=node.span)
        if isinstance(sup, tree.Product) and (found := self._after_layer(ref, node, sup)):
            return found
        if sup is not None and self.usage.is_label(node):
            style = replace(ref.style, bracket=sup.bracket if isinstance(sup, tree.Bracket) else "")
            return replace(ref, label=Symbol("L") if is_depth(sup) else self.index(sup), style=style)
        if ref.name in self.usage.squares:
            square = _marked(ref, "2", "2")
            if sup is not None and is_number(sup, "2"):
                return square
            return self._raised(Power(square, _HALF, span=node.span), sup, node)
        mark = bare(sup) if sup else None
        if (
            isinstance(mark, Symbol)
            and not is_transpose(mark)
            and (is_word(mark) or mark.font == "roman" or not mark.name.isalpha())
        ):
            return _marked(ref, f"^{mark.name}", unparse(mark))
        return self._raised(ref, sup, node)

    def _after_layer(self, ref: Ref, node: Scripted, sup: tree.Product) -> Node | None:
        """A layer and then a power, as in `A^{[1]2}`, or a sample, as in `a^{[2](i)}`."""
        layer, after = sup.factors[0], sup.factors[-1]
        if len(sup.factors) > 2 or getattr(layer, "bracket", "") != "[":
            return None
        whole = self._scripted(replace(node, sup=layer))
        if is_number(after):
            return Power(whole, after, span=node.span)
        if getattr(after, "bracket", "") != "(" or not isinstance(whole, Ref):
            return None
        if is_number(bare(layer)):
            style = replace(ref.style, sup=unparse(layer), bracket="(")
            return replace(ref, name=ref.name + unparse(bare(layer)), label=self.index(after), style=style)
        column = (*(ref.indices or [tree.Dots(slice=True)]), self.index(after))
        return replace(whole, indices=column) if whole.capital else None

    def _is_exponent(self, node: Scripted) -> bool:
        """Whether `e^x` is the exponential, rather than a power, a label or the transpose of a quantity e."""
        if node.sup is None or node.sub is not None or self.usage.is_label(node):
            return False
        return "e" not in self.usage.defined or not (is_transpose(node.sup) or is_number(node.sup, "2"))

    def _raised(self, base: Node, sup: Node | None, whole: Node) -> Node:
        if sup is None:
            return base
        if isinstance(sup, tree.Product) and getattr(sup.factors[0], "name", "") in ("odot", "circ"):
            power = Power(base, self.term(sup.factors[-1]), span=whole.span)
            return replace(power, entrywise=True)
        if is_transpose(sup):
            return Transposed(base, span=whole.span)
        return Power(base, self.term(sup), span=whole.span)

    def _around(self, body: Node, node: Scripted) -> Node:
        """The scripts of `node` on something that is already resolved."""
        inner, indices = bare(body), self.subscripts(node.sub)
        if isinstance(inner, tree.Norm):
            if indices and getattr(indices[0], "text", getattr(indices[0], "name", "")) not in (
                "2",
                "F",
                "Fro",
            ):
                return self._raised(tree.Call("norm", (inner.body,), sub=indices[0]), node.sup, node)
        elif indices and isinstance(inner, Ref):
            body = replace(inner, indices=inner.indices + indices, span=node.span)
        elif indices and isinstance(inner, Applied):
            body = replace(inner, function=replace(inner.function, indices=inner.function.indices + indices))
        elif indices and not isinstance(inner, Number):
            body = Component(body, indices, span=node.span)
        if node.primes:
            body = _primed(body, node)
        if (
            isinstance(body, Applied)
            and node.sup
            and (step := stepped(bare(node.sup)))
            and step[0] in self.usage.labels
        ):
            return replace(body, function=replace(body.function, label=self.index(node.sup)), span=node.span)
        if (
            isinstance(inner, Ref)
            and isinstance(node.sup, tree.Bracket)
            and node.sup.bracket
            and not inner.label
        ):
            return replace(inner, label=self.index(node.sup), indices=inner.indices + indices, span=node.span)
        return self._raised(body, node.sup, node)

    def _product(self, node: tree.Product) -> Node:
        pending: list[tuple[Operator, Node]] = _number_subscripts(node)
        done: list[tuple[Operator, Node]] = []
        while pending:
            operator, factor = pending.pop(0)
            done.append((operator, self._factor(factor, pending, operator == "/")))
        if len(done) == 1:
            return replace(done[0][1], span=node.span)
        return replace(node, factors=tuple(f for _, f in done), operators=tuple(o for o, _ in done[1:]))

    def _factor(self, factor: Node, rest: list[tuple[Operator, Node]], divides: bool) -> Node:
        """One factor, with as much of `rest` as belongs to it."""
        symbol = head(factor)
        if symbol is None or not rest or rest[0][0] not in JUXTAPOSED:
            return self.term(factor)
        after = rest[0][1]
        if (
            (factor, after) == (Symbol("C"), Symbol("E"))
            and len(rest) > 1
            and len(held_ := arguments(rest[1][1]) or ()) == 2
        ):
            del rest[:2]
            return Applied(Ref("CE", style=Style("CE", "CE")), tuple(map(self.term, held_)), span=factor.span)
        span = factor.span.to(after.span)
        if factor == Symbol("Delta", symbol.font) and head(after):
            return _prefixed(self._factor(rest.pop(0)[1], rest, False), factor)
        marks = symbol.name in self.usage.prefixes or (symbol.name, symbol.font) == ("d", "roman")
        if (
            factor == Symbol(symbol.name, symbol.font)
            and marks
            and not divides
            and (head(after) or (arguments(after) and "d" not in self.usage.sizes))
        ):
            return _differential(self._factor(rest.pop(0)[1], rest, False), factor)
        held = arguments(after)
        if (
            symbol.name in ("E", "Var")
            and held
            and (symbol.font == "blackboard" or (getattr(after, "bracket", "") == "[" and head(held[0])))
        ):
            return _unread(rest.pop(0)[1], "an expectation is not read", "write it as a sum")
        outer = self.usage.is_quantity(factor) and is_transpose(getattr(after, "sup", None) or after)
        if held is None or outer or not self._is_function(factor, symbol, held):
            return self.term(factor)
        rest.pop(0)
        parts = split(factor) or Scripted(symbol)
        function = self._scripted(replace(parts, primes=0))
        if self.usage.stem(symbol) in self.usage.squares:
            function = self._raised(self._ref(symbol, factor), parts.sup, factor)
        name = function.base if isinstance(function, Power) else function
        if not isinstance(name, Ref):
            return _unread(
                factor, "this function's superscript is not read", "name the function by one letter"
            )
        if _is_conditional(name, after):
            name = replace(name, name=f"{name.name}|{','.join(map(_variable, held))}")
        call: Node = Applied(name, tuple(map(self.term, held)), parts.primes, span=span)
        if isinstance(function, Power):
            call = replace(function, base=call, span=span)
        return replace(self._after(call, after), span=span)

    def _after(self, call: Node, bracket: Node) -> Node:
        return (
            self._around(self._after(call, bracket.base), bracket) if isinstance(bracket, Scripted) else call
        )

    def _is_function(self, factor: Node, symbol: Symbol, held: tuple[Node, ...]) -> bool:
        stem = self.usage.stem(symbol)
        if stem not in self.usage.functions or self.usage.is_primed_name(factor):
            return False
        if getattr(factor, "primes", 0) or len(held) > 1 or head(held[0]):
            return True
        # A letter that also names a quantity multiplies its bracket where it has an index, or in a(1 - a).
        if stem in self.usage.defined and getattr(factor, "sub", None):
            return False
        return not (isinstance(held[0], tree.Add) and factor in held[0].terms)


def _is_conditional(function: Ref, bracket: Node) -> bool:
    """P(v, h) and P(h | v) are different functions: a probability is named by its variables."""
    while isinstance(bracket, Scripted):
        bracket = bracket.base
    return function.style.letter in ("P", "p") and getattr(bracket, "separator", "") == "|"


def _variable(argument: Node) -> str:
    symbol = head(argument.sides[0] if isinstance(argument, tree.Relation) else argument)
    return symbol.name + "*" * (symbol.font == "bold") if symbol else ""


def _unread(node: Node, reason: str, advice: str) -> tree.Unread:
    return tree.Unread(reason, advice, node.span, span=node.span)


def _primed(body: Node, node: Scripted) -> Node:
    """A prime on a bracket differentiates all of it, by its one variable."""
    inner = bare(body)
    if isinstance(inner, Applied | tree.Call) and [type(bare(a)) for a in inner.arguments] == [Ref]:
        return replace(inner, primes=inner.primes + node.primes)
    variables = [ref for ref in dict.fromkeys(refs(inner)) if ref.name not in {*SCALAR_LETTERS, "e", "pi"}]
    if len(variables) != 1:
        return _unread(
            node, "a prime on this bracket names no one variable", r"write \frac{\partial}{\partial x}"
        )
    return tree.Derivative(inner, (variables[0],) * node.primes, span=node.span)


def _marked(ref: Ref, suffix: str, tex: str) -> Ref:
    return replace(ref, name=ref.name + suffix, style=replace(ref.style, sup=ref.style.sup + tex))


def _prefixed(term: Node, delta: Node) -> Node:
    """Δw is one name."""
    span = delta.span.to(term.span)
    if isinstance(term, Ref):
        style = replace(term.style, letter="Δ" + term.style.letter, base=rf"\Delta {term.style.base}")
        return replace(term, name="Δ" + term.name, style=style, span=span)
    if isinstance(term, Transposed):
        return Transposed(_prefixed(term.body, delta), span=span)
    if isinstance(term, Power):
        return Power(_prefixed(term.base, delta), term.exponent, span=span)
    if isinstance(term, Applied) and term.function.style.letter in WEIGHTS:
        return replace(term, function=_prefixed(term.function, delta), span=span)  # type: ignore[arg-type]
    return _unread(term, "Δ of a function is not read", "name the difference and define it")


def _differential(term: Node, d: Node) -> Node:
    span = d.span.to(term.span)
    if isinstance(term, Transposed):
        return Transposed(_differential(term.body, d), span=span)
    return Shorthand(term, span=span)


def _number_subscripts(node: tree.Product) -> list[tuple[Operator, Node]]:
    """The factors with the operator before each. Digits straight after a letter number it: `W2` is `W_2`."""
    found: list[tuple[Operator, Node]] = [("space", node.factors[0])]
    for operator, factor in zip(node.operators, node.factors[1:], strict=True):
        scripted = factor if isinstance(factor, Scripted) else Scripted(factor)
        before, last = found[-1]
        digits = isinstance(scripted.base, Number) and scripted.base.text.isdigit() and not scripted.base.font
        if operator == "tight" and digits and isinstance(last, Symbol) and scripted.sub is None:
            found[-1] = before, Scripted(last, scripted.base, scripted.sup, span=last.span.to(factor.span))
        else:
            found.append((operator, factor))
    return found
