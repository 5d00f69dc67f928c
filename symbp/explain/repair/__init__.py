"""What is wrong with a refuted claim, and the smallest change of its right side that the kernel proves.

Edits are tried from the plainest up. A few numeric points sift them, and only a survivor is proved.
"""

from dataclasses import dataclass, replace

from sympy import Expr

from symbp.explain.repair.repairer import Repairer
from symbp.explain.repair.trees import Kind, flattened
from symbp.network import Claim, Network
from symbp.printing.matrix import axes_of, matrix_tex
from symbp.printing.tex import tex

__all__ = ["Diagnosis", "Kind", "diagnose"]


@dataclass(frozen=True)
class Diagnosis:
    """`words` say what is wrong. `repaired` is a right side that is proved, if one was found."""

    kind: Kind
    words: str
    repaired: Expr | None = None


def diagnose(network: Network, claim: Claim, matrix: bool = False, rows: bool = False) -> Diagnosis:
    """Why `claim` is false. Math in the words is LaTeX between dollars.

    With `matrix` the words speak of whole arrays, whose vectors are `rows` or else columns.
    """
    search = Repairer(network, replace(claim, right=flattened(claim.right)), matrix, rows)
    edit = search.repair()
    repaired = edit and edit.result
    edit = edit or search.unexplained()
    words = edit.words.format(*(_as_latex(network, matrix, rows, part) for part in edit.parts))
    return Diagnosis(edit.kind, words, repaired)


def _as_latex(network: Network, matrix: bool, rows: bool, expr: Expr) -> str:
    return f"${(matrix and matrix_tex(network, expr, axes_of(network, expr), rows)) or tex(expr, network)}$"
