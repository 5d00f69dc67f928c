"""Plain statements in English and Chinese prose, as typed facts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from symbp.notes.syntax import Document, Span
from symbp.notes.syntax.tree import Node

FactKind = Literal[
    "function",  # value: a name in FUNCTIONS, "any" (arbitrary, smooth) or "activation"; no subject: "the activation"
    "depends",  # the subjects are some function of the objects, and of nothing else
    "role",  # value: input, label, parameter, weight, bias, constant, rate, loss, output, hidden, size, upstream
    "property",  # value: one-hot, binary, distribution, symmetric, positive, scalar, column, row, vector, matrix
    "special",  # value: kronecker, identity, ones, indicator
    "operator",  # value: "odot", "circ", "*", "otimes", "cdot" or "times", said to be the elementwise product
    "layout",  # value: numerator, denominator
    "vectors",  # value: column, row
    "softmax",  # value: row, column
    "descent",  # training is by gradient descent
    "summation",  # repeated indices are summed
    "gradient-prefix",  # a leading d marks the gradient of the loss
    "superscript",  # value: sample, layer, time
    "origin",  # value: "0" or "1", where indices start
]


@dataclass(frozen=True)
class Fact:
    """One thing that a sentence says. Subjects are the trees of what it names (`f`, `f(x)`, `y_i`, `h_0`)."""

    kind: FactKind
    value: str
    subjects: tuple[Node, ...]
    objects: tuple[Node, ...]
    span: Span  # of the sentence
    position: int  # how many formulas come before the sentence
    section: int
    negated: bool = False  # "A is not symmetric", "need not be one-hot"


@dataclass(frozen=True)
class Conditions:
    """What the prose puts on formulas. Keys and members are positions in `Document.formulas`."""

    on: dict[int, tuple[Node, ...]]  # `Relation`s and `Range`s from its sentence, lead-in or heading
    sources: frozenset[int]  # the formulas that are such conditions, and so are no steps


def read_facts(document: Document) -> tuple[Fact, ...]:
    """The facts that the sentences of `document` state, in order."""
    return ()


def read_conditions(document: Document) -> Conditions:
    """The conditions that sentences and headings put on formulas: "when $i \\neq j$", "当 $k=i$ 时"."""
    return Conditions({}, frozenset())
