"""A tree as LaTeX that reads back as the same tree."""

import re
from collections.abc import Iterable

from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node
from symbp.notes.syntax.vocabulary import DELIMITERS, LETTERS

_FONTS = {"bold": "boldsymbol", "roman": "mathrm", "italic": "mathit", "script": "mathcal"} | {
    "blackboard": "mathbb",
    "fraktur": "mathfrak",
    "sans": "mathsf",
}
_SIGNS = {"<-": r"\leftarrow", "!=": r"\neq", "<=": r"\le", ">=": r"\ge", "other": r"\sim"}
_JOINS = {"tight": "", "space": " ", "gap": r" \, ", "/": "/"}
_MATRICES = {"": "matrix", "(": "pmatrix", "[": "bmatrix", "{": "Bmatrix", "|": "vmatrix"}
_COMMANDS = {"exp", "log", "ln", "tanh", "sin", "cos", "tan", "sinh", "cosh", "max", "min", "det"}


def unparse(node: Node) -> str:
    match node:
        case tree.Number(text, font):
            return _in_font(text, font)
        case tree.Symbol():
            return _symbol(node)
        case tree.Scripted(base, sub, sup, primes):
            text = unparse(base)
            return (f"{{{text}}}" if isinstance(base, tree.Scripted) else text) + _scripts(sub, sup, primes)
        case tree.Accented(accent, body):
            return f"\\{accent}{{{unparse(body)}}}"
        case tree.Add(terms, signs):
            rest = "".join(
                f" {sign} {unparse(term)}" for sign, term in zip(signs[1:], terms[1:], strict=True)
            )
            return signs[0].strip("+") + unparse(terms[0]) + rest
        case tree.Product(factors, operators):
            text = unparse(factors[0])
            for operator, factor in zip(operators, factors[1:], strict=True):
                text = _glue(text, _JOINS.get(operator, f" {_sign(operator)} ") + unparse(factor))
            return text
        case tree.Fraction(numerator, denominator):
            return f"\\frac{{{unparse(numerator)}}}{{{unparse(denominator)}}}"
        case tree.Root(body, degree):
            return f"\\sqrt{f'[{unparse(degree)}]' if degree else ''}{{{unparse(body)}}}"
        case tree.Call(name, arguments, sub, sup, primes, bracketed):
            head = ("\\" + name if name in _COMMANDS else f"\\operatorname{{{name}}}") + _scripts(
                sub, sup, primes
            )
            return f"{head}({_list(arguments)})" if bracketed else f"{head} {_list(arguments)}".strip()
        case tree.Derivative():
            return _derivative(node)
        case tree.Differential(body):
            return f"\\partial {unparse(body)}"
        case tree.BigOperator(kind, body, below, above):
            limits = (f"_{{{_list(below)}}}" if below else "") + (f"^{{{unparse(above)}}}" if above else "")
            return f"\\{kind}{limits} {unparse(body)}"
        case tree.Dots(whole):
            return ":" if whole else "\\dots"
        case tree.Unread():
            return node.span.text
    return _enclosed(node) or _related(node)


def _enclosed(node: Node) -> str | None:
    match node:
        case tree.Bracket(tree.Dots(True), bracket):
            return _around("\\cdot", bracket)
        case tree.Bracket(body, bracket):
            return _around(unparse(body), bracket)
        case tree.Tuple(items, bracket, separator):
            first, *rest = map(unparse, items)
            mark = {",": ", ", ";": "; ", "|": " \\mid "}[separator]
            text = first + mark + (", " if separator == "|" else mark).join(rest) if rest else first
            return _around(text, bracket) if bracket else text
        case tree.Set(items, conditions):
            return _around(_list(items) + (f" : {_list(conditions)}" if conditions else ""), "{")
        case tree.Abs(body):
            return f"\\left|{unparse(body)}\\right|"
        case tree.Norm(body):
            return f"\\left\\|{unparse(body)}\\right\\|"
        case tree.Indicator(conditions):
            return f"\\mathbb{{1}}[{_list(conditions)}]"
        case tree.Evaluated(body, at):
            return f"\\left.{unparse(body)}\\right|_{{{_list(at)}}}"
        case tree.Cases(branches):
            return _environment("cases", map(unparse, branches))
        case tree.Matrix(rows, bracket):
            return _environment(_MATRICES[bracket], (_matrix_row(row.items, len(rows)) for row in rows))
    return None


def _matrix_row(items: tuple[Node, ...], rows: int) -> str:
    left_out = rows > 1 and all(isinstance(item, tree.Dots) and not item.slice for item in items)
    return " & ".join("\\vdots" if left_out else unparse(item) for item in items)


def _related(node: Node) -> str:
    match node:
        case tree.Branch(value, conditions):
            return f"{unparse(value)} & " + (_list(conditions) or "\\text{otherwise}")
        case tree.Relation(sides, kinds):
            steps = zip(kinds, sides[1:], strict=True)
            return unparse(sides[0]) + "".join(f" {_sign(kind)} {unparse(side)}" for kind, side in steps)
        case tree.Range(index, first, last, second):
            return f"{unparse(index)} = {_list(filter(None, (first, second, tree.Dots(), last)))}"
        case tree.Statement(sides, signs):
            text = unparse(tree.Relation(sides, tuple(sign.kind for sign in signs)))
            conditions = signs[0].conditions if signs else ()
            return f"{text} \\quad \\text{{for }} {_list(conditions)}" if conditions else text
        case tree.Sign(kind):
            return _sign(kind)
    raise TypeError(f"not a node of the syntax tree: {node!r}")


def _symbol(symbol: tree.Symbol) -> str:
    name = symbol.name
    if "\\" + name in LETTERS or name in ("circ", "odot"):
        text = _in_font("\\" + name, symbol.font)
    elif (len(name) > 1 and symbol.font == "roman") or not name.isascii():
        text = "\\text{" + name.replace("_", "\\_") + "}"
    else:
        text = _in_font(name, symbol.font)
    for accent in symbol.accents:
        text = f"\\{accent}{{{text}}}"
    return text


def _derivative(node: tree.Derivative) -> str:
    of, order = unparse(node.of), f"^{len(node.by)}" if len(node.by) > 1 else ""
    if node.kind == "nabla":
        return f"\\nabla{order}{f'_{{{unparse(node.by[0])}}}' if node.by else ''} {of}"
    mark = "\\partial" if node.kind == "partial" else "d"
    below = " ".join(f"{mark} {unparse(variable)}" for variable in node.by)
    if node.form == "operator":
        return f"\\frac{{{mark}{order}}}{{{below}}} {of}"
    return (
        f"{mark}{order} {of}/{below}" if node.form == "slash" else f"\\frac{{{mark}{order} {of}}}{{{below}}}"
    )


def _scripts(sub: Node | None, sup: Node | None, primes: int) -> str:
    parts = [(mark, unparse(script)) for mark, script in (("_", sub), ("^", sup)) if script]
    marks = [mark + (text if len(text) == 1 else f"{{{text}}}") for mark, text in parts]
    if primes and sup:
        return "".join(marks[:-1]) + "^{" + "\\prime" * primes + f" {parts[-1][1]}}}"
    return "".join(marks) + "'" * primes


def _glue(left: str, right: str) -> str:
    """Keep a command or an unbraced script from running into the letter after it."""
    runs_on = right[:1].isalnum() and re.search(r"(?:\\[a-zA-Z]+|[_^]\w)$", left[-20:])
    return f"{left} {right}" if runs_on else left + right


def _sign(kind: str) -> str:
    return _SIGNS.get(kind, "\\" + kind if kind.isalpha() else kind)


def _in_font(text: str, font: str) -> str:
    return f"\\{_FONTS[font]}{{{text}}}" if font else text


def _list(nodes: Iterable[Node], separator: str = ", ") -> str:
    return separator.join(map(unparse, nodes))


def _around(text: str, bracket: str) -> str:
    left, right = DELIMITERS.get(bracket) or (bracket[0], bracket[1])
    return left + text + right


def _environment(name: str, rows: Iterable[str]) -> str:
    return f"\\begin{{{name}}} " + " \\\\ ".join(rows) + f" \\end{{{name}}}"
