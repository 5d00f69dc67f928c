"""A case written out as notes: what each symbol is, the definitions, and the claim on the last line."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from soundness_kit.trees import BINDERS, Case, Span, Tree, Variable, tree, walk

_RELATIONS = {"=": "=", "!=": r"\neq", "<": "<", "<=": r"\leq", ">": ">", ">=": r"\geq"}
_NAMES = {name: "\\" + name for name in ("exp", "log", "tanh", "sin", "cos", "max", "min")} | {
    "sigmoid": r"\operatorname{sigmoid}",
    "relu": r"\operatorname{ReLU}",
    **{name: rf"\operatorname{{{name}}}" for name in ("softplus", "erf", "sign")},
}
_FACTS = {
    "positive": "Every entry of ${}$ is positive.",
    "binary": "The labels ${}$ are binary.",
    "sums to one": "The entries of ${}$ sum to one.",
    "symmetric": "The matrix ${}$ is symmetric.",
}
SUM, TERM, FACTOR, ATOM = range(4)  # how tightly a formula holds together


def _held(node: Tree, at_least: int) -> str:
    text, level = _written(node)
    return text if level >= at_least else rf"\left({text}\right)"


def latex(node: Tree) -> str:
    return _written(node)[0]


def _condition(node: Tree) -> str:
    if node.op != "indicator":
        return r" \text{ and } ".join(map(_condition, node.args)) if node.args else "1 = 1"
    return f"{latex(node.args[0])} {_RELATIONS[node.label]} {latex(node.args[1])}"


def _number(value: Fraction) -> tuple[str, int]:
    size = (
        str(abs(value))
        if value.denominator == 1
        else rf"\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    )
    return ("-" + size, SUM) if value < 0 else (size, ATOM if value.denominator == 1 else FACTOR)


def _written(node: Tree) -> tuple[str, int]:
    match node.op, *node.args:
        case ("number",):
            return _number(node.label)
        case "entry" | "index" | "size", *at:
            return node.label + (f"_{{{','.join(map(latex, at))}}}" if at else ""), ATOM
        case "add" | "subtract", x, y:
            return f"{latex(x)} {'+' if node.op == 'add' else '-'} {_held(y, TERM)}", SUM
        case "negate", x:
            return f"-{_held(x, TERM)}", SUM
        case "multiply", x, y:
            first, (second, level) = _held(x, FACTOR), _written(y)
            second = _held(y, TERM)
            return first + (
                " " if y.op == "entry" and y.args else r" \cdot "
            ) + second, TERM if level == TERM else FACTOR
        case "divide", x, y:
            return rf"\frac{{{latex(x)}}}{{{latex(y)}}}", FACTOR
        case "power", x if node.label == Fraction(1, 2):
            return rf"\sqrt{{{latex(x)}}}", FACTOR
        case "power" | "raise", x, *exponent:
            bare = node.label == 2 and x.op == "entry"  # any other superscript could be a label
            base = latex(x) if bare else rf"\left({latex(x)}\right)"
            return f"{base}^{{{latex(*exponent) if exponent else node.label}}}", FACTOR
        case "sum" | "product", lo, hi, body:
            sign = r"\sum" if node.op == "sum" else r"\prod"
            return f"{sign}_{{{node.label}={latex(lo)}}}^{{{latex(hi)}}} {_held(body, TERM)}", TERM
        case "whole", _, _, body:
            return f"F({body.label})", FACTOR
        case "indicator", *_:
            return rf"\mathbb{{1}}[{_condition(node)}]", FACTOR
        case "cases", test, x, y:
            rows = rf"{latex(x)} & \text{{if }} {_condition(test)} \\ {latex(y)} & \text{{otherwise}}"
            return rf"\begin{{cases}} {rows} \end{{cases}}", SUM
        case "partial" | "direct", x, y:
            return rf"\frac{{\partial {_held(x, ATOM)}}}{{\partial {latex(y)}}}", FACTOR
        case "call", x if node.label == "abs":
            return rf"\left|{latex(x)}\right|", FACTOR
    mark = "'" if node.op == "prime" else ""
    return (
        rf"{_NAMES.get(node.label, node.label)}{mark}\left({', '.join(map(latex, node.args))}\right)",
        FACTOR,
    )


def _where(spans: Sequence[Span], conditions: Sequence[Tree] = ()) -> str:
    parts = [rf"{over.name} = {latex(over.lo)}, \dots, {latex(over.hi)}" for over in spans]
    return "".join(rf", \quad {part}" for part in [*parts, *map(_condition, conditions)])


def _entry(name: str, variable: Variable) -> str:
    return latex(Tree("entry", name, tuple(axis.index for axis in variable.axes)))


def _declarations(case: Case) -> Iterator[str]:
    for name, variable in case.variables.items():
        if variable.body is None:
            shape = r" \times ".join(latex(axis.hi) for axis in variable.axes)
            yield rf"Here ${name} \in \mathbb{{R}}{f'^{{{shape}}}' if shape else ''}$ is an input."
            yield from (_FACTS[fact].format(name) for fact in variable.facts)


def writable(case: Case) -> bool:
    """Whether the notes would say all that the case means, and nothing else."""
    case = case.trimmed()
    parts = [node for side in (case.left, case.right) for node in walk(side)]
    axes = [axis for variable in case.variables.values() if not variable.body for axis in variable.axes]
    # A letter is a size only by standing in a shape or a limit.
    limits = {over.hi for over in (*axes, *case.indices)} | {
        node.args[1] for node in parts if node.op in BINDERS
    }
    # Notes have one sign for both kinds of derivative, and only that of the loss is sure to be total.
    tops = [node.args[0] for node in parts if node.op in ("partial", "direct")]
    return (
        all(axis.lo == tree(1) for axis in axes)
        and not any(node.op == "direct" and node.args[0].label == case.loss for node in parts)
        and all(node in limits for node in parts if node.op == "size")
        and not any(
            top.op == "entry" and top.label != case.loss and case.variables[top.label].body for top in tops
        )
    )


def as_notes(case: Case) -> str:
    case = case.trimmed()
    if case.in_matrix_notation:
        return "\n\n".join([*_declarations(case), *case.in_matrix_notation]) + "\n"
    definitions = [
        f"$${_entry(name, variable)} = {latex(variable.body)}{_where(variable.axes)}$$"
        for name, variable in case.variables.items()
        if variable.body
    ]
    loss = [f"The loss is ${case.loss}$."] if case.loss else []
    claim = f"$${latex(case.left)} = {latex(case.right)}{_where(case.indices, case.conditions)}$$"
    return "\n\n".join([*_declarations(case), *definitions, *loss, "Then", claim]) + "\n"
