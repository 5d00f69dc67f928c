"""Calls: the functions that everyone knows, and those of the notes' own."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy
from sympy import Expr, Integer, Pow, S

from symbp.network import Apply, Cases, Each, Entry, Function, Indicator
from symbp.network.expressions import add, multiply
from symbp.notes.meaning import products
from symbp.notes.meaning.axes import LABEL, put
from symbp.notes.meaning.readings import Doubt
from symbp.notes.meaning.signatures import Signature
from symbp.notes.meaning.values import Value, negative, reciprocal, scalar
from symbp.notes.names.symbols import LOSS_LETTERS, is_word
from symbp.notes.names.terms import Applied, Component, NotUnderstood, Ref, bare, is_number
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Call, Symbol

if TYPE_CHECKING:
    from symbp.notes.meaning.lowering import Lowering


def exp(x: Expr) -> Expr:
    return sympy.exp(x, evaluate=False)


def log(x: Expr) -> Expr:
    return sympy.log(x, evaluate=False)


def square(x: Expr) -> Expr:
    return Pow(x, Integer(2), evaluate=False)


def _cosh(x: Expr) -> Expr:
    return multiply(S.Half, add(exp(x), exp(negative(x))))


def _named(name: str) -> Callable[..., Expr]:
    return lambda *xs: Apply(name, (), *xs)


ENTRYWISE: dict[str, Callable[[Expr], Expr]] = {
    "exp": exp,
    "log": log,
    "ln": log,
    "tanh": lambda x: sympy.tanh(x, evaluate=False),
    "sin": lambda x: sympy.sin(x, evaluate=False),
    "cos": lambda x: sympy.cos(x, evaluate=False),
    "arctan": lambda x: sympy.atan(x, evaluate=False),
    "erf": lambda x: sympy.erf(x, evaluate=False),
    "tan": lambda x: multiply(sympy.sin(x, evaluate=False), reciprocal(sympy.cos(x, evaluate=False))),
    "cosh": _cosh,
    "sinh": lambda x: multiply(S.Half, add(exp(x), negative(exp(negative(x))))),
    "sech": lambda x: reciprocal(_cosh(x)),
    "step": lambda x: Indicator(x, ">", 0),
    "identity": lambda x: x,
    **{name: _named(name) for name in ("sigmoid", "softplus", "relu", "abs", "sign")},
}


# Books differ on the value at 0.
_AT_ZERO: dict[str, list[Callable[[Expr], Expr]]] = {
    "step": [lambda x: Indicator(x, ">=", 0)],
    "sign": [
        lambda x: Cases(Indicator(x, ">=", 0), 1, 1, -1),
        lambda x: Cases(Indicator(x, ">", 0), 1, 1, -1),
    ],
}


def known(low: Lowering, node: Call, like: Value | None) -> Value:
    if not node.arguments:
        raise NotUnderstood(f"{node.name} has no argument here", "put its argument in brackets", node.span)
    argument = node.arguments[0]
    if not node.bracketed and isinstance(argument, tree.Product):
        count = low.reading.choose(range(len(argument.factors), 0, -1))
        if count < len(argument.factors):
            call = replace(
                node, arguments=(products.joined(argument.factors[:count], argument.operators[: count - 1]),)
            )
            shorter = replace(call, bracketed=True)
            return low.value(
                products.joined([shorter, *argument.factors[count:]], argument.operators[count - 1 :]), like
            )
    if node.name in ("max", "min") and len(node.arguments) == 2 and not node.primes:
        return low.entrywise(low.alongside(node.arguments, like), lambda a, b: _extreme(node.name, a, b))
    if node.name in ("dot", "outer") and len(node.arguments) == 2:
        return low.value(products.joined(node.arguments, ["cdot" if node.name == "dot" else "otimes"]), like)
    if node.name in ENTRYWISE and len(node.arguments) == 1:
        return _entrywise(low, node, low.matrix(argument, like))
    if node.name in _WHOLE and not node.primes and (len(node.arguments) == 1 or _axis(node) is not None):
        return _WHOLE[node.name](low, node)
    raise NotUnderstood(f"this use of {node.name} is not read", "write it out as a formula", node.span)


def _extreme(name: str, a: Expr, b: Expr) -> Expr:
    if name == "max" and S.Zero in (a, b):
        return Apply("relu", (), b if a is S.Zero else a)
    return Apply(name, (), a, b)


def _entrywise(low: Lowering, node: Call, argument: Value) -> Value:
    rule = ENTRYWISE[node.name]
    if node.primes:
        name = node.name
        if name not in ("sigmoid", "softplus", "relu", "abs"):
            u = sympy.Symbol("u")
            name += " "  # tanh is no `Apply` by itself, and only an `Apply` takes a prime
            low.words.functions[name] = Function(name, (u,), rule(u), rf"\operatorname{{{node.name}}}")
        return argument.map(lambda x: Apply(name, [(0,)] * node.primes, x))
    if node.name == "sign" and low.words.sign_as_step:
        reason = "sgn is called the step function, so it may be 0 or -1 below zero"
        raise NotUnderstood(reason, "define it by cases", node.span, read=True)
    if node.name in _AT_ZERO and not low.defining and low.reading.otherwise():
        rule = low.reading.choose(_AT_ZERO[node.name])
        reason = f"it holds only for another value of {node.name} at 0"
        low.reading.caveats.append(Doubt(reason, f"define {node.name} by cases"))
    if node.name == "log" and node.sub is None and low.words.base:
        node = replace(node, sub=tree.Number(low.words.base))
    if node.sub is None or (isinstance(node.sub, Symbol) and node.sub.name == "e"):
        return argument.map(rule)
    if node.name == "log" and isinstance(node.sub, tree.Number):
        return low.divide(argument.map(log), low.matrix(node.sub).map(log))
    raise NotUnderstood(f"the subscript of {node.name} is not read", "leave it out", node.span)


def bars(low: Lowering, node: tree.Abs | tree.Norm, like: Value | None) -> Value:
    value = low.matrix(node.body)
    if not value.rank or (isinstance(node, tree.Abs) and not low.reading.otherwise()):
        return value.map(ENTRYWISE["abs"])
    return low.algebra.total(value.map(square)).map(lambda x: Pow(x, S.Half, evaluate=False))


def _axis(node: Call) -> int | None:
    """The axis that a call names, as in `sum(X, axis=1)` or `softmax_{row}`."""
    for argument in node.arguments[1:2]:
        if isinstance(argument, tree.Relation) and getattr(argument.sides[0], "name", "") in ("axis", "dim"):
            return 0 if is_number(argument.sides[1], "0") else 1
    spelled = node.sub.span.text if node.sub else ""
    return 1 if "row" in spelled else 0 if "col" in spelled else None


def _along(low: Lowering, node: Call, value: Value) -> int:
    if value.rank == 1:
        return int(value.shape[0] is None)
    if not value.rank:
        raise NotUnderstood(
            f"{node.name} needs a vector or a matrix", "declare its argument's shape", node.span
        )
    if (named := _axis(node)) is not None:
        return named
    if low.words.softmax:
        return int(low.words.softmax == "row")
    return low.reading.choose((0, 1) if low.table.survey.columns else (1, 0))


def _softmax(low: Lowering, node: Call) -> Value:
    inner = bare(node.arguments[0])
    if isinstance(node.sub, Symbol) and len(node.sub.name) == 1:
        return low.value(Component(replace(node, sub=None), (node.sub,), span=node.span))
    value = low.matrix(inner)
    if not value.rank and isinstance(inner, Ref) and inner.indices:
        whole = replace(inner, indices=inner.indices[:-1], style=replace(inner.style, bold=True))
        return low.value(Component(replace(node, arguments=(whole,)), inner.indices[-1:], span=node.span))
    totals = low.algebra.sum_along(value.map(exp), _along(low, node, value))
    if node.name == "logsumexp":
        return totals.map(log)
    shares = replace(low.divide(replace(value.map(exp), loose=False), totals), loose=value.loose)
    return shares.map(log) if node.name == "logsoftmax" else shares


def _sum(low: Lowering, node: Call) -> Value:
    value = low.matrix(node.arguments[0])
    axis = {"row": 1, "col": 0}.get(node.name[:3], _axis(node))
    if not value.rank:
        raise NotUnderstood(
            f"{node.name} needs a vector or a matrix", "declare its argument's shape", node.span
        )
    if axis is None and value.rank == 2:
        axis = low.reading.choose((None, 0, 1))

    def total(summed: Value) -> Value:
        return (
            low.algebra.total(summed)
            if axis is None or value.rank == 1
            else low.algebra.sum_along(summed, axis)
        )

    if node.name.endswith("mean"):
        return low.divide(total(value), total(value.map(lambda _: S.One)))
    return total(value)


def _norm(low: Lowering, node: Call) -> Value:
    if node.sub is None or not is_number(node.sub, "1"):
        raise NotUnderstood("this norm is not read", "write it out as a sum", node.span)
    return low.algebra.total(low.matrix(node.arguments[0]).map(ENTRYWISE["abs"]))


_WHOLE: dict[str, Callable[[Lowering, Call], Value]] = {
    **dict.fromkeys(("softmax", "logsoftmax", "logsumexp"), _softmax),
    **dict.fromkeys(("sum", "rowsum", "colsum", "mean", "rowmean", "colmean"), _sum),
    "norm": _norm,
    "diag": lambda low, node: low.algebra.diag(low.matrix(node.arguments[0])),
    "trace": lambda low, node: low.algebra.total(low.algebra.diag(low.matrix(node.arguments[0]))),
}


def applied(low: Lowering, node: Applied, like: Value | None) -> Value:
    """A function of the notes' own. Without a definition it is abstract, and a label or index is one more
    argument.
    """
    function, name = node.function, node.function.name
    if name == "prod" and len(node.arguments) > 1:
        return low.value(products.joined(node.arguments, ["space"] * (len(node.arguments) - 1)), like)
    defined = name in low.words.functions and low.words.functions[name].body is not None
    if not defined:
        low.words.functions.setdefault(name, Function(name, tex=function.template(False, 0)))
    if any(isinstance(argument, tree.Dots | tree.Relation) for argument in node.arguments):
        raise NotUnderstood(
            f"the arguments of {function.tex} are not read",
            "write each argument as one symbol, with no dots or conditions",
            node.span,
        )
    # A loss and a conditional probability are one number each, whatever their arguments.
    loss = not defined and (function.style.letter in LOSS_LETTERS or "|" in name)
    values = [low.matrix(argument, None if loss else like) for argument in node.arguments]
    extra = [] if defined else [low.index(script) for script in function.scripts]
    if defined and len(values) != len(low.words.functions[name].parameters):
        raise NotUnderstood(
            f"{function.tex} is defined with other arguments", "give it the same ones", node.span
        )
    if node.primes and (len(values) > 1 or (loss and values[0].rank)):
        raise NotUnderstood("a prime here names no variable", r"write \frac{\partial}{\partial x}", node.span)
    if not defined and (len(values) > 1 or loss or _may_mix(low, function, values)):
        low.words.general.add(name)
        if loss or (like is not None and not like.rank):
            return scalar(lambda: Apply(name, [(0,)] * node.primes, *(whole(low, v) for v in values), *extra))
        if any(value.rank for value in values):
            return _mixing(low, node, values, extra)
    return low.entrywise(values, lambda *xs: Apply(name, [(0,)] * node.primes, *xs, *extra))


def _may_mix(low: Lowering, function: Ref, values: list[Value]) -> bool:
    """σ, f and g act entry by entry; a word may not, nor a capital that never takes a prime."""
    block = function.capital and values[0].rank > 0 and function.name not in low.table.survey.primed
    return block or function.name in low.words.mixing or is_word(Symbol(function.style.letter))


def _mixing(low: Lowering, node: Applied, values: list[Value], extra: list[Expr]) -> Value:
    """Any function of whole arrays, in the shape of the first: each entry may depend on all of theirs."""
    function = node.function
    doubt = Doubt(f"{function.tex} is not defined, and may mix entries", "define it by a formula")
    if node.primes:
        raise NotUnderstood(doubt.reason, doubt.advice, node.span, read=True)
    low.reading.doubts.append(doubt)
    first = next(value for value in values if value.rank)

    def at(*ix: Expr | None) -> Expr:
        return Apply(
            function.name, (), *(whole(low, v) for v in values), *extra, *(i for i in ix if i is not None)
        )

    return Value(first.shape, at, first.loose)


def whole(low: Lowering, value: Value) -> Expr:
    """All the entries of `value`, as one argument of an abstract function."""
    return low.algebra.total(value, Each).expr


def everything(low: Lowering, signature: Signature, first: Expr | None) -> Expr:
    """All the entries of a quantity, or of its layer `first`, as one argument of an abstract function."""

    def nest(indices: list[Expr]) -> Expr:
        if len(indices) == len(signature.axes):
            return Entry(signature.ref.name, *indices)
        axis = put(signature.axes[len(indices)], {LABEL: indices[0]} if indices else {})
        return low.algebra.over(
            Each, axis, lambda index: nest([*indices, index]), *indices, *(s.index for s in low.free.values())
        )

    return nest([] if first is None else [first])
