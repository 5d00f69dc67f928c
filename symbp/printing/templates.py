"""How names are written: TeX templates from plain names, and plain letters for bound indices."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, count

from sympy import Basic, Expr

from symbp.network import Binder, Entry, Index, Network, Quantity, Range
from symbp.network.expressions import entries, free_indices, nodes, rebuild, substitute

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega varphi epsilon ell"
)
_GREEK = dict(zip("αβγδεζηθικλμνξπρστυϕχψωΓΔΘΛΞΠΣΥΦΨΩφϵℓ", _GREEK_NAMES.split(), strict=True))
_SYMBOLS = {
    **{name: name for name in [*_GREEK.values(), "varepsilon", "vartheta"]},
    **_GREEK,
    "eps": "epsilon",
    "lam": "lambda",
    "lamda": "lambda",
}
_ACCENTS = {"hat": "hat", "bar": "bar", "tilde": "tilde", "\u0302": "hat", "\u0304": "bar", "\u0303": "tilde"}
_ESCAPES = {
    **{c: "\\" + c for c in "$%&_{}"},
    "#": r"\#{}",  # the braces keep it from being a template's #1
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_LETTERS = "ijkmnpqrstuvabcgh"


def escape(text: str) -> str:
    """Any text as LaTeX prints it, on one line."""
    return "".join(_ESCAPES.get(c, c if c.isprintable() else " ") for c in text)


def _letter(name: str) -> str | None:
    """A name that is one symbol, perhaps under an accent: `x`, `alpha`, `ŷ`, `y_hat`."""
    if name in _SYMBOLS:
        return "\\" + _SYMBOLS[name]
    if re.fullmatch("[A-Za-z]", name):
        return name
    for suffix, accent in _ACCENTS.items():
        if name.endswith(suffix) and (base := _letter(name.removesuffix(suffix).removesuffix("_"))):
            return rf"\{accent}{{{base}}}"
    return None


def _word(name: str) -> str:
    return rf"\mathrm{{{name}}}" if re.fullmatch("[A-Za-z0-9]+", name) else rf"\text{{{escape(name)}}}"


def _stem_and_suffix(name: str) -> tuple[str, str]:
    """`W1` is W with the suffix 1, `c_old` is c with old, and `Wq` is W with q."""
    if letter := _letter(name):
        return letter, ""
    if len(name) > 1 and name[0] == "Δ":
        stem, suffix = _stem_and_suffix(name[1:])
        return rf"\Delta {stem}", suffix
    if len(name) > 1 and name[0] == "d" and _letter(re.sub(r"\d+$|_\w+$", "", name[1:])):
        stem, suffix = _stem_and_suffix(name[1:])
        return f"d{stem}", suffix
    for pattern in (r"(.+)_([A-Za-z0-9]+)", r"(\D+)(\d+)", r"([A-Z])([a-z]{1,2})"):
        if parts := re.fullmatch(pattern, name, re.ASCII):
            stem, suffix = _stem_and_suffix(parts[1])
            if not suffix and not stem.startswith(r"\text"):
                return stem, parts[2]
    return _word(unicodedata.normalize("NFC", name)), ""


@lru_cache(maxsize=4096)
def default_template(name: str, axes: int = 0, labels: int = 0) -> str:
    """The template of a name with that many indices, of which the first `labels` go upstairs."""
    stem, suffix = _stem_and_suffix(unicodedata.normalize("NFD", name))
    marks = [f"#{n + 1}" for n in range(axes)]
    upper, lower = f"({','.join(marks[:labels])})" if marks[:labels] else "", "".join(marks[labels:])
    if suffix and not axes:
        lower = suffix if suffix.isdigit() else _letter(suffix) or _word(suffix)
    elif suffix and not upper:
        upper = f"({suffix})" if suffix.isdigit() else _word(suffix)
    elif suffix:
        lower = ",".join(filter(None, [suffix if suffix.isdigit() else _word(suffix), lower]))
    return stem + (f"^{{{upper}}}" if upper else "") + (f"_{{{lower}}}" if lower else "")


def template(quantity: Quantity) -> str:
    """How a quantity is written, with `#1`, `#2` for its indices."""
    return quantity.tex or default_template(quantity.name, len(quantity.ranges), quantity.labels)


def told_apart(network: Network) -> Network:
    """A copy in which names with one default template, such as `W1` and `W_1`, look different."""
    result, seen = network.copy(), {quantity.tex for quantity in network.quantities.values()}
    for quantity in network.quantities.values():
        if quantity.tex is None:
            if template(quantity) in seen:
                scripts = default_template("x", len(quantity.ranges), quantity.labels)[1:]
                result.put(replace(quantity, tex=rf"\text{{{escape(quantity.name)}}}{scripts}"))
            seen.add(template(quantity))
    return result


def fill(pattern: str, indices: Sequence[str]) -> str:
    """A template at some indices. Neighbours get commas unless each is one symbol."""

    def run(match: re.Match[str]) -> str:
        parts = [indices[int(n) - 1] for n in re.findall(r"\d", match[2]) if int(n) <= len(indices)]
        simple = all(re.fullmatch(r"\w|\\[A-Za-z]+", part) for part in parts)
        text = ("," if not simple else " " if any("\\" in part for part in parts) else "").join(parts)
        return f"{match[1]}{{{text}}}" if match[1] else text

    return re.sub(r"([_^]?)((?:#\d)+)", run, pattern)


def symbols_in_use(network: Network) -> set[str]:
    """The letters and commands that the network's quantities, sizes and functions are written with."""
    written = [template(q) for q in network.quantities.values()]
    written += [default_template(name) for name in network.size_names]
    written += [f.tex or default_template(f.name) for f in network.functions.values()]
    plain = re.sub(r"\\(?:mathrm|text|operatorname)\{[^{}]{2,}\}", " ", " ".join(written))
    return set(re.findall(r"\\[A-Za-z]+|[A-Za-z]", plain))


def is_plain(index: Index) -> bool:
    """Whether an index has a name that someone chose, and not one made up to keep it apart."""
    return re.fullmatch(r"[^\W_]\w*", index.name) is not None


def spare_letter(network: Network | None, r: Range, body: Basic, taken: Collection[str]) -> Index:
    """An index for the range `r` in `body`, by a letter that means nothing else there."""
    return next(Index(name, r.lo, r.hi) for name in _letters_for(network, r, body) if name not in taken)


def _letters_for(network: Network | None, r: Range, body: Basic) -> Iterator[str]:
    """Best first: the index's own letter, those of its axis, and then unused ones."""
    if is_plain(stem := r.index.renamed(r.index.name.rstrip("'"))):
        yield stem.name
    quantities = network.quantities if network else {}
    for entry in entries(body):
        axes = quantities[entry.name].ranges if entry.name in quantities else ()
        for index, axis in zip(entry.indices, axes, strict=False):
            if isinstance(index, Index) and index.name == r.index.name and is_plain(axis.index):
                yield axis.index.name
    known = [axis for q in quantities.values() for axis in q.ranges]
    known += [n.range for q in quantities.values() for n in nodes(q.body or q.entry) if isinstance(n, Binder)]
    used = symbols_in_use(network) if network else {e.name for e in entries(body)}
    used |= {s.name for s in body.free_symbols | r.hi.free_symbols}
    yield from (a.index.name for a in known if (a.lo, a.hi) == (r.lo, r.hi) and is_plain(a.index))
    yield from (c for c in _LETTERS if c not in used and all(c != a.index.name for a in known))
    yield from (c for c in _LETTERS if c not in used)
    yield from (f"k{n}" for n in count(1))


def with_plain_axes(network: Network) -> Network:
    """A copy in which an axis that matrix notation had to call i′ has a letter of its own."""
    result = network.copy()
    for quantity in network.with_role("defined"):
        taken, letters = {r.index.name for r in quantity.ranges}, {}
        for r in (r for r in quantity.ranges if not is_plain(r.index)):
            letters[r.index] = spare_letter(network, r, quantity.body, taken)
            taken.add(letters[r.index].name)
        if letters:
            ranges = (
                Range(*(substitute(part, letters) for part in (r.index, r.lo, r.hi))) for r in quantity.ranges
            )
            result.put(replace(quantity, ranges=tuple(ranges), body=substitute(quantity.body, letters)))
    return result


def plain_indices(network: Network | None, expr: Expr, taken: Collection[str] = ()) -> Expr:
    """`expr` with a plain letter for each bound index, which differs from `taken` and from all outer ones."""
    if not expr.has(Binder):
        return expr
    return _rename(network, expr, {*taken, *(index.name for index in free_indices(expr))})


def _rename(network: Network | None, expr: Basic, taken: set[str]) -> Expr:
    if isinstance(expr, Binder):
        r, body = expr.range, expr.body
        if r.index.name in taken or not is_plain(r.index):
            index = spare_letter(network, r, body, taken)
            r, body = Range(index, r.lo, r.hi), substitute(body, {r.index: index})
        return expr.func(_rename(network, body, taken | {r.index.name}), r.index, r.lo, r.hi)
    if isinstance(expr, Entry) or not expr.has(Binder):
        return expr
    return rebuild(expr, [_rename(network, arg, taken) for arg in expr.args])


def stem_and_scripts(pattern: str) -> tuple[str, str]:
    """A template's symbol, and the sub- and superscripts after it."""
    depth = 0
    for n, character in enumerate(pattern):
        depth += (character == "{") - (character == "}")
        if character in "^_" and not depth:
            return pattern[:n], pattern[n:]
    return pattern, ""


def term_template(
    network: Network, of: Quantity, variable: Entry, ranges: Sequence[Range], delta: bool
) -> str:
    """How to write the error term of `variable`: δ with the variable's scripts, or a d before it."""
    marks = {r.index.name: f"#{n}" for n, r in enumerate(ranges, 1)}
    indices = [marks.get(str(index)) or default_template(str(index)) for index in variable.indices]
    pattern = re.sub(r"#(\d)", lambda match: indices[int(match[1]) - 1], template(of))
    taken = {template(quantity) for quantity in network.quantities.values()}
    options = [r"\delta" + stem_and_scripts(pattern)[1]] * delta + ["d" + pattern, r"\delta " + pattern]
    numbered = (default_template(f"g{n}", len(ranges)) for n in count(1))
    return next(option for option in chain(options, numbered) if option not in taken)
