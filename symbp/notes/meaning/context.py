"""What the prose and the declarations of a model say, in the form that lowering needs."""

from collections.abc import Collection, Mapping, Sequence

from sympy import Integer

from symbp.notes.meaning.axes import LABEL, Axes, Known, put
from symbp.notes.meaning.lowering import Lowering, Vocabulary
from symbp.notes.meaning.readings import DENOMINATOR, NUMERATOR, USUAL, Layout, Reading
from symbp.notes.meaning.signatures import Survey, Table
from symbp.notes.names.equations import Declaration
from symbp.notes.names.symbols import COUNT_LETTERS
from symbp.notes.names.terms import (
    NotUnderstood,
    Ref,
    arities,
    bound_by,
    free_letters,
    is_number,
    letters,
    limit_letters,
    refs,
)
from symbp.notes.scoping.definitions import Definition
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax import tree
from symbp.notes.syntax.tree import Node, walk


def layout_of(scope: Scope) -> Layout:
    return {"numerator": NUMERATOR, "denominator": DENOMINATOR}.get(scope.stated("layout") or "", USUAL)


def new_table(
    scope: Scope, definitions: Mapping[str, Definition], claims: Sequence[Node], axes: Axes
) -> Table:
    forward = [d for d in definitions.values() if not d.backward and d.equation.chain >= 0]
    forward += [piece for pieces in scope.pieces.values() for piece in pieces]
    defining = [side for d in forward for side in (d.head, d.body) if not d.parameters or _reads_more(d)]
    later = [side for d in definitions.values() if d.backward for side in (d.head, d.body)]
    written = {ref.name for side in defining or claims for ref in refs(side) if not ref.indices}
    declared = {
        d.subject.name for d in scope.declarations if d.sizes and isinstance(d.subject, Ref)
    } & written
    declared |= {ref.name for ref in scope.said("property", "vector", "matrix")} & written
    survey = Survey(defining, [*later, *claims], declared)
    axes.names |= {x for d in scope.declarations for x in letters(*d.sizes)}
    axes.names |= {x for side in (*defining, *later, *claims) for x in limit_letters(side)}
    axes.origin = 0 if scope.stated("origin") == "0" else 1
    vectors = scope.stated("vectors")
    said = {
        ref.name: kind
        for kind in ("vector", "matrix", "scalar", "row", "column")
        for ref in scope.said("property", kind)
    }
    said |= {ref.name: "scalar" for ref in scope.said("role", "rate") if ref.name not in said}
    return Table(
        survey,
        axes,
        rows=vectors == "row" or (vectors is None and survey.rows),
        strict=bool(vectors),
        said=said,
    )


def _reads_more(definition: Definition) -> bool:
    """Whether a definition with arguments names quantities, rather than only its own dummy arguments."""
    return any(ref not in definition.parameters and ref.name != "e" for ref in refs(definition.body))


def vocabulary(scope: Scope, definitions: Mapping[str, Definition], functions: Collection[str]) -> Vocabulary:
    words = Vocabulary(
        loss=scope.loss, softmax=scope.stated("softmax"), einstein=scope.stated("summation") is not None
    )
    words.defined = {name for name in definitions if name not in functions}
    words.computed = set(words.defined)
    words.batch = _batch(scope)
    words.mixing = {ref.name for ref in scope.said("function", "mixing")}
    words.defined |= {d.subject.name for d in scope.declarations if isinstance(d.subject, Ref) and d.sizes}
    words.defined |= {scope.loss.name} if scope.loss else set()
    words.special = {
        ref.name: kind for kind in ("kronecker", "identity", "ones") for ref in scope.said("special", kind)
    }
    words.laid_out = scope.stated("layout") is not None
    words.sign_as_step = scope.stated("sign") is not None
    words.base = scope.stated("logarithm")
    words.entrywise = {f.value for f in scope.facts if f.kind == "operator" and not f.negated}
    parts = [part for d in definitions.values() for part in walk(d.body)]
    running = {x for part in parts if isinstance(part, tree.BigOperator) for x in bound_by(part)}
    limits = [end for part in parts if isinstance(part, tree.BigOperator) for end in _ends(part)]
    limits += [size for d in scope.declarations for size in d.sizes]
    limits += [r.last for r in scope.ranges if r.last is not None]
    own = {x for d in definitions.values() for x in letters(*d.head.scripts)} | running
    declared = {
        x for d in scope.declarations for size in d.sizes if not isinstance(size, Ref) for x in letters(size)
    }
    plain = [limit for limit in limits if not isinstance(limit, Ref)]
    words.sizes = {x for x in letters(*plain) if x not in own or x in declared or x[0].isupper()}
    words.sizes |= {size for part in parts if (size := mean_of(part))}
    sides = [side for equation in scope.equations for side in (equation.left, equation.right)]
    words.sizes |= {x for side in sides for x in limit_letters(side)} & COUNT_LETTERS - own
    kinds = [
        {p.kind for s in (e.left, e.right) for p in walk(s) if isinstance(p, tree.Derivative)}
        for e in scope.equations
    ]
    tops = [(p.of, p.kind) for side in sides for p in walk(side) if isinstance(p, tree.Derivative)]
    if any({"d", "partial"} <= found for found in kinds) or any(
        (of, "partial") in tops for of, kind in tops if kind == "d"
    ):
        words.reads = {name: set(definition.reads) for name, definition in definitions.items()}
    return words


def _batch(scope: Scope) -> Ref | None:
    """The count by which the loss is averaged; if that is not defined, the one that the steps divide by."""
    loss = scope.definitions.get(scope.loss.name) if scope.loss else None
    for side in [loss.body] if loss else [equation.right for equation in scope.equations]:
        for share in (part for part in walk(side) if isinstance(part, tree.Fraction)):
            for ref in refs(share.denominator):
                if ref.name in ("m", "n", "N", "M", "B") and not ref.scripts:
                    return ref
    return None


def _ends(operator: tree.BigOperator) -> list[Node]:
    ends = [operator.above] if operator.above else []
    for limit in operator.below:
        if isinstance(limit, tree.Relation) and limit.kinds in (("in",), ("<=", "<=")):
            ends.append(limit.sides[-1])
    return ends


def mean_of(node: Node) -> str | None:
    """The `n` of `(1/n) Σ_i`, which counts the terms where the sum has no limit."""
    if not isinstance(node, tree.Product) or not isinstance(node.factors[-1], tree.BigOperator):
        return None
    share = node.factors[-2]
    if node.factors[-1].above is not None or not isinstance(share, tree.Fraction):
        return None
    counts = [ref.name for ref in refs(share.denominator) if ref.name in COUNT_LETTERS and not ref.scripts]
    return counts[0] if len(counts) == 1 else None


def declare(
    table: Table, words: Vocabulary, declarations: Sequence[Declaration], sides: Sequence[Node]
) -> None:
    """Give each declared quantity its axes, where the model's formulas write it in a way that fits."""
    entries = {item for side in sides for item in arities(side).items()}
    for declaration in declarations:
        ref = declaration.subject
        if not isinstance(ref, Ref) or table.known(ref.name) or len(declaration.sizes) > 2:
            continue
        uses = table.survey.defining.get(ref.name) or table.survey.claimed.get(ref.name)
        if not uses:
            continue
        fixed = [i for i in ref.indices if not isinstance(i, tree.Dots)]
        sizes = [size for size in declaration.sizes if not is_number(size, "1")]
        most = max(len(use.indices) for use in uses)
        # x_i ∈ R^d may number the samples, where the formulas use x_i for the entries of one.
        whole = (ref.name, len(fixed)) in table.survey.arrays
        if (
            fixed
            and sizes
            and not (whole or any(use.style.bold for use in uses))
            and (ref.name, most) in entries
        ):
            continue
        if most > len(fixed) + len(sizes) or (fixed and not most):
            continue
        try:
            _declare(table, words, ref, declaration, sizes)
        except NotUnderstood:
            table.signatures.pop(ref.name, None)


def _declare(table: Table, words: Vocabulary, ref: Ref, declaration: Declaration, sizes: list[Node]) -> None:
    low = Lowering(table, words, Reading(), [ref], defining=False)
    low.written |= {x for size in sizes if isinstance(size, Ref) for x in free_letters(size) if x.islower()}
    fixed = [i for i in ref.indices if not isinstance(i, tree.Dots)]
    signature = table.new(ref, table.label_of(ref), len(fixed) + len(sizes))
    if len(declaration.sizes) == 2 and len(sizes) == 1:
        signature.row, signature.loose = is_number(declaration.sizes[0], "1"), False
    table.signatures[ref.name] = signature
    first = low.index(ref.scripts[0]) if ref.scripts and not isinstance(ref.scripts[0], tree.Dots) else None
    positions = [n for n, i in enumerate(ref.indices) if isinstance(i, tree.Dots)]
    positions += range(len(ref.indices), signature.rank)
    origin = Integer(table.axes.origin)
    for position, size in zip(positions, sizes, strict=False):
        axis = signature.axes[signature.leading + position]
        axis = axis if first is None else put(axis, {LABEL: first})
        length = low.index(size, True)
        if length.is_Integer and not table.survey.counts_to(int(length)):
            length = low.size(
                f"n_{length}"
            )  # what holds for every size holds for 784, and is quicker to refute
            table.axes.counted.add(length.name)
        table.axes.unify(axis, Known(origin, length + origin - 1), defining=True)
