"""Which of the symbols without a definition are inputs, targets, parameters and constants."""

from collections.abc import Iterator, Mapping

from sympy import Basic, Mul, Pow

from symbp.errors import InputError
from symbp.network import Apply, Entry, Network
from symbp.network.expressions import entries, nodes
from symbp.network.model import Role
from symbp.notes.meaning.models import Model
from symbp.notes.names.symbols import COUNT_LETTERS, SCALAR_LETTERS, WEIGHTS
from symbp.notes.names.terms import Style, plain

ROLES: tuple[Role, ...] = ("input", "target", "parameter", "constant")
TRAINED_LETTERS = {*WEIGHTS, "V", "v", "u", "b", "B", "gamma", "beta", "bias", "weight"}

_SAID: dict[str, Role] = {
    "input": "input",
    "label": "target",
    "parameter": "parameter",
    "weight": "parameter",
    "bias": "parameter",
    "constant": "constant",
}
_CUSTOM: dict[str, Role] = {
    **dict.fromkeys(("x", "X", "input"), "input"),
    **dict.fromkeys(("y", "Y", "t", "T", "target", "label"), "target"),
}
# Arrays that come with each sample: states, noise and masks.
_DATA_LETTERS = {"h", "H", "z", "epsilon", "varepsilon", "xi", "noise", "m", "M", "mask"}
_EARLIER = {"old", "prev", "t-1"}
_SETTINGS = {*SCALAR_LETTERS, *COUNT_LETTERS, "r", "p", "k", "delta", "Delta", "margin"}


class Roles:
    """By the options, then by the prose, then by custom. Whatever is left over is a parameter."""

    def __init__(self, model: Model, network: Network, chosen: Mapping[Role, list[str]]) -> None:
        self.model, self.network, self.chosen = model, network, chosen
        self.quantities, self.graph = network.quantities, network.graph
        assert network.loss_name is not None
        self.loss = network.loss_name
        self.free = [n for n, q in self.quantities.items() if q.body is None and q.role != "size"]
        self.found: dict[str, Role] = {}

    def settle(self) -> dict[str, Role]:
        for role, names in self.chosen.items():
            for name in names:
                if self.found.setdefault(name, role) != role:
                    raise InputError(f"{name} is named by both --{self.found[name]}s and --{role}s")
        said = {ref.name: role for word, role in _SAID.items() for ref in self.model.scope.said("role", word)}
        for name in self._rest():
            custom = self._by_letter(name)
            # "x is fixed" does not make it the same for every sample.
            self._suggest(name, custom if said.get(name) == "constant" and custom else said.get(name, custom))
        for name in self._rest():
            self._suggest(name, self._by_place(name))
        self._find_data()
        if "parameter" in self.chosen and (rest := self._rest()):
            raise InputError(
                f"{', '.join(rest)} is in none of --inputs, --targets, --parameters and --constants"
            )
        return self.found | dict.fromkeys(self._rest(), "parameter")

    def _rest(self) -> list[str]:
        return [name for name in self.free if name not in self.found]

    def _having(self, role: Role) -> list[str]:
        return [name for name, found in self.found.items() if found == role]

    def _suggest(self, name: str, role: Role | None) -> None:
        """An option lists all that have its role, except that --constants only adds to them."""
        if role is not None and (role not in self.chosen or role == "constant"):
            self.found[name] = role

    def _style(self, name: str) -> Style:
        signature = self.model.table.signatures.get(name)
        return signature.ref.style if signature else Style("", "")

    def _by_letter(self, name: str) -> Role | None:
        style, scalar = self._style(name), not self.quantities[name].ranges
        if not style.letter:  # the first term of a recurrence
            return "input"
        if scalar and style.letter in _SETTINGS:
            return "constant"
        if style.letter in _CUSTOM:
            return _CUSTOM[style.letter]
        if f"{name}_hat" in self.quantities and self._is_compared(name):
            return "target"
        earlier = plain(style.sub) in _EARLIER or plain(style.sup) in _EARLIER
        if style.letter not in TRAINED_LETTERS and (earlier or self._is_renewed(name)):
            return "input"
        return (
            "input" if style.letter in _DATA_LETTERS and not scalar and not self._weighs_loss(name) else None
        )

    def _is_renewed(self, name: str) -> bool:
        """Whether the pass computes its next value, as it does h′ from h."""
        return any(f"{name}{mark}" in self.quantities for mark in ("'", "_new", "_next", "^new"))

    def _by_place(self, name: str) -> Role | None:
        letter = self._style(name).letter
        if self._weighs_loss(name) or (letter not in WEIGHTS and self._links_rows(name)):
            return "constant"
        if self.quantities[name].ranges or letter in TRAINED_LETTERS - {"beta", "gamma"}:
            return None
        return "constant" if self._tunes_loss(name) or self._only_scales_down(name) else None

    def _products(self, name: str) -> Iterator[list[Entry]]:
        """For each product that has `name` as a factor, the quantities among its other factors."""
        for reader in self.graph.readers[name]:
            for part in nodes(self.quantities[reader].body):
                if isinstance(part, Mul) and any(_is(factor, name) for factor in part.args):
                    yield [e for factor in part.args if not _is(factor, name) for e in entries(factor)]

    def _weighs_loss(self, name: str) -> bool:
        """Whether it only multiplies terms that have met the target already, as a class's weight does."""
        targets = {n for n in self.free if self.found.get(n) == "target" or f"{n}_hat" in self.quantities}
        targets -= {name, *self._having("input")}
        if any(not targets & self.graph.ancestors(reader) for reader in self.graph.readers[name]):
            return False
        products = list(self._products(name))
        weighs = all(targets & self.graph.sources(*others) for others in products)
        return bool(products) and weighs and not self._reads_input(name)

    def _links_rows(self, name: str) -> bool:
        """Whether it is the A of a graph's `A X W`: square, with a row for each row of the input."""
        own = [r.hi for r in self.quantities[name].ranges]
        weights = [self.quantities[n].ranges for n in self.free if self._style(n).letter in WEIGHTS]
        inputs = [ranges for n in self._having("input") if len(ranges := self.quantities[n].ranges) == 2]
        return any(
            own == [rows.hi] * 2
            and rows.hi != columns.hi
            and any(w and w[0].hi == columns.hi for w in weights)
            for rows, columns in inputs
        )

    def _reads_input(self, name: str) -> bool:
        """Whether a definition that reads it also reads an input."""
        inputs = set(self._having("input"))
        return any(inputs & set(self.graph.reads[reader]) for reader in self.graph.readers[name])

    def _tunes_loss(self, name: str) -> bool:
        """Whether a number enters only in the loss, and there as a factor or an exponent."""
        body = self.quantities[self.loss].body
        if self.graph.readers[name] != [self.loss]:
            return False
        exponent = any(isinstance(p, Pow) and _is(p.exp, name) for p in nodes(body))
        terms = body.args if body is not None and body.is_Add else ()
        return exponent or any(_is(factor, name) for term in terms for factor in factors(term))

    def _only_scales_down(self, name: str) -> bool:
        """Whether a number with a Latin name stands only in denominators, as a count does."""
        parts = [p for reader in self.graph.readers[name] for p in nodes(self.quantities[reader].body)]
        below = [p.base for p in parts if isinstance(p, Pow) and p.exp == -1]
        alone = sum(entries(base) == (Entry(name),) for base in below)
        return len(self._style(name).letter) == 1 and alone == sum(_is(p, name) for p in parts)

    def _is_compared(self, name: str) -> bool:
        """Whether only the loss reads it, or a residual that the loss reads."""
        readers = self.graph.readers
        own = [r for r in readers[name] if r not in self.graph.backward]
        return all(r == self.loss or (self.loss in readers[r] and self._is_residual(r)) for r in own)

    def _is_residual(self, name: str) -> bool:
        body = self.quantities[name].body
        return (
            body is not None and body.is_Add and body.has(-1) and all(len(entries(t)) == 1 for t in body.args)
        )

    def _find_data(self) -> None:
        """Inputs and targets that go by other letters than the usual ones."""
        unusual = [n for n in self._rest() if self._style(n).letter not in TRAINED_LETTERS]
        if isinstance(self.quantities[self.loss].body, Apply):
            if not self._has_main_input():
                # Without any weight W, the V of attention is data like its Q and K.
                weighted = any(self._style(n).letter in {*WEIGHTS, "gamma"} for n in self._rest())
                self.found |= dict.fromkeys(unusual if weighted else self._rest(), "input")
            return
        compared = [name for name in self._rest() if self._is_compared(name)]
        if not self._having("target") and "target" not in self.chosen and compared:
            if "parameter" not in self.chosen or len(compared) > 1:
                raise InputError(
                    f"it does not say whether {' or '.join(compared)} is the target: name it with --targets, "
                    "or if there is none, name the --parameters"
                )
            self.found[compared[0]] = "target"
        if self._has_main_input() or not (rest := self._rest()):
            return
        unusual = [name for name in unusual if name in rest]
        if "parameter" in self.chosen or len(unusual) == 1:
            self.found |= dict.fromkeys(rest if "parameter" in self.chosen else unusual, "input")
        elif not self._is_table():
            raise InputError(
                f"it does not say which of {', '.join(rest)} are inputs: name them with --inputs"
            )

    def _has_main_input(self) -> bool:
        """Whether there is one beside masks."""
        masks = ("m", "M", "mask")
        return "input" in self.chosen or any(
            self._style(n).letter not in masks for n in self._having("input")
        )

    def _is_table(self) -> bool:
        """Whether it fits one table of targets, with parameters for its rows and for its columns."""
        ends = {r.hi for name in self._having("target") for r in self.quantities[name].ranges}
        firsts = {q.ranges[0].hi for name in self._rest() if (q := self.quantities[name]).ranges}
        return len(ends) == 2 and firsts == ends


def _is(node: Basic, name: str) -> bool:
    return isinstance(node, Entry) and node.name == name


def factors(term: Basic) -> list[Basic]:
    return [part for factor in term.args for part in factors(factor)] if isinstance(term, Mul) else [term]
