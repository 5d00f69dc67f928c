"""Judge each claim of a network for all sizes, and again at concrete sizes by a second route."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from sympy import Expr

from symbp import networks
from symbp.counterexamples import Counterexample
from symbp.errors import InputError
from symbp.kernel import Proof
from symbp.network import Claim, Network
from symbp.results import Status
from symbp.verdicts import Undecided, decide

if TYPE_CHECKING:
    from symbp.expansion import Tally

# Small, so that the first run is quick. q differs from d and l, so that a transposed weight would show.
TEXTBOOK_SIZES = {"d": 2, "q": 3, "l": 2}
PROGRESS_DELAY = 0.3  # seconds; a quick run shows no bar


@dataclass(frozen=True)
class ClaimResult:
    """What became of one claim. `suggestion` is a proved right side for a refuted one."""

    claim: Claim
    proof: Proof | None = None
    counterexample: Counterexample | None = None
    reason: str = ""  # what is wrong, or why it is undecided; math stands between dollars
    suggestion: Expr | None = None
    written_out: Tally | None = None

    @property
    def verdict(self) -> Literal["proved", "refuted", "undecided"]:
        return "proved" if self.proof else "refuted" if self.counterexample else "undecided"

    @property
    def unconfirmed(self) -> bool:
        """Whether the second route was asked to confirm this proof, and could not."""
        return self.proof is not None and self.written_out is not None and not self.written_out.complete


@dataclass(frozen=True, repr=False)
class Verification:
    """The results of a network's claims, in order. It is true if all are proved.

    If `derived`, the network had no claims, and these are its backward pass. `sizes` are the second route's.
    """

    network: Network
    results: tuple[ClaimResult, ...]
    derived: bool = False
    sizes: Mapping[str, int] | None = None

    @property
    def counts(self) -> Counter[str]:
        return Counter(result.verdict for result in self.results)

    @property
    def status(self) -> Status:
        if self.counts["refuted"]:
            return Status.REFUTED
        settled = self.results and not any(r.proof is None or r.unconfirmed for r in self.results)
        return Status.PROVED if settled else Status.UNSETTLED

    def __bool__(self) -> bool:
        return self.status is Status.PROVED

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[ClaimResult]:
        return iter(self.results)

    def __getitem__(self, position: int) -> ClaimResult:
        return self.results[position]

    def as_json(self) -> dict[str, Any]:
        from symbp.render.verification import as_json

        return as_json(self)

    def __repr__(self) -> str:
        from symbp.render.verification import as_text

        return as_text(self)

    def _repr_markdown_(self) -> str:
        from symbp.render.verification import as_markdown

        return as_markdown(self)


def verify(
    network: str | os.PathLike[str] | Network = networks.DEFAULT,
    sizes: Mapping[str, int] | Literal[False] | None = None,
    **options: Any,
) -> Verification:
    """Prove or refute each claim of a network. One without claims gets its backward pass derived and proved.

    With `sizes` (2 for any left out), each claim is also written out and tested entry by entry.
    The textbook network gets that by default, unless `sizes` is False. `options` are those of `load`.
    """
    net = networks.load(network, **options)
    if sizes is None and net.description == networks.DESCRIPTIONS[networks.DEFAULT]:
        sizes = TEXTBOOK_SIZES
    if not (sizes is None or sizes is False or isinstance(sizes, Mapping)):
        raise InputError(f'sizes is a dictionary such as {{"d": 3}}, or False, not {sizes!r}')
    if net.claims:
        found = Verification(net, tuple(_judge(net, claim) for claim in net.claims))
    else:
        found = _derive(net)
    return found if sizes is None or sizes is False else _write_out(found, sizes)


def _judge(network: Network, claim: Claim) -> ClaimResult:
    verdict = decide(network, claim)
    if isinstance(verdict, Proof):
        return ClaimResult(claim, verdict)
    if isinstance(verdict, Undecided):
        return ClaimResult(claim, reason=verdict.reason)
    from symbp.explain.repair import diagnose

    diagnosis = diagnose(network, claim)
    return ClaimResult(claim, None, verdict, diagnosis.words, diagnosis.repaired)


def _derive(network: Network) -> Verification:
    from symbp.explain import backward_pass
    from symbp.explain.staging import with_a_loss
    from symbp.printing.templates import with_plain_axes

    if (network := with_a_loss(network)).loss_name is None:
        return Verification(network, ())
    backward = backward_pass(with_plain_axes(network))
    formulas = [*backward.terms, *backward.gradients.values()]
    results = tuple(ClaimResult(Claim(f.left, f.right, f.ranges), f.proof) for f in formulas)
    return Verification(backward.network, results, derived=True)


def _write_out(found: Verification, given: Mapping[str, int]) -> Verification:
    from symbp.expansion import complete_sizes

    claims = [result.claim for result in found]
    sizes = complete_sizes(found.network, claims, given)
    tallies = _expand(found.network, claims, sizes)
    results = (replace(result, written_out=tally) for result, tally in zip(found, tallies, strict=True))
    return replace(found, results=tuple(results), sizes=sizes)


def _expand(network: Network, claims: Sequence[Claim], sizes: Mapping[str, int]) -> list[Tally]:
    from symbp.expansion import expand

    if sizes == TEXTBOOK_SIZES or not (sys.stderr and sys.stderr.isatty()):
        return expand(network, claims, sizes)
    from tqdm import tqdm

    with tqdm(desc="written out", unit=" equations", leave=False, delay=PROGRESS_DELAY) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return expand(network, claims, sizes, show)
