"""The equations that did not become part of the network. None is dropped in silence."""

from collections.abc import Collection, Iterator

from symbp.errors import InputError
from symbp.notes.forward.roles import TRAINED_LETTERS
from symbp.notes.judgement.judging import Judge, sides_of
from symbp.notes.meaning.models import Model
from symbp.notes.names.equations import NOTES, Equation, Notes, target
from symbp.notes.names.terms import Ref, has_derivative, is_numeric, names, refs
from symbp.notes.scoping.definitions import Definition, closure, is_listing
from symbp.notes.syntax import tree

_SKIP = "or put <!-- symbp: skip --> before it"


class Leftovers:
    """`kept` are the names that reach the loss. `strict` notes hold a forward pass and nothing else."""

    def __init__(self, model: Model, notes: Notes, kept: Collection[str], path: str, strict: bool) -> None:
        self.model, self.scope, self.notes, self.path, self.strict = model, model.scope, notes, path, strict
        self.kept = closure(kept, self.scope.definitions)

    def error(self, equation: Equation, message: str) -> InputError:
        return InputError(f"{self.path}:{equation.sign.span.line}: {message}")

    def account(self, loss_chosen: bool) -> list[str]:
        """What was left out. Raises where that would make it another network than the author's."""
        for equation in filter(self._is_forward, self.scope.equations):
            if equation not in self.scope.settled:
                self._check_step(equation)
        if self.strict:
            self._check_order()
        unused = [
            d
            for d in self.scope.definitions.values()
            if d.name not in self.kept and self._is_forward(d.equation)
        ]
        if self.strict and not loss_chosen:
            for definition in reversed(unused):
                self._check_weights(definition)
        remarks = [f"{d.head.tex} (line {d.equation.sign.span.line}) does not reach the loss" for d in unused]
        return [*remarks, *self._restatements(), *self._other_models()]

    def _is_forward(self, equation: Equation) -> bool:
        if equation.origin != NOTES or equation.chain < 0 or equation.skipped or not equation.opens:
            return False
        sides = equation.left, equation.right
        used = [name for side in sides for name in names(side)]
        if any(map(has_derivative, sides)) or any(n in self.model.backward or n[0] == "Δ" for n in used):
            return False
        if any(getattr(part, "primes", 0) for part in tree.walk(equation.left)):
            return False
        return not (is_listing(equation) or is_numeric(equation.right) or _is_update(equation))

    def _check_step(self, equation: Equation) -> None:
        """An equation that defines nothing must not be about a symbol that is taken as free."""
        left, definitions = equation.left, self.scope.definitions
        if isinstance(left, tree.Unread) and self.strict:
            raise self.error(equation, f"this equation is not read: {left.reason}; {left.advice}, {_SKIP}")
        own = {ref.name for ref in refs(left)}
        name = target(equation) if isinstance(left, Ref) or self.strict else None
        if not (own | set(names(equation.right))) & self.kept:
            return
        if name is not None and name.name in closure(names(equation.right), definitions):
            if self.strict or (name.name in self.kept and name.name not in definitions and not name.scripts):
                advice = "give the new value a name of its own, or an index for its step"
                raise self.error(equation, f"this defines {name.tex} through itself: {advice}")
        elif name is not None and name.name in definitions:
            if self.strict and name.name in self.kept and not self._follows(equation):
                line = definitions[name.name].equation.sign.span.line
                raise self.error(
                    equation, f"this differs from the {name.tex} of line {line}: rename one, {_SKIP}"
                )
        elif (
            self.strict
            or (
                isinstance(left, tree.Call)
                and own
                and own <= self.kept - {*definitions, *names(equation.right)}
            )
        ) and not self._follows(equation):
            raise self.error(equation, f"this equation defines nothing: leave one name on its left, {_SKIP}")

    def _follows(self, equation: Equation) -> bool:
        return Judge(self.model).attempt(sides_of(equation)).verdict == "proved"

    def _check_weights(self, definition: Definition) -> None:
        """Weights that are never used are the sign of a misspelt name."""
        definitions = self.scope.definitions
        above = closure([definition.name], definitions) - self.kept
        read = [ref for name in sorted(above & definitions.keys()) for ref in refs(definitions[name].body)]
        lost = [r for r in read if r.name in above - definitions.keys() and r.style.letter in TRAINED_LETTERS]
        if lost and not definition.parameters:
            raise self.error(
                definition.equation,
                f"{definition.head.tex} does not reach the loss, so {lost[0].tex} would not be trained: "
                "use it by this name, or confirm the loss with --loss",
            )

    def _check_order(self) -> None:
        """A definition from an earlier section must not be given a later value of what it reads."""
        definitions = self.scope.definitions
        for equation in filter(self._is_forward, self.notes.equations):
            name = target(equation)
            taken = definitions.get(name.name) if name else None
            if taken is None or taken.equation.origin != NOTES or equation in self.scope.equations:
                continue
            for reader in (d for d in definitions.values() if d.name in self.kept and taken.name in d.reads):
                if equation.position < reader.equation.position < taken.equation.position:
                    line = equation.sign.span.line
                    raise self.error(
                        taken.equation, f"{taken.head.tex} is also defined on line {line}: rename one"
                    )

    def _restatements(self) -> Iterator[str]:
        for rival in () if self.strict else self.scope.rivals:
            taken = self.scope.definitions.get(rival.name)
            if taken is None or taken.name not in self.kept or taken.equation.chain == rival.equation.chain:
                continue
            if taken.equation.origin == NOTES and not self._follows(rival.equation):
                yield f"{taken.head.tex} is as on line {taken.equation.sign.span.line}"

    def _other_models(self) -> Iterator[str]:
        adopted = {d.equation for d in self.scope.definitions.values()} | set(self.scope.equations)
        if self.scope.equations and any(
            e not in adopted and self._is_forward(e) for e in self.notes.equations
        ):
            first, last = (self.scope.equations[n].sign.span.line for n in (0, -1))
            yield f"of several models, the one on lines {first} to {last} is meant"


def _is_update(equation: Equation) -> bool:
    """`W ← W − η g`."""
    left = equation.left
    again = equation.sign.kind == "<-" or left in refs(equation.right)
    return (
        isinstance(left, Ref)
        and left.style.letter in TRAINED_LETTERS
        and again
        and isinstance(equation.right, tree.Add)
    )
