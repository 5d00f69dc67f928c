"""Pieces of LaTeX that know how tightly they bind, and the operators of matrix notation on them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from symbp.printing.tex import bracket, join_signed


class Level(IntEnum):
    SUM = 0
    OPEN = 1  # a Σ over layers or time, which would swallow what follows it
    HADAMARD = 2
    PRODUCT = 3
    TALL = 4  # a fraction or a root: it needs brackets only under a script
    ATOM = 5


@dataclass(frozen=True)
class Term:
    """`transposes` counts them, so that the plainer of two forms can be chosen.

    A term that `spreads` is a row or column sum, which by custom is broadcast without a word.
    """

    tex: str
    level: Level = Level.ATOM
    transposes: int = 0
    spreads: bool = False

    def at(self, level: Level) -> str:
        """As an operand that must bind at least that tightly."""
        return self.tex if self.level >= level else bracket(self.tex)

    def scripted(self, script: str) -> str:
        return f"{self._base()}^{script}"

    def _base(self) -> str:
        taken = re.search(r"[\^']", self.tex) and not self.tex.endswith(")")
        return bracket(self.tex) if self.level < Level.ATOM or taken else self.tex


ONES, IDENTITY = Term(r"\mathbf{1}"), Term("I")


def made_of(tex: str, level: Level, *parts: Term) -> Term:
    return Term(
        tex, level, sum(part.transposes for part in parts), bool(parts) and all(p.spreads for p in parts)
    )


def transposed(term: Term) -> Term:
    return Term(term.scripted(r"\top"), Level.TALL, term.transposes + 1)


def call(head: str, *arguments: Term) -> Term:
    return made_of(head + bracket(", ".join(a.tex for a in arguments)), Level.ATOM, *arguments)


def named(name: str, argument: Term, spreads: bool = False) -> Term:
    return replace(call(rf"\operatorname{{{name}}}", argument), spreads=spreads)


def beside(parts: Sequence[str]) -> str:
    """Factors side by side, with a thin space where `P dO` would read as three letters."""
    text = parts[0]
    for part in parts[1:]:
        shorthand = re.match(r"d[A-Za-z\\]", part) or re.search(r"(?<![\\A-Za-z])d\\?[A-Za-z]+$", text)
        text += (r" \cdot " if part[0].isdigit() else r" \, " if shorthand else " ") + part
    return text


def product(*factors: Term) -> Term:
    if len(factors) == 1:
        return factors[0]
    return replace(
        made_of(beside([f.at(Level.PRODUCT) for f in factors]), Level.PRODUCT, *factors), spreads=False
    )


def hadamard(factors: Sequence[Term]) -> Term:
    """A matrix product inside gets brackets, as readers disagree on which binds tighter."""
    if len(factors) == 1:
        return factors[0]
    parts = [f.tex if f.level == Level.HADAMARD else f.at(Level.TALL) for f in factors]
    return made_of(r" \odot ".join(parts), Level.HADAMARD, *factors)


def fraction(above: Term, below: Term) -> Term:
    return made_of(rf"\frac{{{above.tex}}}{{{below.tex}}}", Level.TALL, above, below)


def scaled(scalars: Sequence[Term], term: Term) -> Term:
    """A scalar commutes with both products, so neither needs brackets after it."""
    if not scalars:
        return term
    tex = beside([*(s.at(Level.TALL) for s in scalars), term.at(Level.OPEN)])
    level = Level.PRODUCT if term.level == Level.SUM else min(term.level, Level.PRODUCT)
    return replace(made_of(tex, level, *scalars, term), spreads=term.spreads)


def negated(term: Term) -> Term:
    return replace(term, tex=f"-{term.at(Level.OPEN)}", level=Level.SUM)


def total(terms: Sequence[Term]) -> Term:
    return made_of(join_signed(term.tex for term in terms), Level.SUM, *terms)
