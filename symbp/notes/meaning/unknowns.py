"""Quantities that the notes leave open, such as the loss: each is any smooth function of what it may read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from sympy import Expr, S

from symbp.network import Apply
from symbp.notes.meaning import calls
from symbp.notes.meaning.emission import Body
from symbp.notes.meaning.lowering import Lowering
from symbp.notes.meaning.readings import Doubt, Reading, each_reading
from symbp.notes.meaning.values import Value, constant
from symbp.notes.names.symbols import COUNT_LETTERS, LOSS_LETTERS, SCALAR_LETTERS, WEIGHTS
from symbp.notes.names.terms import (
    NotUnderstood,
    Ref,
    Shorthand,
    bare,
    refs,
    unnamed,
)
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.scoping.scopes import name_of
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, walk

if TYPE_CHECKING:
    from symbp.notes.meaning.models import Model

_PENALTIES = {"R", "r", "Omega", "P", "S", "s", "L", "J", "E", "reg", "Reg", "penalty"}


@dataclass(frozen=True)
class Gap:
    """A definition that could not be read. If `bounded`, it is some function of the names that
    it mentions.
    """

    definition: Definition
    error: NotUnderstood
    bounded: bool


def leave_open(model: Model, definition: Definition, error: NotUnderstood) -> None:
    """An unread definition still tells, if all its symbols were read, what the quantity depends on."""
    name = definition.name
    if name in model.templates.functions:
        model.words.general.add(name)
    sources = [ref for ref in refs(definition.body) if ref.name not in ("e", "pi", *model.words.sizes)]
    bounded = bool(sources) and not any(isinstance(part, tree.Unread) for part in walk(definition.body))
    bounded = (
        bounded
        and name not in {*model.templates.functions, *model.backward}
        and not any(r.label for r in sources)
        and name not in closure(definition.reads, model.definitions)
    )
    model.gaps[name] = Gap(definition, error, bounded and _abstract(model, definition.head, sources))


def _abstract(model: Model, head: Ref, sources: list[Ref]) -> bool:
    """Define `head` as any smooth function of `sources`. An index that is a size picks that
    entry alone.
    """

    def lower(reading: Reading) -> None:
        low = model.lowering(reading, [head])
        loss = head == model.scope.loss or head.style.letter in LOSS_LETTERS
        entry = low.matrix(head, constant(S.One) if loss else None)
        arguments = [_argument(model, low, ref) for ref in {(r.name, _last(r)): r for r in sources}.values()]

        def at(*ix: Expr | None) -> Expr:
            return Apply(head.name, (), *(make() for make in arguments), *entry.at(*ix).indices)

        model.words.general.add(head.name)
        model.bodies[head.name] = Body(low, entry, Value(entry.shape, at), [])

    return next(each_reading(partial(model.attempt, lower), model.layout))[1] is None


def _argument(model: Model, low: Lowering, ref: Ref) -> Callable[[], Expr]:
    signature = model.table.signature(ref, None)
    first = low.index(last) if (last := _last(ref)) else None
    return lambda: calls.everything(low, signature, first)


def define_in_words(model: Model) -> None:
    """Those that are "some function of y". A loss of which nothing is said is one of the outputs."""
    loss = model.scope.loss
    forward = [d for n, d in model.definitions.items() if n in model.needed - model.backward]
    wanted = model.dependent | {name for d in forward for name in d.reads}
    for fact in (f for f in model.scope.facts if f.kind == "depends" and not f.negated):
        sources = [member for node in fact.objects for ref in refs(node) for member in _members(model, ref)]
        sources = [ref for ref in sources if ref.name not in model.backward]
        for head in filter(None, map(name_of, fact.subjects if sources else ())):
            if head.name in {*model.bodies, *model.definitions}:
                continue
            if head == loss and _lead_to_outputs(model, loss, sources):
                continue
            if head.name in wanted or head.style.letter in LOSS_LETTERS or head == loss:
                _abstract(model, unnamed(head), [r for r in sources if r.name != head.name])
    _leave_statistics_open(model, forward)
    if loss is not None and loss.name not in {*model.bodies, *model.definitions}:
        model.assumed = _outputs(model, loss)
        if not model.assumed or not _abstract(model, loss, model.assumed):
            model.assumed = []


def _leave_statistics_open(model: Model, forward: list[Definition]) -> None:
    """A mean or a normaliser that has no formula may depend on all the values that stand beside it."""
    said = {ref.name: ref for ref in model.scope.said("statistic", "")}
    shared = {*WEIGHTS, *SCALAR_LETTERS, *COUNT_LETTERS, "b", "gamma", "beta", "e", "pi"}
    for name in (n for n in said if n not in {*model.bodies, *model.definitions} and model.table.known(n)):
        beside = [ref for d in forward if name in d.reads for ref in refs(d.body)]
        sources = [ref for ref in beside if ref.name not in said and ref.style.letter not in shared]
        if sources and _abstract(model, unnamed(said[name]), sources):
            model.doubts[name] = Doubt(f"{said[name].tex} is given only in words", "define it by a formula")


def _members(model: Model, ref: Ref) -> list[Ref]:
    """The quantity; or z_1, z_2, … for a z that has no definition but theirs."""
    heads = [d.head for d in model.definitions.values() if d.head.style.sub.replace(" ", "").isdigit()]
    members = [head for head in heads if head.style.base == ref.style.base and not ref.style.sub]
    return members if members and not model.table.known(ref.name) else [ref]


def _lead_to_outputs(model: Model, loss: Ref, sources: list[Ref]) -> bool:
    """ "J is a function of W" says less than ∂J/∂z does, where z is computed from W."""
    outputs = {ref.name for ref in _outputs(model, loss)}
    said = {ref.name for ref in sources}
    return not outputs & said and said <= closure(outputs, model.definitions)


def leave_terms_open(model: Model) -> None:
    """A term of the loss that is only a name, as R is in `L + λR`, may depend on anything."""
    definition = model.definitions.get(model.scope.loss.name) if model.scope.loss else None
    if definition is None or not isinstance(definition.body, tree.Add):
        return
    fixed = {ref.name for ref in model.scope.said("role", "constant", "input", "label", "parameter", "bias")}
    for term in definition.body.terms:
        found = [ref for ref in refs(term) if ref.style.letter not in SCALAR_LETTERS]
        plain = all(isinstance(p, Ref | tree.Product | tree.Fraction | tree.Number) for p in walk(term))
        if (
            (
                plain
                and len(found) == 1
                and (ref := found[0]).name not in {*model.bodies, *model.definitions, *fixed}
            )
            and not ref.scripts
            and ref.style.letter in _PENALTIES
        ):
            error = NotUnderstood(
                f"its term {ref.tex} is never defined",
                f"define {ref.tex}, in the notes or with --given",
            )
            model.gaps[ref.name] = Gap(definition, error, False)


def _outputs(model: Model, loss: Ref) -> list[Ref]:
    """The last of the quantities that the loss is differentiated by."""
    sides = [*model.claims, *(d.body for d in model.definitions.values() if d.backward)]
    found: dict[str, list[Ref]] = {}
    for part in (part for side in sides for part in walk(side)):
        if isinstance(part, Shorthand) or (isinstance(part, tree.Derivative) and bare(part.of) == loss):
            for ref in refs(part.body if isinstance(part, Shorthand) else part.by[0]):
                found.setdefault(ref.name, []).append(ref)
    known = [name for name in found if model.table.known(name) and name != loss.name]
    above = {name: closure([name], model.definitions) for name in known}
    last = [n for n in known if not any(n in above[m] and m not in above[n] for m in known)]
    looped = [
        n
        for n in last
        if any(
            n in closure(model.definitions[m].reads, model.definitions)
            for m in last
            if m in model.definitions
        )
    ]
    layered = any(
        s.label and n not in model.definitions and s.ref.style.letter in "Ww"
        for n, s in model.table.signatures.items()
    )
    if not looped:
        return [unnamed(ref) for ref in (*(found[name][0] for name in last), *_other_heads(model, last))]
    top = max(looped, key=model.order().index)
    letter = model.table.signatures[top].label
    final = tree.Symbol("L") if layered and letter else None
    return [
        replace(found[name][0], label=final if name == top else None, indices=())
        for name in last
        if name == top or name not in looped
    ]


def _other_heads(model: Model, outputs: list[str]) -> list[Ref]:
    """Results that branch off before `outputs` with weights of their own, so that some loss trains them."""
    forward = {n: d for n, d in model.definitions.items() if n not in model.backward and not d.parameters}
    above, read = closure(outputs, forward), {name for d in forward.values() for name in d.reads}
    return [
        d.head
        for name, d in forward.items()
        if name not in above | read and not set(outputs) & closure([name], forward)
        if (above & set(forward)) & set(d.reads) and model.table.known(name)
        if any(r.name not in above and r.style.letter in {*WEIGHTS, "u", "v", "V"} for r in refs(d.body))
    ]


def _last(ref: Ref) -> Node | None:
    """The size that picks one layer or step, as in `a^L`."""
    first = ref.scripts[0] if ref.scripts else None
    return first if isinstance(first, tree.Symbol) and first.name[0].isupper() else None
