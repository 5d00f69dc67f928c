"""Loop nests at concrete sizes: what a plan becomes, and what the rewrites work on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from sympy import Expr


@dataclass(frozen=True)
class Axis:
    """A loop variable. If it has a `limit`, it stops at that run-time value, which is at most `length`."""

    label: str
    length: int
    limit: str | None = None


UNIT = Axis("", 1)


@dataclass(frozen=True)
class Read:
    array: str
    axes: tuple[Axis, ...] = ()

    def __str__(self) -> str:
        labels = [axis.label for axis in self.axes if axis.length != 1]
        return f"{self.array}[{', '.join(labels)}]" if labels else self.array


@dataclass(frozen=True)
class Lookup:
    """An entry at computed positions, or 0 if there is none. `Symbol(labels[n])` stands for `axes[n]`."""

    array: str
    positions: tuple[Expr, ...]
    labels: tuple[str, ...]
    axes: tuple[Axis, ...]

    def __str__(self) -> str:
        return f"{self.array}[{', '.join(map(str, self.positions))}]"


@dataclass(frozen=True)
class Position:
    """Where the loop over its one axis stands, as a float."""

    axes: tuple[Axis]

    def __str__(self) -> str:
        return self.axes[0].label


@dataclass(frozen=True)
class Op:
    """One of the operations of `functions.OPERATIONS`."""

    name: str
    arguments: tuple[Term, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.arguments))})"


@dataclass(frozen=True)
class Fold:
    """The values of `body` over `axes`, joined by the operation "add", "multiply" or "max"."""

    operation: str
    axes: tuple[Axis, ...]
    body: Term

    def __str__(self) -> str:
        return f"{self.operation}<{', '.join(axis.label for axis in self.axes)}>({self.body})"


Term = float | Read | Lookup | Position | Op | Fold


@dataclass(frozen=True)
class Nest:
    """`target = value` for all positions on the target's axes. The value holds at most one `Fold`."""

    target: Read
    value: Term

    @property
    def fold(self) -> Fold | None:
        return next((term for term in parts(self.value) if isinstance(term, Fold)), None)

    def __str__(self) -> str:
        return f"{self.target} = {self.value}"


@dataclass(frozen=True)
class Repeat:
    """`body`, once for each position on `axis`, which is held there."""

    axis: Axis
    body: tuple[Statement, ...]
    reverse: bool = False

    def __str__(self) -> str:
        return "\n".join([f"for {self.axis.label}:", *map(str, self.body)]).replace("\n", "\n    ")


Statement = Nest | Repeat


def op(name: str, *arguments: Term) -> Op:
    return Op(name, arguments)


def fold(operation: str, axes: Iterable[Axis], body: Term) -> Term:
    """A `Fold`, less the axes that have one position only."""
    kept = tuple(axis for axis in axes if axis.length != 1)
    return Fold(operation, kept, body) if kept else body


def parts(term: Term) -> Iterator[Term]:
    """A term and all the terms inside it."""
    yield term
    if isinstance(term, Op):
        for argument in term.arguments:
            yield from parts(argument)
    elif isinstance(term, Fold):
        yield from parts(term.body)


def accesses(term: Term) -> list[Read | Lookup]:
    return [part for part in parts(term) if isinstance(part, Read | Lookup)]


def rewritten(term: Term, rule: Callable[[Term], Term]) -> Term:
    """`term` with `rule` applied to each of its parts, inner ones first."""
    if isinstance(term, Op):
        term = Op(term.name, tuple(rewritten(argument, rule) for argument in term.arguments))
    elif isinstance(term, Fold):
        term = Fold(term.operation, term.axes, rewritten(term.body, rule))
    return rule(term)


def renamed(term: Term, axes: Mapping[Axis, Axis]) -> Term:
    def rule(part: Term) -> Term:
        if isinstance(part, Read | Lookup | Position):
            return replace(part, axes=tuple(axes.get(axis, axis) for axis in part.axes))  # type: ignore[arg-type]
        return part

    return rewritten(term, rule)


def nests_in(
    statements: Iterable[Statement], held: frozenset[Axis] = frozenset()
) -> Iterator[tuple[Nest, frozenset[Axis]]]:
    """Every nest, with the axes that the loops around it hold."""
    for statement in statements:
        if isinstance(statement, Repeat):
            yield from nests_in(statement.body, held | {statement.axis})
        else:
            yield statement, held


def transformed(statements: Iterable[Statement], rule: Callable[[Term], Term]) -> tuple[Statement, ...]:
    """The statements with `rule` applied to every term, targets included."""
    result: list[Statement] = []
    for statement in statements:
        if isinstance(statement, Repeat):
            result.append(replace(statement, body=transformed(statement.body, rule)))
        else:
            target = rule(statement.target)
            assert isinstance(target, Read)
            result.append(Nest(target, rewritten(statement.value, rule)))
    return tuple(result)
