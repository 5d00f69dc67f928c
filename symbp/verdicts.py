"""One claim in, one verdict out. Proofs come from the kernel, refutations from ball arithmetic."""

from dataclasses import dataclass

from symbp.counterexamples import Counterexample, Search
from symbp.kernel import Proof, Stuck, prove
from symbp.network import Claim, Network


@dataclass(frozen=True)
class Undecided:
    """Neither proved nor refuted. `agrees` tells that the sides were equal wherever they were evaluated."""

    reason: str
    agrees: bool = False


Verdict = Proof | Counterexample | Undecided


def decide(network: Network, claim: Claim) -> Verdict:
    """Prove the claim for all sizes, or refute it, or say why neither worked."""
    search = Search(network, claim)
    # A few cheap points spare the kernel most false claims, and show that the domain is not empty.
    if found := search.glance() or (None if search.defined else search.thorough()):
        return found
    if not search.defined:
        return Undecided(f"no point was found at which both sides are defined: {search.obstacle}")
    try:
        return prove(network, claim)
    except Stuck as stuck:
        return search.thorough() or Undecided(
            f"the sides agree at every point tried, but {stuck}", agrees=True
        )
