"""Small, readable values that obey the network's assumptions. Each depends only on its name and the seed."""

from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from hashlib import blake2b

from sympy import Symbol

from symbp.counterexamples.balls import Undefined
from symbp.network import Network

Key = tuple[str, tuple[int, ...]]
TIES = 100  # from this seed on, values are -1, 0, 1 or 2, so that zeros and ties are common
LARGE = 200  # and from this one on, powers of ten, to pass the thresholds of clipped functions


class Draws:
    def __init__(
        self,
        network: Network,
        sizes: Mapping[str, int],
        seed: int,
        widest: int,
        shape: Callable[[Key], list[range]],
    ) -> None:
        self.network, self.seed, self.widest, self.shape = network, seed, widest, shape
        self.given = dict(sizes)
        self.sizes: dict[str, int] = {}
        self.entries: dict[Key, Fraction] = {}
        self.reals: dict[Symbol, Fraction] = {}
        self.functions: dict[str, dict[tuple[int, ...], tuple[Fraction, Fraction]]] = {}

    def below(self, limit: int, *what: object) -> int:
        return int.from_bytes(blake2b(repr((self.seed, what)).encode(), digest_size=8).digest()) % limit

    def size(self, name: str) -> int:
        if name not in self.sizes:
            self.sizes[name] = self.given.get(name) or self._width(name)
        return self.sizes[name]

    def _width(self, what: object) -> int:
        # Seeds 0 and 1 have equal sizes; the others mix them.
        return self.widest if self.seed < 2 else 1 + self.below(self.widest, what)

    def _number(self, what: object) -> Fraction:
        """Quarters within ±2. Some seeds try (0, 1), where most formulas are defined, or a wider range."""
        if self.seed >= LARGE:
            return Fraction((-1) ** self.below(2, what, "sign") * 10 ** (3 + self.below(10, what)))
        if self.seed >= TIES:
            return Fraction(self.below(4, what) - 1)
        style = self.seed % 6
        if style in (3, 5):
            return Fraction(1 + self.below(15, what), 16)
        magnitude = Fraction(1 + self.below(32 if style == 4 else 7, what), 4)
        return magnitude if self.below(2, what, "sign") else -magnitude

    def real(self, symbol: Symbol) -> Fraction:
        return self.reals.setdefault(symbol, self._number(symbol.name))

    def entry(self, key: Key) -> Fraction:
        if key not in self.entries:
            self.entries[key] = self._entry(key)
        return self.entries[key]

    def _entry(self, key: Key) -> Fraction:
        name, indices = key
        if self.network.quantities[name].role == "size":
            return Fraction(self._width(key))
        facts = [a for a in self.network.assumptions if a.name == name]
        assumed = {a.property for a in facts}
        if "symmetric" in assumed:
            key = name, indices[:-2] + tuple(sorted(indices[-2:]))
        if "sums to one" in assumed:
            axes = {a.axis % len(indices) for a in facts if a.property == "sums to one"}
            last = {len(indices) - 2, len(indices) - 1}
            return self._share(key, axes | last if "symmetric" in assumed and axes & last else axes, assumed)
        if "binary" in assumed:
            return Fraction("positive" in assumed or self.below(2, key))
        # A learning rate or an ε is seldom said to be positive, but a counterexample reads better if it is.
        plausible = self.network.quantities[name].role == "constant" and self.seed < 4
        value = self._number(key)
        return abs(value) or Fraction(1) if plausible or "positive" in assumed else value

    def _share(self, key: Key, axes: set[int], assumed: Collection[str]) -> Fraction:
        """An entry of an array that sums to one along each of `axes`: every line rotates one list."""
        (name, indices), shape = key, self.shape(key)
        places = shape[min(axes)]
        if any(len(shape[axis]) != len(places) for axis in axes) or (
            "binary" in assumed and "positive" in assumed and len(places) > 1
        ):
            raise Undefined(f"no {name} of this shape meets its assumptions")
        after = tuple(index for n, index in enumerate(indices) if n > min(axes) and n not in axes)
        others = (name, indices[: min(axes)], after)
        here = places[sum(indices[axis] - shape[axis].start for axis in axes) % len(places)]
        if "binary" in assumed:
            return Fraction(here == places[self.below(len(places), others)])
        shares = {place: 1 + self.below(4, others, place) for place in places}
        return Fraction(shares[here], sum(shares.values()))

    @property
    def bounded(self) -> bool:
        """Whether the stand-ins lie within (0, 1), as log(1 − f) needs. The others are above 1."""
        return self.seed % 3 == 2

    def weights(self, function: str, place: tuple[int, ...]) -> tuple[Fraction, Fraction]:
        """The two weights of one argument in the stand-in for an abstract function."""
        known = self.functions.setdefault(function, {})
        if place not in known:
            a, b = (1 + self.below(8, function, place, n) for n in (0, 1))
            known[place] = Fraction(a, 4), Fraction(b if b % 2 else -b, 16)
        return known[place]

    def describe(self, function: str) -> str:
        weights = self.functions[function]
        form = "(3 + sin({}u + 1) + sin({}u))/6" if self.bounded else "2 + sin({}u + 1) + exp({}u)"
        if len(weights) > 1:
            a, b = (", ".join(f"{float(w[n]):g}" for _, w in sorted(weights.items())) for n in (0, 1))
            return f"{function}(u) = {form.format('a·', 'b·')}, a = ({a}), b = ({b})"
        (pair,) = weights.values()
        return f"{function}(u) = " + form.format(*(f"{float(weight):g}" for weight in pair))
