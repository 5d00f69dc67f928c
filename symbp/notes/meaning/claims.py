"""One reading of one step, as a `Claim` about a network."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from sympy import Expr, S

from symbp.errors import DefinitionError
from symbp.network import Claim, Entry, Index, Indicator, Network, Quantity, Range, Size
from symbp.network.expressions import add, free_indices, multiply
from symbp.notes.meaning import calculus
from symbp.notes.meaning.axes import Known, offset, ranged, with_ranges
from symbp.notes.meaning.emission import Emitter
from symbp.notes.meaning.lowering import Lowering
from symbp.notes.meaning.models import Model
from symbp.notes.meaning.readings import Doubt, Reading
from symbp.notes.meaning.signatures import is_unshaped
from symbp.notes.meaning.values import Mismatch, Value, constant
from symbp.notes.names.affine import ONE, ZERO, signed
from symbp.notes.names.symbols import WEIGHTS
from symbp.notes.names.terms import (
    Applied,
    NotUnderstood,
    Ref,
    Transposed,
    is_numeric,
    letters,
    refs,
    rewrite_refs,
    stepped,
)
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, walk


@dataclass(frozen=True)
class Sides:
    """A step as terms. With `differentials`, `dX` is how X moves, and the inputs in `still` do not."""

    left: Node
    right: Node
    conditions: tuple[Node, ...] = ()
    differentials: bool = False
    still: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Fixed:
    """The entry `at` along `axis`, counted from the end, has this value. With axis 0, it is all there is."""

    name: str
    axis: int
    at: Expr
    value: Expr


@dataclass
class Lowered:
    """`axes` are the rows and columns of a step between arrays. `local` are its symbols that
    the model lacks.
    """

    network: Network
    claim: Claim
    reading: Reading
    axes: tuple[Range, ...] = ()
    arrays: bool = False
    rows: bool = False
    local: set[str] = field(default_factory=set)
    provisos: list[Claim] = field(default_factory=list)
    signs: Collection[str] = ()  # the quantities that are +1 or -1
    fixed: Collection[Fixed] = ()


def lower_step(model: Model, sides: Sides, reading: Reading) -> Lowered:
    left, right = _with_dummy(model, model.expand(sides.left), model.expand(sides.right))
    words = replace(model.words, functions=dict(model.words.functions), widths=dict(model.words.widths))
    low = Lowering(model.table.local(), words, reading, [left, right], defining=False)
    low.differentials = sides.differentials
    low.ranged = {x for c in sides.conditions if isinstance(c, tree.Range) for x in letters(c.index)}
    low.ranged -= {x for x in low.ranged if model.table.known(x)}
    a, b = _equated(low, left, right)
    conditions = [found for c in sides.conditions if (found := _condition(low, model.expand(c))) is not None]
    around = [slot.index for slot in low.free.values()]
    indices: list[Index] = []
    for axis in a.axes:
        indices.append(low.algebra.index(axis, *around, *indices))
    low.table.axes.settle_postponed()
    local = [name for name in low.table.signatures if name not in model.table.signatures]
    axes = [low.table.axes.range(index, axis) for index, axis in zip(indices, a.axes, strict=True)]
    claim = _claim(low, a.entry(indices), b.entry(indices), axes, [c.expr for c in conditions])
    network = _extended(model, low, local, claim)
    if sides.differentials:
        network = _in_motion(network, sides.still)
    provisos = [_is_diagonal(low, jacobian, around) for jacobian in low.provisos]
    axes = [r for index in indices for r in claim.ranges if r.index.name == index.name]
    rows = a.shape[0] is None if a.rank == 1 else low.table.rows
    fixed = [] if is_numeric(right) and isinstance(left, Ref) else _fixed(model)  # none proves itself
    signs = {ref.name for ref in model.scope.said("property", "signs")}
    return Lowered(network, claim, reading, tuple(axes), low.arrays, rows, set(local), provisos, signs, fixed)


def _fixed(model: Model) -> list[Fixed]:
    """The dummy inputs, `x_0 = 1` or `x_{n+1} = -1`. Beside values for other entries, one is an example."""
    valued = [(e.left, e.right) for e in model.scope.values if isinstance(e.left, Ref)]
    found = []
    for ref, right in dict.fromkeys(valued):
        sign, number = signed(right)
        if number != ONE or len({pair for pair in valued if pair[0].style.base == ref.style.base}) > 1:
            continue
        value = S.One if sign == "+" else S.NegativeOne
        if ref.style.sub == "0" and ref.style.letter == "x":
            found.append(Fixed(ref.name, 0, S.Zero, value))
        for axis, index in enumerate(
            ref.indices if ref.style.letter not in WEIGHTS else (), -len(ref.indices)
        ):
            step = stepped(index)
            if index == ZERO or (step and step[1] == 1 and step[0] in model.words.sizes):
                found.append(Fixed(ref.name, axis, Size(step[0]) + 1 if step else S.Zero, value))
    return found


def _with_dummy(model: Model, left: Node, right: Node) -> tuple[Node, Node]:
    """In `f′(x) = f(x)(1 - f(x))`, x is any number, whatever else the notes call x."""
    found = {ref for side in (left, right) for ref in refs(side) if ref.name not in ("e", "pi")}
    parts = [part for side in (left, right) for part in walk(side)]
    if len(found) != 1 or not any(isinstance(part, Applied | tree.Call) for part in parts):
        return left, right
    (ref,) = found
    whole = (Transposed, tree.Norm, tree.BigOperator)
    if (
        ref.scripts
        or ref.style.bold
        or ref.name in model.definitions
        or any(isinstance(p, whole) for p in parts)
    ):
        return left, right
    if ref.name not in model.table.signatures or any(
        isinstance(p, tree.Call) and "soft" in p.name for p in parts
    ):
        return left, right

    def dummy(other: Ref) -> Ref:
        return replace(other, name=other.name + "′") if other == ref else other

    return rewrite_refs(left, dummy), rewrite_refs(right, dummy)


def _equated(low: Lowering, left: Node, right: Node) -> tuple[Value, Value]:
    """Both sides, in one shape."""
    if is_unshaped(low.table, left) or is_unshaped(low.table, right):
        a, b = low.alongside([left, right])
    else:
        a, b = low.value(left), low.value(right)
    if a.is_jacobian and b.is_jacobian and low.algebra.agree(a.shape, b.shape):
        return a, b
    if a.is_jacobian and isinstance(right, tree.Number) and right.text == "0":
        return a, Value(a.shape, lambda *ix: S.Zero)
    a, b = calculus.flatten(low, a), calculus.flatten(low, b)
    if a.rank and not refs(right) and not b.rank:
        return a, Value(a.shape, lambda i, j: b.expr)
    if b.rank and not refs(left) and not a.rank:
        return Value(b.shape, lambda i, j: a.expr), b
    if low.algebra.agree(a.shape, b.shape):
        return a, b
    if a.rank == b.rank == 1 and (a.loose or b.loose) and low.algebra.agree(a.shape, b.flipped().shape):
        return a, b.flipped()
    raise Mismatch(
        f"the left side is {low.algebra.describe(a)}, but the right side is {low.algebra.describe(b)}"
    )


def _condition(low: Lowering, node: Node) -> Value | None:
    """A condition on the step, unless it speaks only of what the step does not have."""
    if isinstance(node, tree.Symbol) or (isinstance(node, tree.Relation) and "in" in node.kinds):
        return None
    named = {*letters(node), *(ref.name for ref in refs(node))}
    if isinstance(node, tree.Range):
        if not set(letters(node.index)) <= set(low.free):
            return None
    elif (not isinstance(node, tree.Unread) and not named & {*low.free, *low.table.signatures}) or (
        (
            all(len(n) == 1 and n.islower() for n in named)
            and not named & set(low.free)
            and not named & low.words.defined
        )
        and not any(low.table.known(name) for name in named)
    ):
        return None
    try:
        if isinstance(node, tree.Range) and node.last is not None and letters(node.index):
            axis = low.slot(letters(node.index)[0]).axis
            if low.table.axes.is_open(axis):
                low.table.axes.unify(axis, Known(low.index(node.first, True), low.index(node.last, True)))
        value = low.condition([node])
    except NotUnderstood:
        value = None
    if value is None or value.rank:
        low.reading.doubts.append(
            Doubt("its condition is not read", r"write it like $i \neq j$ or $z_j > 0$")
        )
        return None
    return constant(value.expr)


def _claim(low: Lowering, left: Expr, right: Expr, axes: list[Range], conditions: list[Expr]) -> Claim:
    table = low.table.axes
    free = [table.range(slot.index, slot.axis) for slot in low.free.values()]
    # An index that runs over the next layer's units needs a next layer.
    steps = [offset(width.indices[0]) for r in (*free, *axes) for width in r.hi.atoms(Entry)]
    free = [replace(r, hi=r.hi - max([0, *(s[1] for s in steps if s and s[0] == r.index)])) for r in free]
    indices = with_ranges([*free, *axes], table.aliases)
    a, b, *tests = (ranged(expr, indices, table.aliases) for expr in (left, right, *conditions))
    tests = [factor for test in tests for factor in (test.args if test.is_Mul else [test])]
    claim = Claim(a, b, tuple(indices[r.index.name].range for r in (*axes, *free)), tuple(tests))
    try:
        claim.all_ranges()
    except DefinitionError as error:
        raise NotUnderstood(str(error), "give the two indices different letters") from None
    return claim


def _extended(model: Model, low: Lowering, local: list[str], claim: Claim) -> Network:
    """The model's network, with the step's own symbols if it has any."""
    if (
        not local
        and low.words.functions.keys() == model.words.functions.keys()
        and low.words.widths.keys() <= model.network.quantities.keys()
    ):
        return model.network
    network = model.network.copy()
    emitter = Emitter(low.table, low.words, network)
    for name in local:
        emitter.quantity(low.table.signatures[name], None)
    emitter.finish(claim.left, claim.right)
    network.assumptions = list(dict.fromkeys([*network.assumptions, *model.assumptions(network, low.table)]))
    return network


def _is_diagonal(low: Lowering, jacobian: Value, around: list[Index]) -> Claim:
    indices: list[Index] = []
    for axis in jacobian.axes:
        indices.append(low.algebra.index(axis, *around, *indices))
    half = len(indices) // 2
    same = [Indicator(i, "=", j) for i, j in zip(indices[:half], indices[half:], strict=True)]
    entry = jacobian.entry(indices)
    axes = [low.table.axes.range(index, axis) for index, axis in zip(indices, jacobian.axes, strict=True)]
    bound = [
        index.range for index in free_indices(entry) if index not in indices and index.name not in low.free
    ]
    if bound:
        axes += [
            low.table.axes.range(slot.index, slot.axis)
            for slot in low.slots
            if slot.index in [r.index for r in bound]
        ]
    return _claim(low, entry, multiply(*same, entry), axes, [])


def _in_motion(network: Network, still: frozenset[str]) -> Network:
    """The network with each free quantity moving at a speed of its own: X + t·dX."""
    moving = network.copy()
    time = Entry(calculus.MOTION)
    moving.put(Quantity(time.name, (), "input"))
    for quantity in (q for q in network.with_role("input") if q.name not in still):
        start, speed = (replace(quantity, name=f"{quantity.name}{mark}") for mark in ("₀", "̇"))
        moving.put(start)
        moving.put(replace(speed, tex=f"d{quantity.tex}" if quantity.tex else None))
        moving.put(replace(quantity, role="defined", body=add(start.entry, multiply(time, speed.entry))))
    moving.assumptions = []
    return moving
