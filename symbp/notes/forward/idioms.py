"""Idioms of forward passes, rewritten as plain equations before the symbols get their meaning."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from symbp.notes.names.symbols import WEIGHTS, Usage, head, is_transpose
from symbp.notes.names.terms import bare, rewrite
from symbp.notes.prose import read_facts
from symbp.notes.syntax import Document, tree, unparse
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Number, Scripted, Statement, Symbol, map_children, walk

# For the layers that everyone knows by name, where the notes give no formula.
_ACTIVATIONS = {
    "gelu": r"\mathrm{GELU}(u) = \frac{u}{2} (1 + \mathrm{erf}(\frac{u}{\sqrt{2}}))",
    "silu": r"\mathrm{SiLU}(u) = u \cdot \mathrm{sigmoid}(u)",
    "leakyrelu": r"\mathrm{LeakyReLU}(u) = \max(0, u) - 0.01 \max(0, -u)",
    "elu": r"\mathrm{ELU}(u) = \max(0, u) + \exp(-\max(0, -u)) - 1",
}


class Idioms:
    """`document` is the rewritten one. It holds under `given`, and `remarks` tell what was assumed."""

    def __init__(self, document: Document, given: list[Document]) -> None:
        self.document = document
        self.given: list[str] = []
        self.remarks: list[str] = []
        others = [*given, *(g.document for g in document.givens)]
        self.lefts = [s.sides[0] for d in (document, *others) for s in _statements(d) if s.signs]
        self.parts = [part for s in _statements(document) for side in s.sides for part in walk(side)]
        self.forward_only = not any(map(_is_backward, (*self.parts, *self.lefts)))
        self._name_activations()
        self._change(_solve_logarithm)
        self._change_sides(self._split_concatenation)
        self._change_sides(self._pick_class)
        if self.forward_only:
            self._change_sides(lambda side: rewrite(side, self._multiply_weights))
            self._name_sigmoid([document, *others])
            self._change(_Versions(self.parts, self.remarks).renew)

    def _change(self, change: Callable[[Statement], Statement]) -> None:
        formulas = (
            f if f.skipped else replace(f, statements=tuple(map(change, f.statements)))
            for f in self.document.formulas
        )
        self.document = replace(self.document, formulas=tuple(formulas))

    def _change_sides(self, change: Callable[[Node], Node]) -> None:
        self._change(lambda s: replace(s, sides=tuple(map(change, s.sides))) if s.signs else s)

    def _name_activations(self) -> None:
        written = {left.name for left in self.lefts if isinstance(left, tree.Call)}
        called = {part.name for part in self.parts if isinstance(part, tree.Call)}
        for name, formula in _ACTIVATIONS.items():
            if name in called - written:
                self.given.append(formula)
                self.remarks.append(f"${formula}$")

    def _name_sigmoid(self, documents: list[Document]) -> None:
        """σ is the sigmoid, unless something else is said of it."""
        facts = [fact for document in documents for fact in read_facts(document)]
        usage = Usage(list(_statements(self.document)), facts, ())
        said = [fact.subjects for fact in facts if fact.kind == "function"]
        stated = [*self.lefts, *(subject for subjects in said for subject in subjects)]
        named = any(
            head(n.factors[0] if isinstance(n, tree.Product) else n) == Symbol("sigma") for n in stated
        )
        if "sigma" in usage.functions and all(said) and not named:
            self.given.append(r"$\sigma$ is the sigmoid")
            self.remarks.append("σ is the sigmoid")

    def _multiply_weights(self, node: Node) -> Node:
        """`V (r ⊙ h)` is a product, and no call of a function V."""
        if not isinstance(node, tree.Product):
            return node
        operators = list(node.operators)
        for n, (factor, after) in enumerate(pairwise(node.factors)):
            letter = head(factor)
            if letter and letter.name in ("W", "U", "V") and operators[n] in JUXTAPOSED:
                called = any(isinstance(a, tree.Product) and head(a.factors[0]) == letter for a in self.lefts)
                operators[n] = "cdot" if isinstance(after, tree.Bracket) and not called else operators[n]
        return replace(node, operators=tuple(operators))

    def _split_concatenation(self, node: Node) -> Node:
        """`W [h, x]` is `W^h h + W^x x`, with a block of W for each part."""
        node = map_children(node, self._split_concatenation)
        if not isinstance(node, tree.Product) or len(node.factors) != 2:
            return node
        weight, joined = node.factors
        letter = head(weight)
        if letter is None or letter.name not in WEIGHTS or getattr(weight, "sup", None):
            return node
        if getattr(joined, "bracket", "") != "[" or node.operators[0] not in (*JUXTAPOSED, "cdot"):
            return node
        parts = joined.items if isinstance(joined, tree.Tuple) else ()
        marks = [_last_letter(part) for part in parts]
        if not parts or None in marks or len(set(marks)) < len(marks):
            return node
        whole = weight if isinstance(weight, Scripted) else Scripted(weight, span=weight.span)
        terms = tuple(
            tree.Product((replace(whole, sup=Symbol(str(mark), "roman")), tree.Bracket(part)), ("cdot",))
            if isinstance(part, tree.Product)
            else tree.Product((replace(whole, sup=Symbol(str(mark), "roman")), part), ("space",))
            for mark, part in zip(marks, parts, strict=True)
        )
        self.remarks.append("a matrix before [a, b] has a block for a and one for b")
        return tree.Bracket(tree.Add(terms, tuple("+" for _ in terms)), span=node.span)

    def _pick_class(self, node: Node) -> Node:
        """`s_y` is `Σ_c y_c s_c`, with the class y as a one-hot vector. Likewise `log s_y`."""
        inner = bare(node.arguments[0]) if isinstance(node, tree.Call) and len(node.arguments) == 1 else node
        picks = node is inner or getattr(node, "name", "") in ("log", "ln")
        if picks and isinstance(inner, Scripted) and (label := self._class_of(inner)):
            used = {part.name for part in self.parts if isinstance(part, Symbol)}
            index = Symbol(next((x for x in "ckjqr" if x not in used), "c"))
            entry = replace(inner, sub=_subscript([*_items(inner.sub)[:-1], index]))
            term = entry if node is inner else replace(node, arguments=(entry,))  # type: ignore[call-arg]
            body = tree.Product((self._one_hot(label, index), term), ("space",))
            return tree.Bracket(tree.BigOperator("sum", body, (index,), span=node.span), span=node.span)
        node = map_children(node, self._pick_class)
        if isinstance(node, tree.BigOperator) and node.kind == "sum" and len(node.below) == 1:
            limit = node.below[0]
            if isinstance(limit, tree.Relation) and limit.kinds == ("!=",) and self._is_class(limit.sides[1]):
                others = tree.Add((Number("1"), self._one_hot(limit.sides[1], limit.sides[0])), ("+", "-"))
                body = tree.Product((tree.Bracket(others), tree.Bracket(node.body)), ("cdot",))
                return replace(node, body=body, below=limit.sides[:1])
        return node

    def _class_of(self, entry: Scripted) -> Node | None:
        """The `y` of `s_y`, where s is computed and y is not."""
        computed = any(head(left) == entry.base for left in self.lefts)
        if entry.sub is None or not computed or any(_same_name(left, entry) for left in self.lefts):
            return None
        label = _items(entry.sub)[-1]
        return label if self._is_class(label) else None

    def _is_class(self, node: Node) -> bool:
        letter = head(node)
        if letter != Symbol("y") or any(head(left) == letter for left in self.lefts):
            return False
        return not any(isinstance(p, tree.BigOperator) and letter in p.below for p in self.parts)

    def _one_hot(self, label: Node, index: Node) -> Node:
        self.given.append("y is one-hot")
        self.remarks.append("the class y is given one-hot")
        whole = label if isinstance(label, Scripted) else Scripted(label)
        return replace(whole, sub=_subscript([*_items(whole.sub), index]))


class _Versions:
    """Tells apart the values of a name that is assigned anew, as in `x = x + W x`: x, x⁽¹⁾, x⁽²⁾."""

    def __init__(self, parts: list[Node], remarks: list[str]) -> None:
        self.remarks = remarks
        self.labelled = {p.base for p in parts if isinstance(p, Scripted) and isinstance(p.sup, tree.Bracket)}
        self.counts: dict[Node, int] = {}
        self.sources: dict[Node, set[Node]] = {}  # all that each name so far is computed from

    def renew(self, statement: Statement) -> Statement:
        left, *rights = statement.sides
        kind = statement.signs[0].kind if statement.signs else ""
        if kind in ("=", ":=", "<-") and not statement.continues:
            read = set(_operands(rights[0]))
            through = read.union(*(self.sources.get(name, ()) for name in read))
            again = left in read or (left in self.sources and left in through)
            self.sources[left] = through
            if isinstance(left, Symbol) and left.name not in {*WEIGHTS, "b"} and left not in self.labelled:
                rights = list(map(self._current, rights))
                if again:
                    self.counts[left] = self.counts.get(left, 0) + 1
                    self.remarks.append(
                        f"${unparse(self._current(left))}$ is the ${unparse(left)}$ of line {left.span.line}"
                    )
                signs = (replace(statement.signs[0], kind="="), *statement.signs[1:])
                return replace(statement, sides=(self._current(left), *rights), signs=signs)
        return replace(statement, sides=tuple(map(self._current, statement.sides)))

    def _current(self, node: Node) -> Node:
        if isinstance(node, Symbol) and node in self.counts:
            return Scripted(node, sup=tree.Bracket(Number(str(self.counts[node]))), span=node.span)
        if not isinstance(node, Scripted):
            return map_children(node, self._current)
        # A subscript that is no index, as in x_0, makes another name.
        indexed = all(getattr(item, "name", "") in tuple("ijkc") for item in _items(node.sub))
        named = isinstance(node.base, Symbol) and (node.primes or not indexed or node in self.sources)
        base = node.base if named else self._current(node.base)
        return replace(
            node,
            base=base,
            sup=node.sup and self._current(node.sup) if head(node) == Symbol("e") else node.sup,
        )


def _statements(document: Document) -> Iterator[Statement]:
    return (s for formula in document.formulas if not formula.skipped for s in formula.statements)


def _operands(node: Node) -> Iterator[Node]:
    """The letters that stand as values, with and without their scripts. The i of `W_i` is none."""
    if isinstance(node, Symbol | Scripted):
        yield node
    if not isinstance(node, Scripted):
        yield from (part for child in tree.children(node) for part in _operands(child))
    elif not isinstance(node.base, Symbol) or (node.sub is None and isinstance(node.sup, Number)):
        yield from _operands(node.base)
    elif node.sup and is_transpose(node.sup):
        yield replace(node, sup=None) if node.sub else node.base


def _is_backward(node: Node) -> bool:
    """Whether this is a derivative, or a `dW` or `Δw`."""
    if isinstance(node, tree.Product) and node.operators[0] in JUXTAPOSED:
        first = getattr(node.factors[0], "name", "")
        return first == "Delta" or (first == "d" and node.operators[0] == "tight")
    return isinstance(node, tree.Derivative | tree.Differential)


def _solve_logarithm(statement: Statement) -> Statement:
    """`log σ² = u` is `σ² = exp(u)`."""
    left = statement.sides[0]
    if not isinstance(left, tree.Call) or left.name not in ("log", "ln") or left.sub or left.sup:
        return statement
    if len(statement.signs) != 1 or len(left.arguments) != 1 or statement.signs[0].kind not in ("=", ":="):
        return statement
    name, right = bare(left.arguments[0]), statement.sides[1]
    if (
        head(name) is None
        or head(name) in map(head, _operands(right))
        or any(isinstance(p, tree.Call) and p.name == left.name for p in walk(right))
    ):
        return statement
    return replace(statement, sides=(name, tree.Call("exp", (right,), span=right.span)))


def _same_name(left: Node, entry: Scripted) -> bool:
    return isinstance(left, Scripted) and (left.base, left.sub) == (entry.base, entry.sub)


def _last_letter(node: Node) -> str | None:
    """The h of `h_{t-1}` or of `r ⊙ h`."""
    letter = head(node.factors[-1] if isinstance(node, tree.Product) else node)
    return letter.name if letter else None


def _items(sub: Node | None) -> list[Node]:
    if isinstance(sub, tree.Tuple | tree.Product):
        return list(tree.children(sub))
    return [sub] if sub else []


def _subscript(items: list[Node]) -> Node:
    return items[0] if len(items) == 1 else tree.Tuple(tuple(items), "")
