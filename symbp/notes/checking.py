"""`check`: from a file of notes to a report."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from symbp import networks
from symbp.errors import InputError
from symbp.network import Network
from symbp.notes import borrowing
from symbp.notes.assembly import Assembler
from symbp.notes.judgement.review import Review
from symbp.notes.names.equations import GIVEN, Equation, Notes, Text, gather
from symbp.notes.names.naming import settle_names
from symbp.notes.names.terms import free_letters, has_derivative, letters, refs
from symbp.notes.prose import Fact, read_facts
from symbp.notes.reporting import Reporter
from symbp.notes.scoping.definitions import candidate
from symbp.notes.scoping.scopes import Scope
from symbp.notes.scoping.totals import over_samples
from symbp.notes.splitting import Splitter, Stretch
from symbp.notes.syntax import SUFFIXES, Document, join_words, read_file, read_given, read_text, tree
from symbp.results import FileReport

Source = str | os.PathLike[str]


def check(
    notes: Source, network: Source | Network | None = None, given: str | Iterable[str] = ()
) -> FileReport:
    """Judge every `=` in a file of notes, or in a text.

    `network` fills in the definitions that the notes lack: a built-in's name, another file, a `Network`, or
    "none". By default a built-in does, if the notes are plainly written in its notation. `given` are
    definitions in LaTeX, or plain statements such as "f is the sigmoid"; they win over the notes.
    """
    document = open_notes(notes)
    reporter = Reporter(document)
    for scope, stretch, whole in read_models(document, network, given):
        reporter.add(review := Review(scope, whole), stretch)
        if total := over_samples(review.scope):
            reporter.add(Review(total, whole), Stretch(total.equations, stretch.span))
    return reporter.report()


def open_notes(notes: Source) -> Document:
    """A string is the notes themselves if it has math or several lines, unless a file has that name."""
    if isinstance(notes, str) and notes != "-":
        named = "\n" not in notes and (Path(notes).suffix.lower() in SUFFIXES or not set(notes) & set("$=\\"))
        if not notes or not (named or ("\n" not in notes and os.path.isfile(notes))):
            return read_text(notes)
    return read_file(notes)


def read_models(
    document: Document, network: Source | Network | None, given: str | Iterable[str]
) -> list[tuple[Scope, Stretch, Notes]]:
    given = [given] if isinstance(given, str) else list(given)
    givens = [read_given(text) for text in given]
    for text, read in zip(given, givens, strict=True):
        _check_given(text, read)
    texts = [Text(join_words(document, *givens))]
    texts += [Text(join_words(g, document), GIVEN) for g in givens]
    texts += [Text(join_words(g.document, document), GIVEN, g.position) for g in document.givens]
    if network not in (None, "none"):
        texts.append(borrowing.as_text(networks.load(network)))
    assembler, stretches = _split(texts)
    borrowers = {s.span[0] for s in stretches if network not in (None, "none")}
    if network is None:
        changes = [fact for fact in assembler.notes.facts if fact.kind == "departure" and not fact.value]
        open_ = [s for s in stretches if _has_gaps(s.equations) and not _departs(s.equations, changes)]
        found = [(s, borrowing.best_match(s.equations)) for s in open_]
        if match := next((m for _, m in found if m is not None), None):
            assembler, stretches = _split([*texts, borrowing.as_text(match.network)])
            borrowers = {s.span[0] for s in stretches if match.share(s.equations)}
    found_models = []
    for stretch in stretches:
        scope = assembler.scope(stretch.equations, stretch.span[0] in borrowers, stretch.span)
        assembler.adopted |= set(scope.definitions.values())
        found_models.append((scope, stretch, assembler.notes))
    return found_models


def _check_given(text: str, document: Document) -> None:
    statements = [statement for formula in document.formulas for statement in formula.statements]
    for unread in (
        p for s in statements for side in s.sides for p in tree.walk(side) if isinstance(p, tree.Unread)
    ):
        raise InputError(f"--given {text!r} is not read: {unread.reason}")
    if not any(s.signs or isinstance(s.sides[0], tree.Range) for s in statements) and not read_facts(
        document
    ):
        raise InputError(
            f"--given {text!r} is not understood: give an equation, or words such as 'f is the sigmoid'"
        )


def _split(texts: Sequence[Text]) -> tuple[Assembler, list[Stretch]]:
    notes = gather(texts)
    settle_names(notes)
    assembler = Assembler(notes)
    return assembler, Splitter(assembler).stretches()


def _departs(equations: Sequence[Equation], changes: Sequence[Fact]) -> bool:
    """Whether a section changes the network in words alone, which makes its definitions wrong."""
    forward = [d for e in equations if (d := candidate(e)) and not d.backward and d.name[0] != "Δ"]
    # Zhou's own equations, with an f that they do not define, show no change.
    plain = {d.equation.section for d in forward if "f" in d.reads} - {
        d.equation.section for d in forward if d.name == "f"
    }
    shown = {d.equation.section for d in forward} - plain
    return any(
        e.section == fact.section not in shown and e.position >= fact.position and has_derivative(e.left)
        for fact in changes
        for e in equations
    )


def _has_gaps(equations: Sequence[Equation]) -> bool:
    """Whether the notes use a quantity with indices, or a function, that none of their definitions names."""
    definitions = [d for e in equations if (d := candidate(e))]
    forward = [d for d in definitions if not d.backward and d.name[0] != "Δ"]
    known = {name for d in forward for name in (d.name, *d.reads)} | {d.name for d in definitions}
    used = [ref for e in equations for side in (e.left, e.right) for ref in refs(side)]
    read = {name for d in forward for name in d.reads}
    dangling = [d for d in forward if d.name not in read and not d.parameters]
    loose = any(
        set(free_letters(d.body)) - set(letters(*d.head.scripts)) for d in forward if not d.parameters
    )
    return (
        loose
        or len(dangling) > 1
        or any(ref.indices and ref.name not in known for ref in used)
        or "f" in read - {d.name for d in forward}
    )
