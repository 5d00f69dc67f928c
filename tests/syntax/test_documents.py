"""Files, scanners, macros, positions and limits."""

import json

import pytest

from symbp.errors import InputError, LimitError
from symbp.notes.syntax import (
    PLACEHOLDER,
    find_notes,
    limits,
    read_file,
    read_given,
    read_text,
    tree,
    unparse,
)

NOTES = "# 隐层的梯度\n\n激活函数是 sigmoid，所以有\n\n$$\n\\delta_j = a_j (1 - a_j)\n$$\n"


def found(document):
    return [unparse(statement) for formula in document.formulas for statement in formula.statements]


def unread(document):
    statements = [statement for formula in document.formulas for statement in formula.statements]
    return [
        node for statement in statements for node in tree.walk(statement) if isinstance(node, tree.Unread)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "$a = b$",
        "$ a = b $",
        "text $$a = b$$ text",
        r"\(a = b\)",
        r"\[a = b\]",
        r"\\(a = b\\)",
        "`$a = b$`",
        "$`a = b`$",
        "{math}`a = b`",
        "```math\na = b\n```",
        "```{math}\n:label: one\n\na = b\n```",
        "```{note}\n$a = b$\n```",
        "\\begin{align*}\na &= b \\\\\\\\\n\\end{align*}",
        "> $$\n> a =\n> b\n> $$",
        "- item\n\n      $$a = b$$",
        "| x | y |\n|---|---|\n| $a = b$ | c |",
        "<p>$a &#61; b$</p>",
        "---\ntitle: $x = y$\n---\n$a = b$",
        "It costs $5, or $10 with tax, and $a = b$.",
        "For 5$ or US$ 6 you get $a = b$.",
        "Set $HOME and then $a = b$, \\$ too.",
        "```python\ns = '$x = y$'\n```\n$a = b$ `echo $x = $y`",
        "<!-- $x = y$ --> $a = b$ <code>$x = y$</code>",
        "$a\u00a0=\u200b b$",
        "$$a = b % = c\n$$",
    ],
)
def test_markdown(text):
    assert found(read_text(text)) == ["a = b"]


def test_an_unclosed_formula_does_not_swallow_the_rest():
    assert found(read_text("$$a = b\n\nThen we have $c = e$.\n\n$$x = y$$")) == ["a = b", "c = e", "x = y"]


def test_row_ends_that_an_editor_halved():
    assert found(read_text("$$\\begin{aligned} a &= b \\\nc &= e \\end{aligned}$$")) == ["a = b", "c = e"]


def test_emphasis_is_no_product():
    assert found(read_text("*$a = b$* $c$, but $x = y$*$u$")) == ["a = b", "c", "x = y * u"]


def test_pasted_twins_are_both_kept():
    assert found(read_text("$a=b$$a = b$")) == ["a = b", "a = b"]


def test_latex_passes_over_comments_and_code():
    text = r"""\documentclass{article} % $x = y$
    \begin{document} 5\% of \$3 \verb|$x=y$| \begin{verbatim} $x = y$ \end{verbatim}
    \iffalse $x = y$ \fi $a = % nothing
    b$ \end{document} $x = y$"""
    assert found(read_text(text)) == ["a = b"]


@pytest.mark.parametrize(
    ("definition", "call", "expected"),
    [
        (
            r"\newcommand{\pd}[2]{\frac{\partial #1}{\partial #2}}",
            r"$\pd L{x}$",
            r"\frac{\partial L}{\partial x}",
        ),
        (r"\newcommand\s[2][i]{\sum_#1 #2}", r"$\s{x} + \s[j]{y}$", r"\sum_{i} x + \sum_{j} y"),
        (r"\def\f(#1,#2){#2/#1}", r"$\f(a,b)$", "b/a"),
        (r"\let\old\hat \renewcommand{\hat}[1]{\old{#1}_k}", r"$\hat y$", r"\hat{y}_k"),
        (r"\DeclareMathOperator{\sm}{softmax}", r"$\sm(z)$", r"\operatorname{softmax}(z)"),
        (r"\DeclarePairedDelimiter{\n}{\lVert}{\rVert}", r"$\n*{x}$", r"\left\|x\right\|"),
        (r"\newcommand{\eq}[1]{\begin{align*} #1 \end{align*}}", r"\eq{a &= b}", "a = b"),
        (r"\def\be{\begin{equation}} \def\ee{\end{equation}}", r"\be a = b \ee", "a = b"),
        (r"\newenvironment{eq}{\[}{\]}", r"\begin{eq} a = b \end{eq}", "a = b"),
    ],
)
def test_macros(definition, call, expected):
    assert found(read_text(f"{definition}\n{call}", "a.tex")) == [expected]


def test_positions_are_those_of_the_source():
    text = "\\newcommand{\\g}[1]{\\nabla_{#1} L}\n\n所以 $\\g{w_i} = 2 x$"
    (statement,) = read_text(text, "a.tex").formulas[0].statements
    sign = statement.signs[0].span
    assert (sign.path, sign.line, sign.column, sign.text) == ("a.tex", 3, 13, "=")
    assert [side.span.text for side in statement.sides] == ["\\g{w_i}", "2 x"]


def test_notebook_cells_count_from_one(tmp_path):
    cells = [
        {"cell_type": "code", "source": ["'$x = y$'"]},
        {"cell_type": "markdown", "source": ["a\n", "$a = b$"]},
    ]
    (path := tmp_path / "A.IPYNB").write_text(json.dumps({"cells": cells}))
    (formula,) = read_file(path).formulas
    assert (formula.span.cell, formula.span.line, formula.span.column) == (2, 2, 2)


def test_sentences_headings_and_directives():
    text = "# Top\n\nFirst. We get\n\n$$a = b$$\n\n"
    text += "<!-- symbp: given f = g -->\n<!-- symbp: skip -->\n$c = e$ and $x = y$."
    document = read_text(text)
    assert [(s.text, s.level) for s in document.sentences[:3]] == [
        ("Top", 1),
        ("First.", 0),
        (f"We get {PLACEHOLDER}", 0),
    ]
    assert [formula.skipped for formula in document.formulas] == [False, True, False]
    assert found(document.givens[0].document) == ["f = g"]


def test_a_skip_waits_for_an_equation():
    document = read_text("<!-- symbp: skip -->\nWrong for $w$:\n\n$$a = b$$\n$$= c$$\n\nBut $x = y$.")
    assert [formula.skipped for formula in document.formulas[1:]] == [True, True, False]


def test_directives_in_latex():
    document = read_text("$a = b$\n% symbp: given $f$ is the sigmoid\n% symbp: skip\n\\[c = e\\]", "a.tex")
    assert [formula.skipped for formula in document.formulas] == [False, True]
    assert document.givens[0].document.sentences[0].text == f"{PLACEHOLDER} is the sigmoid"


@pytest.mark.parametrize(
    ("title", "sections"),
    [
        ("A row times a matrix", [1, 2]),
        ("行向量乘以矩阵", [1, 2]),
        ("Case 1:", [0, 0]),
        ("Last layer", [0, 0]),
    ],
)
def test_an_item_with_a_title_starts_a_section(title, sections):
    item = rf"\item \textbf{{{title}}} $a = b$ "
    document = read_text(rf"\begin{{enumerate}} {item * 2} \end{{enumerate}}", "a.tex")
    assert [formula.section for formula in document.formulas] == sections
    assert not document.headings


def test_a_given_is_a_formula_or_words():
    assert found(read_given(r"b_h = f(\alpha_h)")) == [r"b_h = f(\alpha_h)"]
    assert read_given("y is one-hot").sentences[0].text == "y is one-hot"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, newline):
    (path := tmp_path / "notes.md").write_bytes(NOTES.replace("\n", newline).encode(encoding))
    assert read_file(path).formulas[0].span.source.text == NOTES


@pytest.mark.parametrize("text", ["$a = b × c$", "$a = b − c$", "$a = σ c$", "$a = b$ 其中"])
def test_a_short_utf8_file_is_not_taken_for_another_encoding(tmp_path, text):
    (path := tmp_path / "notes.md").write_bytes(text.encode())
    assert read_file(path).formulas[0].span.source.text == text


def test_gbk_that_is_mostly_formulas(tmp_path):
    text = "So the gradient is $a_i = b_i + c$.\n\n" * 20 + "当 $i = j$ 时"
    (path := tmp_path / "notes.md").write_bytes(text.encode("gbk"))
    assert read_file(path).formulas[0].span.source.text == text


@pytest.mark.parametrize("stray", [b"caf\xe9 ", b"it\x92s \x96 "])
def test_a_stray_byte_spoils_only_itself(tmp_path, stray):
    (path := tmp_path / "notes.md").write_bytes(stray + NOTES.encode())
    assert read_file(path).formulas[0].span.source.text.endswith(NOTES)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", None, "no such file"),
        ("a.md", b" \n", "empty"),
        ("a.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01", "binary"),
        ("a.md", b"Some notes that were pasted from elsewhere.\n" * 9 + b"\x02", "line 10 has the control"),
        ("a.ipynb", b"<!doctype html>", "does not hold JSON"),
        ("a.pdf", b"%PDF-1.7 text", "PDF"),
        ("a.ipynb", b'{"cells": [', "broken at line 1"),
        ("a.ipynb", b'{"cells": [3]}', "list of cells"),
    ],
)
def test_bad_file_names_its_cause_in_one_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"^[^\n]*{name}: [^\n]*{cause}[^\n]*$"):
        read_file(tmp_path / name)


def test_a_folder_means_its_notes(tmp_path):
    for name in ("b.MD", "sub/a.tex", "c.png", ".ipynb_checkpoints/d.ipynb"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    assert find_notes([tmp_path]) == [str(tmp_path / "b.MD"), str(tmp_path / "sub" / "a.tex")]


def test_input_reaches_only_tex_files_under_the_folder(tmp_path):
    (folder := tmp_path / "paper").mkdir()
    (tmp_path / "outside.tex").write_text("$x = y$")
    (folder / "link.tex").symlink_to(tmp_path / "outside.tex")
    (folder / "data.txt").write_text("$x = y$")
    (folder / "part.tex").write_text("\\def\\b{b}\n$c = e$ \\input{main}")
    names = ["part", "../outside", "link", "data.txt", str(tmp_path / "outside.tex")]
    (folder / "main.tex").write_text("".join(f"\\input{{{name}}}\n" for name in names) + "$a = \\b$")
    document = read_file(folder / "main.tex")
    first = document.formulas[0].span
    assert (found(document)[0], first.path, first.line) == ("c = e", str(folder / "part.tex"), 2)
    assert found(document)[-1] == "a = b"
    assert "x = y" not in found(document)
    assert {node.span.line for node in unread(document)} == {2, 3, 4, 5}


@pytest.mark.parametrize(
    "formula",
    [
        "(" * 500 + "x" + ")" * 500,
        "{" * 500 + "x" + "}" * 500,
        r"\log " * 500 + "x",
        "9" * 500,
        r"\loop",
        "x+" * 30_000,
    ],
    ids=["brackets", "braces", "functions", "digits", "macro", "length"],
)
def test_past_a_limit_only_that_formula_is_lost(formula):
    document = read_text(f"$\\def\\loop{{\\loop x}}$ $$y = {formula}$$ and $a = b$")
    assert "limit" in unread(document)[0].reason
    assert found(document)[-1] == "a = b"


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="limit"):
        read_text("x" * (limits.TEXT_CHARACTERS + 1))


def test_as_many_inputs_as_the_limit_says(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "INPUT_FILES", 2)
    for name in "abc":
        (tmp_path / f"{name}.tex").write_text("$a = b$")
    (main := tmp_path / "main.tex").write_text(r"\input{a} \input{b}")
    assert len(read_file(main).formulas) == 2
    main.write_text(r"\input{a} \input{b} \input{c}")
    with pytest.raises(LimitError, match="`c` on line 1"):
        read_file(main)


@pytest.mark.parametrize("first", ["", "\n", "# a comment\n"])
def test_front_matter_is_passed_over(first):
    assert found(read_text(f"---\n{first}title: $x = y$\n---\n$a = b$")) == ["a = b"]


def test_notes_between_two_rules_are_no_front_matter():
    assert found(read_text("---\n## Gradient\n$a = b$\n\n---\n")) == ["a = b"]
    cells = [{"cell_type": "markdown", "source": text} for text in ("Title", "---\nNote: $a = b$\n\n---")]
    assert found(read_text(json.dumps({"cells": cells}), "notes.ipynb")) == ["a = b"]


@pytest.mark.parametrize(
    ("before", "after", "most"),
    [
        ("(", ")", limits.NESTING),
        (r"\frac{1}{1 + ", "}", limits.NESTING),
        (r"\tanh(", ")", limits.NESTING),
        ("", "'", limits.SCRIPTS),
    ],
)
def test_a_limit_lies_where_it_is_said_to(before, after, most):
    within, past = (read_text(f"$y = {before * n}x{after * n}$") for n in (most, most + 1))
    assert not unread(within) and f"limit of {most}" in unread(past)[0].reason


@pytest.mark.parametrize("form", ["${}$", "$`{}`$"])
def test_a_long_inline_formula_is_not_passed_over(form):
    assert len(found(read_text(form.format("y = " + "x + " * 6000 + "x") + " and $a = b$"))) == 2


def test_rows_left_out_of_a_matrix_keep_their_upright_dots():
    assert r"\vdots" in found(read_text(r"$x = \begin{bmatrix} a \\ \vdots \\ b \end{bmatrix}$"))[0]
