"""Axes, inferred by unification. An axis may vary with a layer, as the width n[l] does."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field

from sympy import Basic, Expr, Integer, S, Symbol

from symbp.network import Binder, Entry, Index, Range, Size
from symbp.network.expressions import free_indices, rebuild, substitute

# Stands for the label in an axis that varies with it.
LABEL = Symbol("@")


@dataclass(frozen=True)
class Known:
    lo: Expr
    hi: Expr


@dataclass(frozen=True)
class Open:
    """An axis that nothing has fixed yet; with `at`, one of a family of axes."""

    number: int
    at: Expr | None = None


Axis = Known | Open


def placeholder(name: str) -> Index:
    """An index whose range is not known yet. `ranged` gives it one."""
    return Index(name, 1, 1)


def offset(expr: Expr) -> tuple[Index, int] | None:
    """The index and the constant of `l` or `l - 1`."""
    constant, rest = expr.as_coeff_Add()
    return (rest, int(constant)) if isinstance(rest, Index) and constant.is_Integer else None


def put(axis: Axis, values: Mapping[Symbol, Expr]) -> Axis:
    if isinstance(axis, Known):
        return Known(axis.lo, substitute(axis.hi, values, True)) if axis.hi.has(Entry) else axis
    return axis if axis.at is None else Open(axis.number, substitute(axis.at, values, True))


@dataclass
class Axes:
    """What is known of the axes of one model."""

    origin: int = 1
    count: int = 0
    bound: dict[int, Axis] = field(default_factory=dict)
    letters: dict[Axis, str] = field(default_factory=dict)  # the index that usually runs along an axis
    aliases: dict[Basic, Expr] = field(default_factory=dict)  # sizes that name one layer's width
    names: set[str] = field(default_factory=set)  # of all sizes and widths in use
    anonymous: set[str] = field(default_factory=set)  # those that the notes did not name
    counted: set[str] = field(default_factory=set)  # sizes that stand for a number in a declared shape
    locals: set[int] = field(default_factory=set)
    postponed: list[tuple[Axis, Axis]] = field(default_factory=list)

    def copy(self) -> Axes:
        return Axes(**{name: copy(value) for name, value in vars(self).items()})

    def open(self, at: Expr | None = None) -> Open:
        self.count += 1
        return Open(self.count, at)

    def local(self) -> Open:
        """The axis of an index in one equation, which may depend on that equation's other indices."""
        self.locals.add(self.count + 1)
        return self.open()

    def resolve(self, axis: Axis) -> Axis:
        while isinstance(axis, Open) and axis.number in self.bound:
            target = self.bound[axis.number]
            axis = target if axis.at is None else put(target, {LABEL: axis.at})
        if self.aliases and isinstance(axis, Known):
            return Known(axis.lo, axis.hi.xreplace(self.aliases))
        return axis

    def same(self, a: Axis, b: Axis) -> bool:
        return self.resolve(a) == self.resolve(b)

    def is_open(self, axis: Axis) -> bool:
        return isinstance(self.resolve(axis), Open)

    def unify(self, a: Axis, b: Axis, defining: bool = False) -> bool:
        """Make two axes one, if they can be. A definition may also tell that a size is one layer's width."""
        a, b = self.resolve(a), self.resolve(b)
        if a == b:
            return True
        if isinstance(a, Known) and isinstance(b, Known):
            return a.hi - a.lo == b.hi - b.lo or (defining and (self._alias(a, b) or self._alias(b, a)))
        if isinstance(a, Open) and isinstance(b, Open) and a.number == b.number:
            self.bound[a.number] = self.open()  # the same at two labels, so the same at all
            return True
        pairs = [(b, a), (a, b)] if isinstance(b, Open) and b.number in self.locals else [(a, b), (b, a)]
        if any(isinstance(x, Open) and self._bind(x, y) for x, y in pairs):
            return True
        self.postponed.append((a, b))
        return defining

    def _bind(self, axis: Open, other: Axis) -> bool:
        extent = other.hi if isinstance(other, Known) else other.at
        moving = free_indices(extent) if extent is not None else []
        step = None if axis.at is None else offset(axis.at)
        if axis.at is not None and step is None:
            return False
        if axis.number not in self.locals and any(step is None or i.name != step[0].name for i in moving):
            return False
        self.bound[axis.number] = other if step is None else put(other, {step[0]: LABEL - step[1]})
        if letter := self.letters.get(Open(axis.number)):
            self.note_letter(other, letter)
        return True

    def _alias(self, a: Known, b: Known) -> bool:
        counted = isinstance(b.hi, Size) and b.hi.name in self.counted
        if isinstance(a.hi, Size) and (counted or (isinstance(b.hi, Entry) and not free_indices(b.hi))):
            self.aliases[a.hi] = b.hi
            return True
        return False

    def note_letter(self, axis: Axis, letter: str) -> None:
        self.letters.setdefault(self._key(axis), letter)

    def letter(self, axis: Axis) -> str | None:
        return self.letters.get(self._key(axis))

    def _key(self, axis: Axis) -> Axis:
        axis = self.resolve(axis)
        return Open(axis.number) if isinstance(axis, Open) else axis

    def close(self, axis: Axis) -> Known:
        """The axis as it stands, with a size of its own if nothing has given it one."""
        axis = self.resolve(axis)
        if isinstance(axis, Known):
            return axis
        letter = self.letter(axis)
        stem = f"n_{letter}" if letter and letter.isalpha() and axis.at is None else "n"
        name = next(
            n for n in _numbered(stem, plain=stem != "n" or axis.at is not None) if n not in self.names
        )
        self.names.add(name)
        self.anonymous.add(name)
        size = Size(name) if axis.at is None else Entry(name, LABEL)
        self.bound[axis.number] = known = Known(Integer(self.origin), size + self.origin - S.One)
        if letter:
            self.note_letter(known, letter)
        return self.close(axis)

    def range(self, index: Index, axis: Axis) -> Range:
        known = self.close(axis)
        return Range(index, known.lo, known.hi)

    def settle_postponed(self) -> None:
        for a, b in self.postponed:
            self.unify(self.close(a), self.close(b), defining=True)
        self.postponed = []


def _numbered(stem: str, plain: bool) -> Iterable[str]:
    if plain:
        yield stem
    yield from (f"{stem}_{n}" if stem == "n" and not plain else f"{stem}{n}" for n in range(1, 100_000))


def ranged(
    expr: Basic, indices: Mapping[str, Index], aliases: Mapping[Basic, Expr], tidy: bool = False
) -> Expr:
    """`expr` with each placeholder replaced by an index that knows its range."""
    if isinstance(expr, Index):
        return indices.get(expr.name, expr)
    if not expr.args:
        return aliases.get(expr, expr)
    if isinstance(expr, Binder):
        body, index, lo, hi = expr.args
        own = Index(index.name, ranged(lo, indices, aliases, True), ranged(hi, indices, aliases, True))
        return expr.func(ranged(body, {**indices, own.name: own}, aliases), own, own.lo, own.hi)
    tidy = tidy or isinstance(expr, Entry)
    return rebuild(expr, [ranged(arg, indices, aliases, tidy) for arg in expr.args], tidy)


def with_ranges(ranges: Iterable[Range], aliases: Mapping[Basic, Expr]) -> dict[str, Index]:
    """An index for each of `ranges`, each after those that its bounds name."""
    pending = {r.index.name: r for r in ranges}
    indices: dict[str, Index] = {}
    for _ in range(2):
        for name, r in pending.items():
            indices[name] = Index(
                name, ranged(r.lo, indices, aliases, True), ranged(r.hi, indices, aliases, True)
            )
    return indices
