"""The search for a zero: unfold as little as the claim needs, and split cases on index conditions.

Every step replaces a term by an equal one or covers all cases, so the order of steps decides only whether
a proof is found, never whether it is right.
"""

from collections.abc import Callable, Iterator
from dataclasses import InitVar, dataclass, replace
from functools import cache, lru_cache, partial
from threading import RLock

from sympy import Expr, S

from symbp.errors import DefinitionError
from symbp.kernel import functions as fn
from symbp.kernel.integers import (
    NO_FACTS,
    Facts,
    contradictory,
    facts_of,
    implies,
    is_integral,
    knowing,
    negation,
    solve,
)
from symbp.kernel.normal import Normaliser, Scope
from symbp.kernel.ring import (
    GUARDS,
    ONE,
    Atom,
    Exhausted,
    Poly,
    Stuck,
    Workspace,
    add,
    atom,
    multiply,
    named,
    scale,
    subtract,
    work,
)
from symbp.kernel.sums import Substitution, within
from symbp.network import (
    Apply,
    Assumption,
    Binder,
    Cases,
    Claim,
    Entry,
    Index,
    Indicator,
    Network,
    Product,
    Size,
)
from symbp.network.expressions import free_indices, nodes

BUDGET = 150_000  # units of work for each attempt; a unit is about one product of two terms
REACH = 2
SIDE_ROUNDS = 8  # how many definitions are opened to cancel a derivative, before it is itself unfolded
Step = tuple[int, ...]
_SEAL, _LOCK = object(), RLock()


@dataclass(frozen=True)
class Proof:
    """The claim holds for all sizes and values at which both sides are defined. Only `prove` makes one."""

    claim: Claim
    assumptions: tuple[Assumption, ...]
    seal: InitVar[object] = None

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("only the kernel makes proofs")


def prove(network: Network, claim: Claim, budget: int = BUDGET) -> Proof:
    """A proof, or `Stuck`. The claim may still be undefined everywhere: `verdicts.decide` rules that out."""
    obstacle, pending = "the kernel's rules do not show them equal for all sizes", [_Tactic()]
    with _LOCK:
        # Each tactic gets a short try before any gets the whole budget.
        for allowance in (budget // 20, budget):
            tactics, pending = pending, []
            for tactic in tactics:
                attempt = _Attempt(network, claim, allowance, tactic)
                try:
                    if attempt.succeeds():
                        return attempt.proof()
                    pending += [tactic] * attempt.hurried
                except Exhausted as error:
                    pending.append(tactic)
                    obstacle = str(error) if allowance == budget else obstacle
                except (Stuck, DefinitionError, RecursionError) as error:
                    obstacle = str(error) if tactic == _Tactic() else obstacle
                if allowance < budget and tactic == _Tactic():
                    tactics += [_Tactic(products=True)] * any(
                        x.has(Product) for x in (claim.left, claim.right)
                    )
                    tactics += [_Tactic(peel=True)] * work.ragged
                    for direction in ("forward", "backward") if attempt.met_recurrence else ():
                        tactics.append(_Tactic(direction, peel=work.ragged))
                    tactics += [_Tactic(labels=True)] * bool(attempt.one_hot_vectors())
    raise Stuck(obstacle)


@dataclass(frozen=True)
class _Tactic:
    direction: str = "mixed"  # of the chain rule: "forward", "backward", or backward for a loss alone
    peel: bool = False
    products: bool = False  # write a derivative across many steps as the product of single steps
    labels: bool = False  # write a one-hot vector as δ of its index and the class


class _Attempt:
    def __init__(self, network: Network, claim: Claim, budget: int, tactic: _Tactic) -> None:
        self.network, self.graph, self.claim = network, network.graph, claim
        self.tactic = tactic
        self.normal = Normaliser(network, tactic.direction, tactic.products)
        self.met_recurrence = self.hurried = False
        self.free: set[Atom] = set()
        self.pins: dict[Facts, dict[Atom, Poly]] = {}
        axes = {a: a.axis % max(1, len(network.quantities[a.name].ranges)) for a in network.assumptions}
        fresh = Workspace(
            budget,
            assumed={(a.name, a.property): axis for a, axis in axes.items()},
            axis_of=lambda a, axis: self.normal.axis(a.label, [dict(arg) for arg in a.args], axis),
            conditional=cache(lambda: _is_conditional(network, claim)),
            masked=cache(lambda: _is_masked(network, claim)),
            peel=tactic.peel,
        )
        vars(work).update(vars(fresh))

    def proof(self) -> Proof:
        used = tuple(a for a in self.network.assumptions if (a.name, a.property) in work.used)
        return Proof(self.claim, used, _SEAL)

    def one_hot_vectors(self) -> list[str]:
        read = self.graph.sources(self.claim.left, self.claim.right)
        summing = [name for name, fact in work.assumed if fact == "sums to one" and name in read]
        return [
            n
            for n in summing
            if (n, "binary") in work.assumed and len(self.network.quantities[n].ranges) == 1
        ]

    def succeeds(self) -> bool:
        scope = Scope({}, NO_FACTS)
        for r in self.claim.all_ranges():
            self.free.add(index := atom("index", r.index.name, integer=True))
            facts = within(scope.facts, index, self.normal(r.lo, scope), self.normal(r.hi, scope))
            scope = Scope(scope.indices | {r.index.name: index.poly}, facts)
        for name in self.one_hot_vectors() if self.tactic.labels else ():
            self.free.add(label := atom("index", f"the class of {name}", integer=True))
            self.normal.hot[name] = label.poly
            facts = within(scope.facts, label, *self.normal.axis(name, [label.poly], 0))
            scope = Scope(scope.indices, facts)
        condition = multiply(*(self.normal(c, scope) for c in self.claim.conditions))
        domain: list[Poly] = []
        sure = Scope(scope.indices, scope.facts, domain)
        left, right = self.normal(self.claim.left, sure), self.normal(self.claim.right, sure)
        # Both sides are defined, so each entry that they are sure to read is within its range.
        known = (p for p in domain if is_integral(p) and all(self._is_free(a) for m in p for a, _ in m))
        shared = {self._step(a) for a in named(left)} & {self._step(a) for a in named(right)}
        facts, difference = knowing(scope.facts, known), subtract(left, right)
        return all(
            self._under(s(condition, f), s, difference, f, shared)
            for s, f in self._pinned(facts, difference, condition)
        )

    def _under(self, condition: Poly, s: Substitution, p: Poly, facts: Facts, shared: set[Step]) -> bool:
        """Whether p vanishes wherever the claim's condition holds."""
        if not condition:
            return True
        p = s(p, facts)
        if (guard := self._open_guard(condition)) is not None:
            cases = self._cases(guard, facts, condition, p)
            return all(self._under(t(condition, f), t, p, f, shared) for t, f in cases)
        return self._without_derivatives(multiply(condition, p), facts, shared, self._rounds())

    def _rounds(self) -> int:
        return 2 * len(self.network.quantities) + SIDE_ROUNDS

    def _without_derivatives(self, p: Poly, facts: Facts, shared: set[Step], rounds: int) -> bool:
        """Unfold derivatives in order. One that came from two places is first given a chance to cancel."""
        for left in range(rounds, 0, -1):
            present = named(p)
            if not (partials := [a for a in present if a.kind == "partial" and self._is_near(a)]):
                break
            if (guard := self._open_guard(p)) is not None:
                cases = self._cases(guard, facts, p)
                return all(self._without_derivatives(s(p, f), f, shared, left) for s, f in cases)
            step = min(map(self._step, partials))
            targets = frozenset(a for a in partials if self._step(a) == step)
            self.met_recurrence |= any(
                self.graph.ancestors(a.label[0]) & self.graph.recurrent for a in targets
            )
            part = {m: c for m, c in p.items() if any(a.named & targets for a, _ in m)}
            p = subtract(p, part)
            if step in shared and self._briefly(partial(self._vanishes, part, facts, SIDE_ROUNDS)):
                continue
            part = self._unfold(part, targets, facts)
            shared = shared | ({self._step(a) for a in named(part)} & {self._step(a) for a in present})
            p = add(p, part)
        return self._vanishes(p, facts, self._rounds())

    def _briefly(self, test: Callable[[], bool]) -> bool:
        """A test that may well fail gets only a share of the budget."""
        reserve = work.budget * 2 // 3
        work.budget -= reserve
        try:
            return test()
        except Stuck as stuck:
            self.hurried |= isinstance(stuck, Exhausted)
            return False
        finally:
            work.budget += reserve

    def _vanishes(self, p: Poly, facts: Facts, rounds: int) -> bool:
        """Open definitions, the latest first, until p is zero."""
        p = self._off_corners(p, facts)
        if not p or self._briefly(lambda: not fn.factor(p)[0]):
            return True
        if (guard := self._open_guard(p)) is not None:
            return all(self._vanishes(s(p, f), f, rounds) for s, f in self._cases(guard, facts, p))
        # Products go first: opened, they may become exp of a sum, as the other side has already.
        part = {
            m: c for m, c in p.items() if any(a.kind == "product" and self._defined(a.poly) for a, _ in m)
        } or p
        defined = self._defined(part)
        if not defined or not rounds:
            return False
        step = max(map(self._step, defined))
        defined += [a for corner in self.normal.corners for a in named(corner.argument)]
        targets = frozenset(a for a in defined if self._step(a) == step)
        moved = [corner for corner in self.normal.corners if named(corner.argument) & targets]
        self.normal.corners += [
            replace(c, argument=self._unfold(c.argument, targets, c.facts)) for c in moved
        ]
        return self._vanishes(add(subtract(p, part), self._unfold(part, targets, facts)), facts, rounds - 1)

    def _defined(self, p: Poly) -> list[Atom]:
        entries = (a for a in named(p) if a.kind == "entry" and self._is_near(a))
        return [a for a in entries if self.network.quantities[a.label].body is not None]

    def _unfold(self, p: Poly, targets: frozenset[Atom], facts: Facts) -> Poly:
        p = Substitution({}, targets, self.normal.unfold)(p, facts)
        # Definitions name the sizes again, even those that this case has pinned.
        return Substitution(self.pins[facts])(p, facts) if self.pins.get(facts) else p

    def _off_corners(self, p: Poly, facts: Facts) -> Poly:
        """Drop each [q = 0] at which a ReLU was differentiated: those points are outside the domain."""

        def drop(_: Atom, args: list[Poly], here: Facts) -> Poly:
            terms = fn.is_zero(args[0])
            zeros = {a for m in terms for a, _ in m if a.kind == "zero"}
            gone = {z for z in zeros if any(c.excludes(z, self.free, here) for c in self.normal.corners)}
            return {m: c for m, c in terms.items() if gone.isdisjoint(dict(m))}

        targets = frozenset(a for a in named(p) if a.kind == "zero")
        return (
            Substitution({}, targets, drop, len(self.normal.corners))(p, facts)
            if targets and self.normal.corners
            else p
        )

    def _step(self, a: Atom) -> Step:
        """When the atom's turn comes. Entries go latest first, and derivatives by this key, least first."""
        if a.kind == "entry":
            return 0, *self._place(a.label, a, 0)
        if a.kind != "partial":
            return ()
        u, v, count = a.label
        if self.normal.goes_backward(u):
            return 3, *self._place(v, a, count)
        return 2 if u in self.graph.recurrent else 1, *(-n for n in self._place(u, a, 0)), self.graph.rank[v]

    def _place(self, name: str, a: Atom, position: int) -> tuple[int, int, int]:
        """Where an entry stands in the order of computation; in a recurrence, h[t + 1] is after h[t]."""
        offset = int(dict(a.args[position]).get((), 0)) if name in self.graph.recurrent else 0
        return self.graph.depth(name), offset, self.graph.rank[name]

    def _is_near(self, a: Atom) -> bool:
        """A recurrence would unfold for ever, so this stops at a few steps from a symbolic position."""
        names = a.label[:2] if a.kind == "partial" else [a.label]
        offsets = [dict(arg).get((), 0) for arg in a.args if any(m for m, _ in arg)]
        return self.graph.recurrent.isdisjoint(names) or all(-REACH <= n <= REACH for n in offsets)

    def _is_free(self, a: Atom) -> bool:
        return all(v in self.free or v.kind == "size" for v in a.free)

    def _open_guard(self, p: Poly) -> Atom | None:
        """A condition on the claim's own indices and sizes."""
        return min((a for a in named(p) if a.kind in GUARDS and self._is_free(a)), default=None)

    def _cases(self, guard: Atom, facts: Facts, *polys: Poly) -> Iterator[tuple[Substitution, Facts]]:
        q = dict(guard.args[0])
        failures = [[negation(q)], [negation(scale(q, -1))]][: 2 if guard.kind == "eq" else 1]
        for case in (facts_of([guard]), *failures):
            work.spend(50)
            yield from self._pinned(knowing(facts, case), *polys)

    def _pinned(self, facts: Facts, *polys: Poly) -> Iterator[tuple[Substitution, Facts]]:
        """The facts, if they can hold, and a substitution that applies them and the equations they force."""
        if contradictory([dict(fact) for fact in sorted(facts)]):
            return
        values: dict[Atom, Poly] = {}
        while pin := next(self._equations(facts), None):
            variable, value = pin
            put = Substitution({variable: value})
            values = {v: put(old) for v, old in values.items()} | put.values
            at_least_one = [subtract(value, ONE)] if variable.kind == "size" else []
            facts = knowing(NO_FACTS, filter(any, [*(put(dict(fact)) for fact in facts), *at_least_one]))
        guards = frozenset(a for p in polys for a in named(p) if a.kind in GUARDS and self._is_free(a))
        sizes = {v: value for v, value in values.items() if v.kind == "size"}
        gaps = [subtract(v.poly, value) for v, value in values.items()]
        facts = knowing(facts, [*gaps, *(scale(gap, -1) for gap in gaps)])
        self.pins[facts] = sizes
        yield Substitution(values, guards), facts

    def _equations(self, facts: Facts) -> Iterator[tuple[Atom, Poly]]:
        sizes = {a for fact in facts for m, _ in fact for a, _ in m if a.kind == "size"}
        for p in [*map(dict, sorted(facts)), *(subtract(size.poly, ONE) for size in sorted(sizes))]:
            if implies(facts, scale(p, -1)):
                variables = sorted((a for m in p for a, _ in m if a in a.free), key=lambda a: (a.kind, -a))
                yield from ((v, value) for v in variables if (value := solve(p, v)) is not None)


def _is_conditional(network: Network, claim: Claim) -> bool:
    """Whether a sum may lack some or all of its terms, and so hide a zero denominator: Σ_{j≠i} 1/(n − 1)."""
    bodies = [network.quantities[name].body for name in network.graph.sources(claim.left, claim.right)]
    return any(_has_gaps(body, True) for body in bodies if body is not None) or any(
        _has_gaps(side, False) for side in (claim.left, claim.right)
    )


def _is_masked(network: Network, claim: Claim) -> bool:
    bodies = [network.quantities[name].body for name in network.graph.sources(claim.left, claim.right)]
    pending = [claim.left, claim.right, *claim.conditions, *bodies]
    seen: set[str] = set()
    while pending:
        for node in nodes(body) if (body := pending.pop()) is not None else ():
            if isinstance(node, Indicator) and (
                node.has(Entry, Binder) or node.free_symbols - node.atoms(Index, Size)
            ):
                return True
            if isinstance(node, Apply) and node.name in network.functions.keys() - seen:
                seen.add(node.name)
                pending.append(network.functions[node.name].body)
    return False


@lru_cache(maxsize=1024)
def _has_gaps(expr: Expr, summed: bool) -> bool:
    if isinstance(expr, Binder):
        length = expr.range.hi - expr.range.lo
        least = length.xreplace(dict.fromkeys(length.atoms(Size, Entry), S.One))
        grows = all(c > 0 for term, c in length.as_coefficients_dict().items() if term != 1)
        return not (least.is_Integer and least >= 0 and grows) or _has_gaps(expr.body, True)
    conditions = [node for c, _ in expr.branches for node in nodes(c)] if isinstance(expr, Cases) else [expr]
    for c in conditions if summed else ():
        if (
            isinstance(c, Indicator)
            and free_indices(c)
            and not c.has(Entry)
            and (c is not expr or c.relation != "=")
        ):
            return True
    return any(_has_gaps(arg, summed) for arg in expr.args)
