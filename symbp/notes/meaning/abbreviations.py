"""A name for part of a formula that is written in full: `y = σ(wx + b)`, and then "let z = wx + b"."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, permutations

from symbp.notes.names.terms import (
    Ref,
    Shorthand,
    bare,
    bound_by,
    free_letters,
    is_number,
    letters,
    names,
    put_indices,
    refs,
    rewrite,
)
from symbp.notes.scoping.definitions import Definition, closure
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, Symbol, map_children, walk

MOST_RENAMINGS = 24

type Terms = list[tuple[str, Node]]


def put_in(
    forward: Mapping[str, Definition], claims: Sequence[Node], loss: Ref | None
) -> dict[str, Definition]:
    """The definitions with z in the place of its formula, where a derivative by z would have no path.

    No value changes. `claims` are sides, in pairs.
    """
    found = dict(forward)
    pathless = {
        name
        for top, variable in _slopes(claims, loss)
        if variable in found and variable not in (above := closure(names(top), found))
        for name in closure([variable], found) - above
    }
    parts = [d for name, d in found.items() if name in pathless and d.general and not d.parameters]
    for part in sorted(parts, key=lambda d: sum(1 for _ in walk(d.body))):
        found |= _abbreviated(found, found[part.name])
    return found


def _slopes(claims: Sequence[Node], loss: Ref | None) -> Iterator[tuple[Node, str]]:
    """What is differentiated, and by which name. A step that claims 0 denies the path."""
    for sides in zip(claims[::2], claims[1::2], strict=True):
        for part in () if any(is_number(s, "0") for s in sides) else walk(tree.Tuple(sides)):
            if isinstance(part, tree.Derivative):
                yield from ((part.of, ref.name) for by in part.by for ref in refs(by))
            elif isinstance(part, Shorthand) and loss is not None:
                yield from ((loss, ref.name) for ref in refs(part))


def _abbreviated(found: Mapping[str, Definition], part: Definition) -> dict[str, Definition]:
    """The other definitions with the name of `part` in them; none, if one may hold it in another form."""
    below, read = closure([part.name], dict(found)), set(part.reads)
    if isinstance(bare(part.body), Ref) or not refs(part.body):
        return {}
    others = {
        name: replace(d, body=rewrite(d.body, lambda node: _shortened(node, part)))
        for name, d in found.items()
        if name not in below and read <= set(d.reads)
    }
    quantities = {ref.name for ref in refs(part.body)}
    return {} if any(quantities <= set(d.reads) for d in others.values()) else others


def _shortened(node: Node, part: Definition) -> Node:
    """`node` with the name for all of it, or for some of its terms."""
    if isinstance(node, Ref | Symbol | tree.Number | tree.Bracket):
        return node
    own, terms = letters(*part.head.scripts), _terms(node)
    for chosen in islice(permutations(free_letters(node), len(own)), MOST_RENAMINGS):
        renamed = {old: Symbol(new) for old, new in zip(own, chosen, strict=True)}
        wanted = [(sign, _form(term)) for sign, term in _terms(bare(put_indices(part.body, renamed)))]
        for sign, signed in (("+", wanted), ("-", [("-" if s == "+" else "+", t) for s, t in wanted])):
            rest = _without(terms, signed)
            if rest is not None:
                signs, kept = zip((sign, put_indices(part.head, renamed)), *rest, strict=True)
                return kept[0] if signs == ("+",) else tree.Add(kept, signs, span=node.span)
    return node


def _terms(node: Node) -> Terms:
    return list(zip(node.signs, node.terms, strict=True)) if isinstance(node, tree.Add) else [("+", node)]


def _without(terms: Terms, wanted: Terms) -> Terms | None:
    rest, forms = list(terms), [(sign, _form(term)) for sign, term in terms]
    for term in wanted:
        if term not in forms:
            return None
        del rest[n := forms.index(term)], forms[n]
    return rest


def _form(node: Node, depth: int = 0) -> Node:
    """The same for formulas that differ only in spacing, or in the letters that their sums bind."""
    if isinstance(node, tree.BigOperator):
        renamed = {x: Symbol(f"#{depth + n}") for n, x in enumerate(bound_by(node))}
        depth += len(renamed)
        node = map_children(node, lambda child: put_indices(child, renamed))
    if isinstance(node, tree.Product):
        node = replace(node, operators=tuple("space" if o in JUXTAPOSED else o for o in node.operators))
    return map_children(bare(node), lambda child: _form(child, depth))
