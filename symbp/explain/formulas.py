"""What a backward pass is made of."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sympy import Expr

from symbp.network import Network, Quantity, Range

if TYPE_CHECKING:
    from symbp.kernel import Proof


@dataclass(frozen=True)
class Formula:
    """`left = right` over `ranges`, with its proof.

    `left` is the general entry of an error term, or the derivative of the loss by a general entry.
    `right` holds no derivative. Where it is a `Cases` on the first index, each branch is defined only under
    its condition. A sum that keeps an `Indicator` such as [i + k - 1 = n] is a scatter.

    Neighbouring formulas with the same `loop` are one recurrence. They run together, in order, as their
    first index falls from its last value to its first; each skips the values outside its own range.
    """

    left: Expr
    right: Expr
    ranges: tuple[Range, ...]
    proof: Proof
    loop: int | None = None

    def __str__(self) -> str:
        return f"{self.left} = {self.right}"


@dataclass(frozen=True)
class BackwardPass:
    """Proved formulas in the order in which they run: `terms`, then `gradients` (by the variable's name).

    `network` is the forward pass that the formulas read. It may name steps that the original hid inside a
    definition (the Wx + b in h = tanh(Wx + b)), and each term is a quantity of it, defined by what it means.
    `incoming` are the terms that an abstract loss hands down, which have no formula.
    `derivatives` gives ∂loss/∂q in these terms for each q on the way, at q's own indices; they are for
    explanations, and not yet proved.
    """

    network: Network
    incoming: tuple[Quantity, ...]
    terms: tuple[Formula, ...]
    gradients: dict[str, Formula]
    derivatives: dict[str, Expr] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        given = [f"{term.entry} = {term.body}, given" for term in self.incoming]
        return "\n".join([*given, *map(str, self.terms), *map(str, self.gradients.values())])

    def _repr_markdown_(self) -> str:
        from symbp.render.derivation import backward_markdown

        return backward_markdown(self)
