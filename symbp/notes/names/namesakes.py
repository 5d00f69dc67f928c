"""Two spellings of one quantity, and one spelling of two."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from itertools import combinations

from symbp.notes.names.equations import Notes, all_refs, forward_equations, is_name, target
from symbp.notes.names.symbols import FUNCTION_LETTERS, LOSS_LETTERS
from symbp.notes.names.terms import (
    Applied,
    Ref,
    Shorthand,
    array_operands,
    has_derivative,
    index_uses,
    letters,
    names,
    refs,
    rewrite,
    rewrite_refs,
)
from symbp.notes.syntax.tree import Derivative, Node, Symbol, children, walk

# Letters that look alike in print, and that one document may use for the same thing.
_LOOKALIKES = {"omega": "w", "nu": "v", "upsilon": "v", "varepsilon": "epsilon", "varphi": "phi"}
_SLOPE = re.compile("derivative|differentiat|导数|导函数|求导", re.IGNORECASE)


def tell_apart(notes: Notes) -> None:
    """Give each quantity that shares its spelling with another a name of its own."""
    _bare_losses(notes)
    for rule in (
        _part_samples,
        _part_totals,
        _part_layers,
        _part_functions,
        _read_bars,
        _read_primes,
        _name_gradients,
    ):
        rule(notes)


def _rename(notes: Notes, renamed: dict[str, Ref]) -> None:
    def change(ref: Ref) -> Ref:
        return replace(ref, name=renamed[ref.name].name) if ref.name in renamed else ref

    if renamed:
        notes.change(lambda node: rewrite_refs(node, change))


def join_lookalikes(notes: Notes) -> None:
    """ω beside w is the same weight if no formula has both, and both carry the same indices."""
    found = all_refs(notes)
    renamed: dict[str, Ref] = {}
    for greek, latin in _LOOKALIKES.items():
        ones, others = ([ref for ref in found if ref.name == name] for name in (greek, latin))
        if not {ref.indices for ref in ones} & {ref.indices for ref in others}:
            continue
        together = any(
            {greek, latin} <= {ref.name for ref in refs(e.right)} for _, e in forward_equations(notes)
        )
        if not together and not {greek, latin} <= {left.name for left, _ in forward_equations(notes)}:
            renamed |= {greek: others[0], f"Δ{greek}": replace(others[0], name=f"Δ{latin}")}
    _rename(notes, renamed)


def join_aliases(notes: Notes) -> None:
    """`w_{ij}` is an entry of `W`, and `E` or `E_K` is `E_k` where only that is defined."""
    found = all_refs(notes)
    forward = forward_equations(notes)
    defined = {left.name: left for left, _ in forward}
    read = {ref.name for _, e in forward for ref in refs(e.right)} | set(defined)
    arities: dict[str, set[int]] = defaultdict(set)
    first: dict[str, Ref] = {}
    for ref in found:
        arities[ref.name].add(len(ref.indices))
        first.setdefault(ref.name, ref)
    renamed: dict[str, Ref] = {}
    stems = Counter(left.style.base for left in defined.values() if left.style.sub)
    for name, ref in first.items():
        big = name[0].upper() + name[1:]
        weight = name[0] == "w" and big in read and name not in read
        if big != name and big in first and (weight or (arities[name] == {2} and 0 in arities[big])):
            if not any({name, big} <= {r.name for r in refs(e.right)} for _, e in forward):
                renamed[name] = first[big]
        elif name not in read and not ref.indices and stems[ref.style.base] == 1:
            twin = next(
                left for left in defined.values() if left.style.base == ref.style.base and left.style.sub
            )
            if twin.style.frozen and ref.style.sub.lower() in ("", twin.style.sub) and not twin.indices:
                renamed[name] = twin
    _rename(notes, renamed)


def _bare_losses(notes: Notes) -> None:
    """`L(y, ŷ)` is just the loss, if the notes define neither it nor its arguments, but derive through it."""
    defined = {left.name for left, _ in forward_equations(notes)}
    slopes = [p for side in notes.sides() for p in walk(side) if isinstance(p, Derivative)]
    calls = {
        p.of
        for p in slopes
        if isinstance(p.of, Applied) and p.of.function.style.letter in LOSS_LETTERS and is_name(p.of)
        if not set(names(p.of)) & defined and set(names(p.by[0])) & defined
    }
    if calls:
        notes.change(
            lambda side: rewrite(side, lambda p: p.function if isinstance(p, Applied) and p in calls else p)
        )


def _part_functions(notes: Notes) -> None:
    """The gate f and the function f(·), or g_j and g(·), are two things with one letter."""
    calls = {
        p.function.name: p.function for side in notes.sides() for p in walk(side) if isinstance(p, Applied)
    }
    defined = {e.left.name for e in notes.equations if isinstance(e.left, Ref) and e.opens}
    shared = {
        ref.name
        for side in notes.sides()
        for ref in refs(side)
        if ref.name in calls and ref.style.letter in FUNCTION_LETTERS - {"p", "P", "h"}
        if len(ref.indices) != len(calls[ref.name].indices) or (ref.name in defined and not ref.indices)
    }

    def own(ref: Node) -> Node:
        return replace(ref, name=ref.name + "_of") if isinstance(ref, Ref) and ref.name in shared else ref

    def change(node: Node) -> Node:
        return replace(node, function=own(node.function)) if isinstance(node, Applied) else node  # type: ignore[arg-type]

    if shared:
        notes.facts = [
            replace(f, subjects=tuple(map(own, f.subjects))) if f.kind == "function" else f
            for f in notes.facts
        ]
        notes.change(lambda node: rewrite(node, change))


def _drop_samples(notes: Notes) -> None:
    """In `wᵀx_i = Σ_j w_j x_j`, with a bold x_i, the entries have dropped the number of their sample."""
    for equation in notes.equations:
        uses = list(index_uses(equation.both))
        entries = {ref.name for ref, _, bound in uses if bound and _is_plain(ref, 1) and not ref.style.bold}
        samples = {(r, x) for r, x, bound in uses if not bound and r.style.bold and r.name in entries}
        if len(samples) != 1:  # two samples would become one
            continue
        ((sample, letter),) = samples
        sharing = [r for r, x, bound in uses if x == letter and not bound]
        if _is_plain(sample, 1) and all(r.style.bold and r == sample for r in sharing):
            equation.change_refs(partial(_without_index, sample))


def _without_index(sample: Ref, ref: Ref) -> Ref:
    return replace(ref, indices=()) if ref == sample and ref.style.bold else ref


def _part_samples(notes: Notes) -> None:
    """Bold `x_i` is one vector among many, and so not the `x_i` that is an entry of one."""
    _drop_samples(notes)
    found = all_refs(notes)
    bold = {(r.name, len(r.indices)) for r in found if r.style.bold and not r.capital}
    light = {(r.name, len(r.indices)) for r in found if not r.style.bold}
    vectors = {
        (r.name, len(r.indices)) for side in notes.sides() for p in walk(side) for r in array_operands(p)
    }
    parted = {
        name
        for name, n in bold
        if n == 1 and ((name, 1) in light or ((name, 0) in bold and (name, 1) in vectors))
    }

    samples = {(r.name, r.indices[0]) for r in found if r.style.bold and len(r.indices) == 1}
    pairs = [r for r in found if r.style.letter == "x" and len(r.indices) == 2 and not r.style.bold]
    # Mitchell's x_{id} is entry i of the sample x_d.
    if pairs and all(
        (r.name, r.indices[1]) in samples and (r.name, r.indices[0]) not in samples for r in pairs
    ):
        notes.change(
            partial(rewrite_refs, change=lambda r: replace(r, indices=r.indices[::-1]) if r in pairs else r)
        )

    def change(ref: Ref) -> Ref:
        many = len(ref.indices) == (1 if ref.style.bold else 2)
        return (
            replace(ref, name=ref.name + "s")
            if ref.name in parted and many and (ref.style.bold or ref.name != "w")
            else ref
        )

    if parted:
        notes.change(lambda node: rewrite_refs(node, change))


def _part_totals(notes: Notes) -> None:
    """In `J = Σ_t J^{(t)}` the total and its terms are two quantities."""
    totals = {
        left.name
        for left, equation in forward_equations(notes)
        if not left.scripts
        and any(r.name == left.name and bound for r, _, bound in index_uses(equation.right))
        if all(r.scripts for r in refs(equation.right) if r.name == left.name)
        and left.style.letter in LOSS_LETTERS
    }

    def change(ref: Ref) -> Ref:
        return replace(ref, name=ref.name + "_each") if ref.name in totals and ref.scripts else ref

    if totals:
        notes.change(lambda node: rewrite_refs(node, change))


def _part_layers(notes: Notes) -> None:
    """Textbooks write `w_{ji}` and `w_{kj}`, or `δ_j` and `δ_k`, for different layers: the letters are the
    name.
    """
    defining = [(left, e) for e in notes.equations if (left := target(e)) and left.label is None]
    backward = {left.name for left, e in defining if has_derivative(e.right)}
    weights = {
        (left.name, r.name, r.indices)
        for left, e in forward_equations(notes)
        for r in refs(e.right)
        if _is_plain(r, 2)
        and left.label is None
        and not (r.style.sub or r.style.sup or backward & {left.name, *names(e.right)})
    }
    parted = {
        a[1]
        for a, b in combinations(weights, 2)
        if a[1] == b[1]
        and (a[2][0] == b[2][1]) != (a[2][1] == b[2][0])
        and (a[0] != b[0] or len(weights) < 3)
    }
    whole = {ref.name for ref in all_refs(notes) if not ref.indices and ref.capital}
    parted -= whole
    links = {frozenset(r.indices) for r in all_refs(notes) if _is_plain(r, 2)}
    units = [(r, e) for r, e in defining if _is_plain(r, 1)]
    feeds = {(source, left) for left, e in forward_equations(notes) for source in refs(e.right)}
    for (a, first), (b, second) in combinations(units, 2):
        if a.name == b.name and frozenset((*a.indices, *b.indices)) in links and a.indices != b.indices:
            circular = a in refs(second.right) or b in refs(first.right)
            circular = circular or any((a, between) in feeds for between in refs(second.right))
            differ = set(names(first.right)) != set(names(second.right))
            slopes = all(isinstance(e.right, Derivative) for e in (first, second))
            if circular or (differ and (parted or slopes)) or (slopes and parted & set(names(first.right))):
                parted.add(a.name)

    def change(ref: Ref) -> Ref:
        own = ref.name.lstrip("Δ") in parted and _is_plain(ref, len(ref.indices)) and ref.indices
        return replace(ref, name=f"{ref.name}_{''.join(letters(*ref.indices))}") if own else ref

    if parted:
        notes.change(lambda node: rewrite_refs(node, change))


def _is_plain(ref: Ref, count: int) -> bool:
    return ref.label is None and len(ref.indices) == count and all(isinstance(i, Symbol) for i in ref.indices)


def _read_bars(notes: Notes) -> None:
    """Where barred letters are computed from one another, backwards, a bar marks the gradient of the loss."""
    written = {ref.name for ref in all_refs(notes)}
    barred = [
        (left, e)
        for e in notes.equations
        if (left := target(e)) and left.name.replace("_bar", "") in written - {left.name}
    ]
    stated = any(fact.kind == "gradient-accent" for fact in notes.facts)
    if not stated and sum(any("_bar" in ref.name for ref in refs(e.right)) for _, e in barred) < 2:
        return

    def change(ref: Ref) -> Node:
        return (
            Shorthand(replace(ref, name=ref.name.replace("_bar", "")), span=ref.span)
            if "_bar" in ref.name
            else ref
        )

    notes.change(lambda node: rewrite_refs(node, change))


def _read_primes(notes: Notes) -> None:
    """In "its derivative is y′ = y(1 - y)" the prime names no new quantity, if y has just one variable."""
    forward = {left: e.right for left, e in reversed(forward_equations(notes)) if left == e.left}
    slopes: dict[Ref, Node] = {}
    for equation in notes.equations:
        primed = equation.left
        if (
            not isinstance(primed, Ref)
            or not primed.name.endswith("'")
            or not _SLOPE.search(equation.sentence)
        ):
            continue
        plain = next((left for left in forward if left == replace(primed, name=primed.name[:-1])), None)
        variables = {r for r in refs(forward[plain]) if r.name not in ("e", "pi")} if plain else set()
        if plain and len(variables) == 1 and set(refs(equation.right)) <= {plain, *variables}:
            slopes[primed] = Derivative(plain, (variables.pop(),))
    if slopes:
        notes.change(
            lambda node: rewrite_refs(node, lambda r: replace(slopes[r], span=r.span) if r in slopes else r)
        )


def _name_gradients(notes: Notes) -> None:
    """`dZ = …` defines the name dZ, where the notes have no Z."""

    def plain(node: Node) -> list[str]:
        if isinstance(node, Ref | Shorthand):
            return [node.name] if isinstance(node, Ref) else []
        return [name for child in children(node) for name in plain(child)]

    written = {name for side in notes.sides() for name in plain(side)}
    written |= {ref.name for declaration in notes.declarations for ref in refs(declaration.subject)}
    lefts = [e.left.body for e in notes.equations if isinstance(e.left, Shorthand) and e.opens]
    unnamed = {left.name for left in lefts if isinstance(left, Ref) and left.name not in written}
    # Without a forward pass these are results, whose quantities a network or --given may yet define.
    if not unnamed or len(unnamed) > len({left.name for left in lefts if isinstance(left, Ref)} - unnamed):
        return

    def change(node: Node) -> Node:
        if isinstance(node, Shorthand) and isinstance(ref := node.body, Ref) and ref.name in unnamed:
            return replace(
                ref, name=f"d{ref.name}", style=replace(ref.style, base=f"d{ref.style.base}"), span=node.span
            )
        return node

    notes.change(lambda node: rewrite(node, change))
