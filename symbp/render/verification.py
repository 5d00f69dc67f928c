"""A verification as text for a terminal, as JSON, and as Markdown for Jupyter."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from symbp.network import Apply, Assumption, Claim, Network
from symbp.network.functions import known_functions
from symbp.printing.plain import plain
from symbp.printing.tex import claim_tex, tex
from symbp.render.report_story import MATH, counted, listed, outcome_of
from symbp.render.report_window import visible
from symbp.results import Witness

if TYPE_CHECKING:
    from symbp.counterexamples import Counterexample
    from symbp.verification import ClaimResult, Verification

VALUES_SHOWN, VALUES_IN_A_LINE = 24, 7  # JSON has them all


def as_text(found: Verification) -> str:
    net = found.network
    lines = [f"{net.name}: {net.description}" if net.description else net.name]
    for title, formulas in _definitions(net).items():
        lines += ["", title, *(f"  {plain(formula)}" for formula in formulas)]
    if found.results:
        lines += ["", _words(_heading(found), plain)]
    margin = max((len(result.verdict) for result in found), default=0)
    for result in found:
        lines.append(f"  {result.verdict:<{margin}}  {plain(claim_tex(result.claim, net))}")
        lines += [" " * (margin + 6) + _words(note, plain) for note in _notes(result, net)]
    lines += ["", *(_words(sentence, plain) for sentence in _closing(found))]
    return "\n".join(map(visible, lines))


def as_markdown(found: Verification) -> str:
    def prose(message: str) -> str:
        return _words(message, lambda latex: f"${latex}$", _inert)

    net = found.network
    lines = [f"**{_inert(net.name)}**", "", prose(_heading(found)), ""]
    for result in found:
        lines.append(rf"- **{result.verdict}** $\displaystyle {claim_tex(result.claim, net)}$")
        lines += [f"  - {prose(note)}" for note in _notes(result, net)]
    return "\n".join([*lines, "", *map(prose, _closing(found))])


def as_json(found: Verification) -> dict[str, Any]:
    return {
        "network": found.network.name,
        "status": int(found.status),
        "derived": found.derived,
        "sizes": None if found.sizes is None else dict(found.sizes),
        "claims": [_claim_json(result, found.network) for result in found],
    }


def _claim_json(result: ClaimResult, net: Network) -> dict[str, Any]:
    return {
        "claim": plain(claim_tex(result.claim, net)),
        "left": tex(result.claim.left, net),
        "right": tex(result.claim.right, net),
        "conditions": [str(condition)[1:-1] for condition in result.claim.conditions],
        "verdict": result.verdict,
        "assumptions": [str(assumption) for assumption in result.proof.assumptions] if result.proof else [],
        "reason": result.reason or None,
        "suggestion": None if result.suggestion is None else tex(result.suggestion, net),
        "counterexample": result.counterexample and result.counterexample.as_json(),
        "written_out": result.written_out and asdict(result.written_out),
    }


def _definitions(net: Network) -> dict[str, list[str]]:
    """The equations that the claims are about, as LaTeX, under their titles."""
    forward: list[str] = []
    backward: list[str] = []
    for f in net.functions.values():
        if f.body is not None and f.name not in known_functions():
            forward.append(claim_tex(Claim(Apply(f.name, (), *f.parameters), f.body), net))
    for q in (net.quantities[name] for name in net.graph.as_stated(net.quantities)):
        if q.body is None:
            continue
        later = net.graph.backward & {q.name, *net.graph.ancestors(q.name)}
        (backward if later else forward).append(claim_tex(Claim(q.entry, q.body), net))
    sections = {"The forward pass:": forward, "Names for the backward pass:": backward}
    return {title: formulas for title, formulas in sections.items() if formulas}


def _heading(found: Verification) -> str:
    net = found.network
    sizes = [*net.size_names, *(q.name for q in net.with_role("size"))]
    scope = f"all sizes {', '.join(sizes)} and all values" if sizes else "all values"
    return (
        f"The backward pass, derived and then proved for {scope}:"
        if found.derived
        else f"Claims, for {scope}:"
    )


def _notes(result: ClaimResult, net: Network) -> Iterator[str]:
    """What there is to add to a verdict. Math stands between dollars."""
    if result.proof and result.proof.assumptions:
        yield f"given that {listed(_assumed(a, net) for a in result.proof.assumptions)}"
    if result.reason:
        yield result.reason
    if result.suggestion is not None:
        yield f"should be: ${claim_tex(replace(result.claim, right=result.suggestion), net)}$"
    if result.counterexample:
        yield from _counterexample(result.counterexample, net)
    if (tally := result.written_out) and not (result.proof and tally.complete and tally.total):
        shown = f"{tally.equal} of {counted(tally.total, 'equation')} shown exactly equal"
        yield f"written out: {shown if tally.total else 'it has no equation at these sizes'}"


def _assumed(assumption: Assumption, net: Network) -> str:
    entry = tex(net.quantities[assumption.name].entry, net)
    return f"${entry}$" + str(assumption).removeprefix(assumption.name)


def _counterexample(point: Counterexample, net: Network) -> Iterator[str]:
    sizes = {name: point.sizes[name] for name in [*net.size_names, *point.sizes] if name in point.sizes}
    values = {tex(entry, net): str(value) for entry, value in point.values.items()}
    shown = [*sizes.items(), *point.indices.items(), *list(values.items())[:VALUES_SHOWN]]
    equations = [f"${name} = {value}$" for name, value in shown] + ["..."] * (len(values) > VALUES_SHOWN)
    yield f"counterexample: {outcome_of(Witness(point.left, point.right))}" + (" at" if equations else "")
    for start in range(0, len(equations), VALUES_IN_A_LINE):
        yield "  " + ", ".join(equations[start : start + VALUES_IN_A_LINE])
    yield from (f"  with {stand_in}" for stand_in in point.functions.values())


def _closing(found: Verification) -> Iterator[str]:
    if not found.results:
        yield "Nothing to verify: the network has no claims, and no definitions to derive them from."
        return
    if found.sizes is not None:
        tallies = [result.written_out for result in found if result.written_out]
        equal, total = sum(t.equal for t in tallies), sum(t.total for t in tallies)
        yield f"A second route wrote the network out{_at(found.sizes)} and let plain SymPy differentiate it"
        yield f"by every single entry: {equal} of {counted(total, 'equation')} are exactly equal."
        yield ""
    counts = [f"{found.counts[v]} {v}" for v in ("proved", "refuted", "undecided") if found.counts[v]]
    doubts = sum(result.unconfirmed for result in found)
    doubt = f"; the second route could not confirm {doubts}" if doubts else ""
    yield f"{counted(len(found), 'claim')}: {', '.join(counts)}{doubt}"


def _at(sizes: Mapping[str, int]) -> str:
    return " at " + ", ".join(f"{name}={value}" for name, value in sizes.items()) if sizes else ""


def _words(message: str, math: Callable[[str], str], text: Callable[[str], str] = str) -> str:
    parts: Iterable[tuple[int, str]] = enumerate(MATH.split(message))
    return "".join(math(part) if n % 2 else text(part) for n, part in parts)


def _inert(words: str) -> str:
    """Words that Markdown shows as they are."""
    return re.sub(r"[\\`*_\[\]<>$&#!~|]", lambda match: f"&#{ord(match[0])};", visible(words))
