"""A network's derivation as LaTeX, Markdown or HTML."""

from pathlib import Path
from typing import Any

from symbp.errors import InputError
from symbp.explain import BackwardPass, backward_pass
from symbp.explain.derivation import derive, results_of
from symbp.explain.staging import with_a_loss
from symbp.explain.steps import Teacher
from symbp.network import Network
from symbp.networks import load
from symbp.printing.matrix import with_step_labels
from symbp.printing.templates import told_apart, with_plain_axes
from symbp.render.derivation.composer import Composer
from symbp.render.derivation.notation import has_matrix_form
from symbp.render.derivation.writers import Markdown, to_markdown, to_tex
from symbp.render.phrases import LANGUAGES

FORMATS = ("tex", "markdown", "html")


def latex(
    network: str | Path | Network = "watermelon",
    format: str = "tex",
    lang: str = "en",
    brief: bool = False,
    matrix: bool = False,
    **options: Any,
) -> str:
    """The derivation of a network's backward pass, each step of it proved first.

    `network` is a built-in name, a notes file or a `Network`. `brief` gives only the results, ready to paste,
    and `matrix` uses matrix notation. `options` are those of `load`.
    In Jupyter, the Markdown and HTML formats display as math.
    """
    for option, value, allowed in (("format", format, FORMATS), ("lang", lang, LANGUAGES)):
        if value not in allowed:
            raise InputError(f"{option} is one of {', '.join(allowed)}, not {value!r}")
    net = load(network, **options)
    net = told_apart(with_step_labels(net) if matrix else net)
    backward = backward_pass(with_a_loss(with_plain_axes(net)))
    raised = matrix and has_matrix_form(backward.network)
    derivation = derive(backward, brief, raised)
    composer = Composer(derivation.network, lang, raised)
    document = (
        composer.brief(derivation)
        if brief
        else composer.full(derivation, no_matrix_form=matrix and not raised)
    )
    if format == "html":
        from symbp.render.derivation.html import to_html

        return to_html(document)
    return Markdown(to_markdown(document)) if format == "markdown" else to_tex(document)


def forward_markdown(network: Network) -> str:
    """A network's definitions and claims, for Jupyter. The claims are shown as stated, not as proved."""
    return to_markdown(Composer(network, "en", False).definitions())


def backward_markdown(backward: BackwardPass) -> str:
    return to_markdown(
        Composer(backward.network, "en", False).results(backward.incoming, results_of(Teacher(backward)))
    )
