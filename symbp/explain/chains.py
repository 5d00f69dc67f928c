"""Chains of equalities, proved link by link."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Expr

from symbp.explain.proving import proof_of, unproved
from symbp.kernel import Proof
from symbp.network import Claim, Network, Range


@dataclass(frozen=True)
class Chain:
    """`sides[0] = sides[1] = …` where `conditions` hold. One without proofs is a definition."""

    sides: tuple[Expr, ...]
    ranges: tuple[Range, ...] = ()
    conditions: tuple[Expr, ...] = ()
    proofs: tuple[Proof, ...] = ()


def proved(network: Network, chain: Chain) -> Chain | None:
    """The chain with its proofs, less any side in the middle that the kernel cannot reach."""
    kept, proofs = [chain.sides[0]], []
    for side in chain.sides[1:]:
        if side != kept[-1] and (proof := proof_of(network, kept[-1], side, chain.ranges, chain.conditions)):
            kept.append(side)
            proofs.append(proof)
    if kept[-1] == chain.sides[-1]:
        return Chain(tuple(kept), chain.ranges, chain.conditions, tuple(proofs)) if proofs else None
    ends = Chain((chain.sides[0], chain.sides[-1]), chain.ranges, chain.conditions)
    return proved(network, ends) if len(chain.sides) > 2 else None


def required(network: Network, chain: Chain) -> Chain:
    if (result := proved(network, chain)) is None:
        raise unproved(network, Claim(chain.sides[0], chain.sides[-1], chain.ranges, chain.conditions))
    return result


def those_proved(network: Network, chains: Sequence[Chain]) -> tuple[Chain, ...]:
    """For working that a derivation can do without."""
    return tuple(filter(None, (proved(network, chain) for chain in chains)))
