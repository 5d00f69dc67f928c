"""The SymPy nodes of indexed equations, and the few operations that must respect bound indices.

SymPy's own `Sum` and `Indexed` capture indices under `subs` and `diff`, so these nodes stand in for them.
They never evaluate themselves. Indices are told apart by name: the same letter is the same index.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sympy import Add, Basic, Expr, Mul, Pow, S, Symbol, Tuple, sympify
from sympy.core.function import Application
from sympy.core.symbol import Str

from symbp.errors import DefinitionError


def as_expression(value: Any) -> Expr:
    """A number or an expression as SymPy has it. Strings are refused, since SymPy would run them."""
    try:
        return sympify(value, strict=True)
    except DefinitionError:
        raise
    except ValueError:
        raise DefinitionError(f"{value!r} is not a number or a SymPy expression") from None


def as_condition(value: Any) -> Expr:
    if isinstance(value, bool):
        raise DefinitionError("Python has already evaluated == or !=: write sympy's Eq(i, j) or Ne(i, j)")
    return as_expression(value)


class Size(Symbol):
    """The length of an axis: any integer from 1 up."""

    def __new__(cls, name: str, **_: bool) -> Any:
        return super().__new__(cls, name, integer=True, positive=True)


class Index(Symbol):
    """An integer with a usual range: `Index("i", n)` runs over 1..n, `Index("k", 0, n - 1)` from 0."""

    __slots__ = ("hi", "lo")
    lo: Expr
    hi: Expr

    def __new__(cls, name: str, first: Any, last: Any = None) -> Index:
        index: Index = Symbol.__xnew__(cls, name, integer=True)
        index.lo, index.hi = map(as_expression, (1, first) if last is None else (first, last))
        return index

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.lo, self.hi), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.lo, self.hi

    @property
    def range(self) -> Range:
        return Range(self, self.lo, self.hi)

    def renamed(self, name: str) -> Index:
        return Index(name, self.lo, self.hi)


@dataclass(frozen=True)
class Range:
    """`index` runs from `lo` to `hi`, both included. The bounds may name earlier indices."""

    index: Index
    lo: Expr
    hi: Expr

    def __str__(self) -> str:
        return f"{self.index} = {self.lo}..{self.hi}"


class Node(Expr):
    """A real-valued node that SymPy treats as an atom of arithmetic."""

    is_commutative = True
    is_number = False

    @property
    def _diff_wrt(self) -> bool:
        raise DefinitionError(f"SymPy's diff cannot follow definitions or sums: write D(..., {self})")

    def _sympystr(self, printer: Any) -> str:
        return self.spell(printer._print)

    def spell(self, show: Any) -> str:
        raise NotImplementedError

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._latex(None)}$"

    def _latex(self, printer: Any) -> str:
        from symbp.printing.tex import tex

        return tex(self)


def _name(name: str | Str) -> Str:
    return Str(name) if isinstance(name, str) else name


class Entry(Node):
    """One entry of a named quantity, such as `w[h, j]`. A scalar has no indices."""

    def __new__(cls, name: str | Str, *indices: Any) -> Entry:
        entry: Entry = Expr.__new__(cls, _name(name), *map(as_expression, indices))
        return entry

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def indices(self) -> tuple[Expr, ...]:
        return tuple(self.args[1:])

    def spell(self, show: Any) -> str:
        return f"{self.name}[{', '.join(map(show, self.indices))}]" if self.indices else self.name


class Binder(Node):
    """`body` with `index` bound to `lo..hi`. Without bounds, the index's own range is meant."""

    def __new__(cls, body: Any, index: Any = None, lo: Any = None, hi: Any = None) -> Any:
        if not isinstance(index, Index) or (lo is None) != (hi is None):
            name = cls.__name__
            raise DefinitionError(f"write {name}(body, i) or {name}(body, i, lo, hi), with one Index i")
        bounds = (index.lo, index.hi) if lo is None else (as_expression(lo), as_expression(hi))
        return Expr.__new__(cls, as_expression(body), index, *bounds)

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def range(self) -> Range:
        return Range(*self.args[1:])

    @property
    def free_symbols(self) -> set[Basic]:
        body, index, lo, hi = self.args
        inner = {s for s in body.free_symbols if not (isinstance(s, Index) and s.name == index.name)}
        return {*inner, *lo.free_symbols, *hi.free_symbols}

    def _eval_subs(self, old: Basic, new: Basic) -> Expr | None:
        """A user's `subs` must neither reach the bound index nor bring it in."""
        body, index, lo, hi = self.args
        if index.name not in {i.name for i in free_indices(old, new)}:
            return None
        apart = fresh(index, {i.name for i in free_indices(old, new, body)})
        body, lo, hi = (part.subs(old, new) for part in (substitute(body, {index: apart}), lo, hi))
        return self.func(body, apart, lo, hi)

    def spell(self, show: Any) -> str:
        return f"{type(self).__name__}({show(self.body)}, {self.range})"


class Sum(Binder):
    """A sum; it is 0 when `hi < lo`."""


class Product(Binder):
    """A product; it is 1 when `hi < lo`."""


class Each(Binder):
    """All the values of `body` at once, as an argument of an abstract function. It nests for matrices."""


class Apply(Node):
    """A named function, or one of its derivatives, at some arguments.

    `slots` has one tuple for each differentiation: the argument's position, then the indices of the
    component if that argument is an `Each`. So f(x) is `Apply("f", (), x)`, and
    f′(x) is `Apply("f", [(0,)], x)`.
    """

    def __new__(cls, name: str | Str, slots: Sequence[Sequence[Any]], *arguments: Any) -> Any:
        marks = Tuple(*(Tuple(*slot) for slot in slots))
        return Expr.__new__(cls, _name(name), marks, *map(as_expression, arguments))

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def slots(self) -> tuple[Tuple, ...]:
        return tuple(self.args[1])

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return tuple(self.args[2:])

    def spell(self, show: Any) -> str:
        plain = all(tuple(slot) == (0,) for slot in self.slots) and len(self.arguments) == 1
        marks = "'" * len(self.slots) if plain else "".join(f"'{list(slot)}" for slot in self.slots)
        return f"{self.name}{marks}({', '.join(map(show, self.arguments))})"


class Indicator(Node):
    """1 where `left relation right` holds and 0 elsewhere. Kronecker's δ is `Indicator(i, "=", j)`."""

    RELATIONS = ("=", "!=", "<", "<=", ">", ">=")

    def __new__(cls, left: Any, relation: str | Str, right: Any) -> Any:
        if _name(relation).name not in cls.RELATIONS:
            raise DefinitionError(f"a relation is one of {', '.join(cls.RELATIONS)}, not {relation}")
        return Expr.__new__(cls, as_expression(left), _name(relation), as_expression(right))

    @property
    def relation(self) -> str:
        return str(self.args[1].name)

    def spell(self, show: Any) -> str:
        return f"[{show(self.args[0])} {self.relation} {show(self.args[2])}]"


class Cases(Node):
    """`Cases(condition, value, condition, value, ...)` is the first value whose condition is 1.

    A condition is an `Indicator`, a product of them, or 1 for "otherwise". Other branches need not be
    defined, and where no condition holds the whole is undefined.
    """

    def __new__(cls, *parts: Any) -> Any:
        if len(parts) % 2:
            raise DefinitionError("write Cases(condition, value, ..., 1, otherwise), in pairs")
        return Expr.__new__(
            cls, *(as_expression(p) if n % 2 else as_condition(p) for n, p in enumerate(parts))
        )

    @property
    def branches(self) -> list[tuple[Expr, Expr]]:
        return list(zip(self.args[::2], self.args[1::2], strict=True))

    def spell(self, show: Any) -> str:
        return (
            "("
            + ", else ".join(show(v) + ("" if c == 1 else f" if {show(c)}") for c, v in self.branches)
            + ")"
        )


class Derivative(Node):
    """The derivative of `expression` by the entry `variable`."""

    def __new__(cls, expression: Any, variable: Entry) -> Any:
        if not isinstance(variable, Entry):
            raise DefinitionError(
                f"a derivative is taken by an entry of a quantity, and {variable} is not one"
            )
        return Expr.__new__(cls, as_expression(expression), variable)

    @property
    def expression(self) -> Expr:
        return self.args[0]

    @property
    def variable(self) -> Entry:
        variable: Entry = self.args[1]
        return variable

    def spell(self, show: Any) -> str:
        top = show(self.expression) if isinstance(self.expression, Entry) else f"({show(self.expression)})"
        return f"∂{top}/∂{show(self.variable)}"


class Partial(Derivative):
    """∂u/∂v: v is freed from its own definition, and everything after it follows."""


class Direct(Derivative):
    """∂u/∂v along one edge: the definition of u is opened, and all other named entries stand still."""


def nodes(expr: Basic) -> Iterator[Basic]:
    """Every node of an expression, parents first."""
    stack = [expr]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(node.args))


@lru_cache(maxsize=4096)
def entries(expr: Basic) -> tuple[Entry, ...]:
    """The entries that an expression names, in order of appearance."""
    return tuple(dict.fromkeys(node for node in nodes(expr) if isinstance(node, Entry)))


def free_indices(*exprs: Basic) -> list[Index]:
    """The indices that no sum binds, by name."""
    found = {s.name: s for expr in exprs for s in expr.free_symbols if isinstance(s, Index)}
    return [found[name] for name in sorted(found)]


def fresh(index: Index, taken: Collection[str]) -> Index:
    """`index`, with as many primes as it needs to differ from the names in `taken`."""
    name = index.name
    while name in taken:
        name += "'"
    return index if name == index.name else index.renamed(name)


def rebuild(expr: Basic, args: Sequence[Basic], evaluate: bool = False) -> Expr:
    """`expr` with other arguments. By default SymPy may not simplify it, so 0/0 stays 0/0."""
    if not evaluate and isinstance(expr, Add | Mul | Pow | Application):
        return expr.func(*args, evaluate=False)
    return expr.func(*args)


def substitute(expr: Basic, values: Mapping[Symbol, Any], evaluate: bool = False) -> Expr:
    """Put values for free indices, sizes or symbols, all at once. Bound indices are renamed as needed."""
    by_name = {(isinstance(s, Index), s.name): as_expression(value) for s, value in values.items()}
    return _substitute(expr, by_name, evaluate)


def _substitute(expr: Basic, values: dict[tuple[bool, str], Expr], evaluate: bool) -> Expr:
    if isinstance(expr, Symbol):
        return values.get((isinstance(expr, Index), expr.name), expr)
    if not expr.args or not values:
        return expr
    if isinstance(expr, Binder):
        body, index, lo, hi = expr.args
        inner = {key: value for key, value in values.items() if key != (True, index.name)}
        incoming = {i.name for i in free_indices(*inner.values())}
        if index.name in incoming:
            renamed = fresh(index, incoming | {i.name for i in free_indices(body)})
            inner[True, index.name], index = renamed, renamed
        bounds = (_substitute(bound, values, True) for bound in (lo, hi))
        return expr.func(_substitute(body, inner, evaluate), index, *bounds)
    # Index arithmetic is always tidied: (l + 1) - 1 should read l.
    args = [_substitute(arg, values, evaluate or isinstance(expr, Entry)) for arg in expr.args]
    return (
        expr if all(a is b for a, b in zip(args, expr.args, strict=True)) else rebuild(expr, args, evaluate)
    )


def over(binder: type[Binder], body: Expr, ranges: Sequence[Range]) -> Expr:
    """Nested binders, the first range outermost."""
    for r in reversed(ranges):
        body = binder(body, r.index, r.lo, r.hi)
    return body


def add(*terms: Expr) -> Expr:
    """A sum as written, less its zeros."""
    kept = [term for term in terms if term is not S.Zero]
    return Add(*kept, evaluate=False) if kept else S.Zero


def multiply(*factors: Expr) -> Expr:
    """A product as written, less its ones; 0 if a factor is."""
    if any(factor is S.Zero for factor in factors):
        return S.Zero
    kept = [factor for factor in factors if factor is not S.One]
    return Mul(*kept, evaluate=False) if kept else S.One
