"""Which letters are functions, and which superscripts are labels, powers or transposes.

The decisions are made per symbol, from all that the document does with it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from symbp.notes.names.terms import bare, is_number, stepped
from symbp.notes.prose import Fact
from symbp.notes.syntax import tree, unparse
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Number, Scripted, Statement, Symbol, walk

FUNCTION_LETTERS = {
    "f",
    "g",
    "h",
    "F",
    "G",
    "H",
    "sigma",
    "varsigma",
    "phi",
    "varphi",
    "psi",
    "Phi",
    "P",
    "p",
}
LOSS_LETTERS = {"L", "J", "E", "C", "l", "ell", "xi", "loss", "Loss", "cost", "Cost", "CE", "MSE", "LOSS"}
SCALAR_LETTERS = {"eta", "lambda", "alpha", "epsilon", "varepsilon", "eps", "tau", "rho", "lr"}
COUNT_LETTERS = {"n", "m", "N", "M", "d", "D", "H", "K", "B", "T"}
WEIGHTS = {"W", "w", "Theta", "theta", "U", "omega", "Omega"}
OTHER_LABELS = {"t", "T", "d", "target", "label"}  # beside one of these, y is the output
# Known by name alone, or but for the value at 0, so the notes' own formula for one is its definition.
_WITHOUT_FORMULA = {
    "sign",
    "step",
    "gelu",
    "silu",
    "swish",
    "elu",
    "selu",
    "leakyrelu",
    "mish",
    "var",
    "logit",
}
TRANSPOSES = {"top", "T", "intercal", "Tr", "transpose"}


def split(node: Node) -> Scripted | None:
    """A letter and its scripts, if that is what `node` is."""
    if isinstance(node, Symbol):
        return Scripted(node, span=node.span)
    return node if isinstance(node, Scripted) and isinstance(node.base, Symbol) else None


def head(node: Node) -> Symbol | None:
    """The letter under the scripts of `node`."""
    while isinstance(node, Scripted):
        node = node.base
    return node if isinstance(node, Symbol) else None


def arguments(node: Node) -> tuple[Node, ...] | None:
    """What `node` holds, if it could be the bracket of a call."""
    while isinstance(node, Scripted):
        node = node.base
    if isinstance(node, tree.Tuple) and node.bracket in ("(", "["):
        return node.items
    if isinstance(node, tree.Indicator):
        return node.conditions
    return (node.body,) if isinstance(node, tree.Bracket) and node.bracket in ("(", "[") else None


def is_word(symbol: Symbol) -> bool:
    return len(symbol.name) > 1 and not unparse(Symbol(symbol.name)).startswith("\\" + symbol.name)


def is_transpose(node: Node) -> bool:
    return isinstance(node, Symbol) and node.name in TRANSPOSES


def dimensions(space: Node) -> tuple[Node, ...] | None:
    """The sizes of ℝ, ℝⁿ or ℝ^{m×n}."""
    parts = split(space)
    if parts is None or parts.sub or getattr(parts.base, "name", "") not in ("R", "Re"):
        return None
    if parts.sup is None:
        return ()
    sup = bare(parts.sup)
    if not isinstance(sup, tree.Product):
        return (sup,)
    groups: list[list[Node]] = [[sup.factors[0]]]
    for operator, factor in zip(sup.operators, sup.factors[1:], strict=True):
        if operator in ("times", "*"):
            groups.append([])
        groups[-1].append(factor)
    tight: tuple[tree.Operator, ...] = ("tight",)
    return tuple(g[0] if len(g) == 1 else tree.Product(tuple(g), tight * (len(g) - 1)) for g in groups)


class Usage:
    """A survey of how a document uses its letters."""

    def __init__(
        self, statements: Sequence[Statement], facts: Iterable[Fact], others: Iterable[Node]
    ) -> None:
        self.facts = list(facts)
        roots = [*(side for s in statements for side in s.sides), *others]
        roots += [c for s in statements for sign in s.signs for c in sign.conditions]
        self._nodes = [node for root in roots for node in walk(root)]
        self._plain = {n.name for n in self._nodes if isinstance(n, Symbol) and n.font != "script"}
        self._lefts = {s.sides[0] for s in statements if s.signs and s.signs[0].kind in ("=", ":=", "equiv")}
        self._valued = {s.sides[0] for s in statements if s.signs and isinstance(s.sides[1], Number)}
        self._circular = {
            s.sides[0] for s in statements if s.signs and head(s.sides[0]) == s.sides[1]
        }  # y² = y
        self._rights = {s.sides[1] for s in statements if s.signs and head(s.sides[0])}
        self.defined = {self.stem(symbol) for left in self._lefts if (symbol := head(left))}
        self.primed = {self.stem(s) for n in self._lefts if getattr(n, "primes", 0) and (s := head(n))}
        self.redefined = {
            left.name
            for left in self._lefts
            if isinstance(left, tree.Call) and all(map(head, left.arguments))
        } & _WITHOUT_FORMULA
        limits = self._find_limits(statements)
        self.sizes = {name for limit in limits for name in _size_letters(limit)}
        self.labels, self.numbered = self._find_labels()
        self.widths = {name for limit in limits for name in self._widths(limit)}
        self.squares = self._find_squares()
        self.functions = self._find_functions()
        self.prefixes = self._find_prefixes()

    def stem(self, symbol: Symbol) -> str:
        """The name of a letter with its accents. Bold, roman and arrows make no difference."""
        marks = [accent for accent in symbol.accents if accent != "vec"]
        if symbol.font == "script" and symbol.name in self._plain:
            marks.append("script")
        return "_".join([symbol.name, *marks])

    def is_primed_name(self, node: Node) -> bool:
        """Whether its prime is part of a name that the notes define, such as y′, and so no derivative."""
        symbol = head(node)
        return (
            isinstance(node, Scripted)
            and node.primes > 0
            and symbol is not None
            and self.stem(symbol) in self.primed
        )

    def is_quantity(self, node: Node) -> bool:
        """Whether it is the left side of some equation, just as it is written."""
        return node in self._lefts

    def _find_limits(self, statements: Sequence[Statement]) -> list[Node]:
        limits: list[Node] = []
        for node in self._nodes:
            if isinstance(node, tree.BigOperator):
                limits += [node.above] if node.above else []
                for limit in node.below:
                    if isinstance(limit, tree.Relation) and limit.kinds[-1] in ("in", "<="):
                        limits.append(limit.sides[-1])
            elif isinstance(node, tree.Range) and node.last:
                limits.append(node.last)
        for statement in statements:
            for sign, side in zip(statement.signs, statement.sides[1:], strict=True):
                limits += (dimensions(side) or ()) if sign.kind == "in" else ()
        return limits

    def _widths(self, limit: Node) -> Iterator[str]:
        """The letters that stand for a size per layer, as n does in n_l."""
        for node in walk(limit):
            if isinstance(node, Scripted) and isinstance(node.base, Symbol):
                step = stepped(bare(node.sub or node.sup or node))
                if step and (step[1] or step[0] in ("l", "ell") or (node.sup and step[0] in self.labels)):
                    yield node.base.name

    def _find_labels(self) -> tuple[dict[str, set[str]], set[str]]:
        """The stems that each letter labels, and the stems whose plain numeric superscripts are labels."""
        carriers: dict[str, set[str]] = defaultdict(set)
        certain: set[str] = set()
        numbers: dict[str, set[str]] = defaultdict(set)
        for node in self._nodes:
            if (parts := split(node)) and parts.sup and (symbol := head(node)) and not _is_power_of_e(parts):
                step = stepped(bare(parts.sup))
                if step and step[0] not in TRANSPOSES and step[0].isalpha() and not is_word(Symbol(step[0])):
                    carriers[step[0]].add(self.stem(symbol))
                    if (isinstance(parts.sup, tree.Bracket) and parts.sup.bracket) or node in self._lefts:
                        certain.add(step[0])
                elif isinstance(parts.sup, Number):
                    numbers[self.stem(symbol)].add(parts.sup.text)
        # A letter that also stands as a factor or a term is an exponent: n x^{n-1}, p^y (1-p)^{1-y}.
        values = {part.name for node in self._nodes for part in _operands(node) if isinstance(part, Symbol)}
        found = {
            letter: stems
            for letter, stems in carriers.items()
            if letter in certain or (letter not in values and (len(stems) > 1 or letter in "ijkl"))
        }
        found |= {big: carriers[big] for small in list(found) if (big := small.upper()) in carriers}
        firsts = {stem for stem, used in numbers.items() if used & {"0", "1"}}
        if any("1" in used for used in numbers.values()):
            firsts |= {stem for stem, used in numbers.items() if len(used) > 1}
            firsts |= {self.stem(s) for n in self._lefts if (p := split(n)) and p.sup and (s := head(n))}
            firsts |= {stem for stem in numbers if stem in ("W", "w", "b", "Theta")}
        return found, firsts

    def _find_squares(self) -> set[str]:
        """Letters that are defined only by their square, as σ² is."""
        squared: set[str] = set()
        others: set[str] = set()
        for left in self._lefts - self._valued - self._circular:
            if (parts := split(left)) and (symbol := head(left)):
                (squared if parts.sup and is_number(parts.sup, "2") else others).add(self.stem(symbol))
        return squared - others - self.numbered

    def _find_functions(self) -> set[str]:
        calls: Counter[str] = Counter()
        several: set[str] = set()  # called with more than one argument, which no factor is
        likely, sure = set(), {self.stem(s) for fact in self.facts for s in _function_subjects(fact)}
        for node in self._nodes:
            for factor, after in _neighbours(node):
                if (symbol := head(factor)) and (held := arguments(after)):
                    stem = self.stem(symbol)
                    calls[stem] += 1
                    alone = isinstance(node, tree.Product) and len(node.factors) == 2
                    simple = len(held) > 1 or head(held[0]) is not None
                    several |= {stem} if len(held) > 1 else set()
                    turned = isinstance(after, Scripted) and after.sup and is_transpose(after.sup)
                    if turned or self.is_primed_name(factor):
                        calls[stem] -= 1
                    elif getattr(factor, "primes", 0) or (simple and (alone or len(held) > 1)):
                        sure.add(stem)
                    elif (
                        symbol.name in FUNCTION_LETTERS or is_word(symbol) or (alone and node in self._rights)
                    ):
                        likely.add(stem)
        total = Counter(self.stem(node) for node in self._nodes if isinstance(node, Symbol))
        mentions = Counter(self.stem(s) for s in self._mentions())
        sure = {stem for stem in sure if calls[stem]}
        likely = {s for s in likely if calls[s] + mentions[s] >= total[s] or s in ("f", "sigma", "phi")}
        return (
            (sure | (likely - self.sizes - self.defined))
            - (SCALAR_LETTERS - {"alpha", "epsilon", "varepsilon"} - several)
            - {"d", "Delta"}
        )

    def _mentions(self) -> Iterator[Symbol]:
        """Letters that stand alone in the prose, or as the subscript of another."""
        inside = {id(child) for node in self._nodes for child in tree.children(node)}
        for node in self._nodes:
            if isinstance(node, Symbol) and id(node) not in inside and node not in self._lefts:
                yield node
            elif isinstance(node, Scripted) and node.sub:
                yield from (part for part in walk(node.sub) if isinstance(part, Symbol))

    def _find_prefixes(self) -> set[str]:
        """The letters, d or δ, that mark a gradient before another letter rather than multiply it."""
        found = {
            left.factors[0].name
            for left in self._lefts
            if isinstance(left, tree.Product)
            and len(left.factors) <= 3
            and isinstance(left.factors[0], Symbol)
            and left.operators[0] in JUXTAPOSED
        }
        stated = any(fact.kind == "gradient-prefix" for fact in self.facts)
        return (found & ({"d", "delta"} - (self.defined - {"d"}))) | ({"d"} if stated else set())

    def is_label(self, node: Scripted) -> bool:
        """Whether the superscript of a letter is a label."""
        symbol, sup = head(node), node.sup
        if symbol is None or sup is None:
            return False
        stem = self.stem(symbol)
        step = stepped(bare(sup))
        if _is_power_of_e(node) and not any(
            head(n) == symbol and getattr(n, "sup", None)
            for n in self._lefts
            if not isinstance(getattr(n, "sup", None), Symbol)
        ):
            return False
        if getattr(bare(sup), "font", "") == "roman":
            return False
        if isinstance(sup, tree.Bracket) and sup.bracket:
            return is_number(sup.body) or step is not None or sup.bracket == "[" or is_depth(sup)
        if isinstance(sup, Number):
            return stem in self.numbered and sup.text.isdigit()
        if step and step[0] == "T":
            return stem in self.labels.get("t", ())
        return step is not None and stem in self.labels.get(step[0], ())


def is_depth(sup: Node) -> bool:
    """Whether it is the number of layers, as in `a^{(n_l)}`."""
    parts = split(bare(sup))
    spelling = (getattr(parts.base, "name", ""), getattr(parts.sub, "name", "")) if parts else ()
    return spelling in (("n", "l"), ("n", "L"), ("N", "l"), ("N", "L"))


def _is_power_of_e(node: Scripted) -> bool:
    return getattr(node.base, "name", "") == "e" and node.sub is None


def _size_letters(limit: Node) -> Iterator[str]:
    if isinstance(limit, Symbol):
        yield limit.name
    elif not isinstance(limit, Scripted):
        for child in tree.children(limit):
            yield from _size_letters(child)


def _operands(node: Node) -> Sequence[Node]:
    if isinstance(node, tree.Product) and not all(isinstance(f, Symbol | Number) for f in node.factors):
        return node.factors
    return node.terms if isinstance(node, tree.Add) and not stepped(node) else ()


def _neighbours(node: Node) -> Iterator[tuple[Node, Node]]:
    if isinstance(node, tree.Product):
        pairs = zip(pairwise(node.factors), node.operators, strict=True)
        yield from (pair for pair, operator in pairs if operator in JUXTAPOSED)


def _function_subjects(fact: Fact) -> Iterator[Symbol]:
    for subject in fact.subjects if fact.kind == "function" else ():
        if symbol := head(subject.factors[0] if isinstance(subject, tree.Product) else subject):
            yield symbol
