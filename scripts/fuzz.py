"""Fuzz the reader of notes with atheris: only symbp's own errors may come out.

    python scripts/fuzz.py formula -max_total_time=60     # the formula parser
    python scripts/fuzz.py document -max_total_time=60    # the Markdown, LaTeX and notebook scanners

Further arguments go to libFuzzer. Besides crashes, it checks that every position lies in its source and
that no letter of a formula that was read is missing from its tree.
"""

import re
import sys
from collections import Counter
from collections.abc import Callable

import atheris  # type: ignore[import-not-found,import-untyped,unused-ignore]

with atheris.instrument_imports(include=["symbp"]):
    from symbp.errors import SymbpError
    from symbp.notes.prose import read_conditions, read_facts
    from symbp.notes.syntax import Document, join_words, parse, read_text, tree, unparse

# Each byte picks a piece, so that most inputs get past the lexer. Q stands for nothing but itself.
FORMULA = re.findall(
    r"\S+",
    r"""a b d e i j x f T I 1 2 0 . , ; : + - * / = < | ' _ ^ { } ( ) [ ] & \\ \{ \} \| \, \quad Q Q Q
    =Q Q_i (Q) {Q} \frac \frac{Q}{Q} \partial \nabla \sum \prod \Sigma \sqrt \hat \mathbf \mathrm
    \rm \log \max tanh \left \right \left( \right) \left. \right. \big \cdot \odot \dots \neq \in
    \to \le \top \prime \tag{1} \over \not \langle \rangle \delta \Rightarrow \forall \substack
    \overset \underbrace \color{red} \text{ \text{if} \text{(2)} \begin{aligned} \end{aligned} \begin{cases}
    \end{cases} \begin{bmatrix} \end{bmatrix} \begin{array}{c} \end{array} \def\m \newcommand{\n}[2]
    \m \n #1 \let \pdv _{i=1}^n ∂ ŷ ² ， 当 时 ％""",
)
DOCUMENT = re.findall(
    r"\S+",
    r"""$ $ $$ $$ \( \) \[ \] \\( ` ``` ```math ~~~ {math} # ** > <!-- --> % symbp:given symbp:skip
    <code> </code> &lt; --- === | \section \item \input \begin{align} \end{align} \begin{verbatim}
    \verb \newenvironment \end{document} \iffalse is are the sigmoid when if not and otherwise of
    function one-hot 是 的函数 。 $f$ $i=j$ $x=y$ $i\neq$ 5""",
)
BLANKS = [" ", " ", " ", "\n", "\n\n"]
NOTEBOOK = '{"cells": [{"cell_type": "markdown", "source": "%s"}]}'


def compose(data: bytes, pieces: list[str]) -> str:
    text = "".join(pieces[byte % len(pieces)] + "\0" for byte in data)
    return re.sub(r"(\\[a-zA-Z]+)\0(?=[a-zA-Z])", r"\1 ", text).replace("\0", "")


def fuzz_formula(data: bytes) -> None:
    text = compose(data, FORMULA + BLANKS)
    statements = parse(text)
    nodes = [node for statement in statements for node in tree.walk(statement)]
    for statement in statements:
        unparse(statement)
    # Words, macros, notes over a sign and tags may rightly take a letter out of the tree.
    if re.search(r"\\(?:text|def|newcommand|let|overset|underbrace|color|begin\{array)|%|％|[当时]", text):
        return
    if not any(isinstance(node, tree.Unread) for node in nodes):
        kept = Counter("".join(unparse(statement) + statement.words for statement in statements))
        assert kept["Q"] >= text.count("Q") or not statements or not all(s.signs for s in statements), text


def fuzz_document(data: bytes) -> None:
    raw = data[:1] >= b"\xe0"
    text = (
        data[1:].decode(errors="replace") if raw else compose(data[1:], DOCUMENT * 2 + FORMULA + BLANKS * 4)
    )
    for path, content in (("a.md", text), ("a.tex", text), ("a.ipynb", NOTEBOOK % text)):
        try:
            check_positions(document := read_text(content, path))
        except SymbpError:
            continue
        read_facts(document)
        read_conditions(document)
        join_words(document)


def check_positions(document: Document) -> None:
    for formula in document.formulas:
        assert document.sentences[formula.sentence]
        for node in (node for statement in formula.statements for node in tree.walk(statement)):
            assert 0 <= node.span.start <= node.span.end <= len(node.span.source.text), node


def main() -> None:
    targets: dict[str, Callable[[bytes], None]] = {"formula": fuzz_formula, "document": fuzz_document}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    # Left to itself, libFuzzer tries only a dozen pieces at a time in a run of minutes.
    options = ["-max_len=96", "-len_control=0", "-timeout=10"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[2:]], targets[sys.argv[1]])
    atheris.Fuzz()


if __name__ == "__main__":
    main()
