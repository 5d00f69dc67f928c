"""The one door from proposals to proofs."""

from collections.abc import Iterable

from sympy import Expr

from symbp.errors import UnprovedError
from symbp.kernel import Proof
from symbp.network import Claim, Network, Range
from symbp.verdicts import Undecided, decide


def proof_of(
    network: Network, left: Expr, right: Expr, ranges: Iterable[Range] = (), conditions: Iterable[Expr] = ()
) -> Proof | None:
    verdict = decide(network, Claim(left, right, tuple(ranges), tuple(conditions)))
    return verdict if isinstance(verdict, Proof) else None


def unproved(network: Network, claim: Claim) -> UnprovedError:
    """The error for a formula that cannot be done without, with what stood in the way."""
    verdict = decide(network, claim)
    reason = verdict.reason if isinstance(verdict, Undecided) else "it fails at some point"
    return UnprovedError(f"could not prove {claim}: {reason}")


def holds(network: Network, left: Expr, right: Expr, ranges: Iterable[Range] = ()) -> bool:
    return proof_of(network, left, right, ranges) is not None
