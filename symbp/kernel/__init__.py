"""The only code that can make a `Proof`: left minus right is brought to a normal form, and that is zero.

In reading order, each file using only those before it:

    ring       polynomials over atoms
    integers   conditions on indices, and what follows from them
    functions  powers, exp, log and signs
    sums       sums over indices, and substitution
    corners    the points that differentiating a ReLU takes out of the domain
    normal     from a SymPy expression to its normal form
    proof      what to unfold next, case splits, and `prove`
"""

from symbp.kernel.proof import Proof, prove
from symbp.kernel.ring import Stuck

__all__ = ["Proof", "Stuck", "prove"]
