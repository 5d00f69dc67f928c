"""The model of a forward pass, by the conventions that its author took for granted."""

from dataclasses import replace

from symbp.notes.forward.shapes import customary_shapes, fact, loss_numbers
from symbp.notes.meaning.models import Model
from symbp.notes.names.equations import Notes
from symbp.notes.names.resolution import Resolver
from symbp.notes.names.symbols import WEIGHTS
from symbp.notes.names.terms import Applied, Ref, Transposed, bare, free_letters, refs, rewrite, rewrite_refs
from symbp.notes.prose import Fact
from symbp.notes.scoping.scopes import Scope
from symbp.notes.syntax import parse, tree
from symbp.notes.syntax.tree import JUXTAPOSED, Node, walk

# Each loss of a guess and a truth: in words, of arrays, and of two numbers.
_SQUARED = ("the mean squared error", r"\mathrm{mean}((GUESS - TRUTH)^{\odot 2})", "(GUESS - TRUTH)^2")
_ABSOLUTE = ("the mean absolute error", r"\mathrm{mean}(\mathrm{abs}(GUESS - TRUTH))", "|GUESS - TRUTH|")
_BITS = r"TRUTH \odot \log(GUESS) + (1 - TRUTH) \odot \log(1 - GUESS)"
_BINARY = (
    "the mean binary cross-entropy",
    rf"-\mathrm{{mean}}({_BITS})",
    "-(" + _BITS.replace("odot", "times") + ")",
)
_ENTROPY = ("the summed cross-entropy", r"-\mathrm{sum}(TRUTH \odot \log(GUESS))", _BINARY[2])
_LOSSES = {"mse": _SQUARED, "mae": _ABSOLUTE, "bce": _BINARY, "ce": _ENTROPY, "crossentropy": _ENTROPY}


class Conventions:
    """`model` is the reading of `scope` that custom suggests, and `remarks` tell what that assumed."""

    def __init__(self, scope: Scope, notes: Notes, forward_only: bool) -> None:
        self.notes = notes
        self.remarks: list[str] = []
        scope = _as_layer(scope)
        self.model = Model(scope)
        # Notes that go on to differentiate show their shapes in doing so.
        if forward_only and (shapes := customary_shapes(self.model)):
            scope = replace(scope, facts=[*scope.facts, *shapes])
            self.model = Model(scope)
        for name in scope.definitions:
            self._write_out_losses(name)
            self._mend_products(name)
        if scope.loss and scope.loss.name in scope.definitions:
            self._total(scope.loss.name)

    def _try(self, name: str, body: Node, *facts: Fact) -> bool:
        """Take `body` as the definition of `name`, if it can be read."""
        scope = self.model.scope
        scope = replace(scope, facts=[*scope.facts, *facts])
        model = Model(scope.supposing(replace(scope.definitions[name], body=body)))
        if name in model.bodies and name not in model.gaps:
            self.model = model
        return self.model is model

    def _write_out_losses(self, name: str) -> None:
        """`MSE(ŷ, y)` and its like, where the notes give them no formula."""
        definitions = self.model.scope.definitions
        for call in walk(definitions[name].body):
            if not isinstance(call, Applied) or call.function.name in definitions or len(call.arguments) != 2:
                continue
            loss = _LOSSES.get(call.function.name.lower().replace("-", "").removesuffix("loss"))
            truths = [a for a in call.arguments if isinstance(a, Ref) and a.name not in definitions]
            if loss is not None and len(truths) == 1:
                self._write_out(name, call, loss, truths[0])

    def _write_out(self, name: str, call: Applied, loss: tuple[str, str, str], truth: Ref) -> None:
        words, of_arrays, of_numbers = loss
        guess = next(a for a in call.arguments if a is not truth)
        if is_scalar := all(self._rank(ref) == 0 for ref in refs(guess)):
            words = words.replace("mean ", "").replace("summed", "binary")
        if loss in (_BINARY, _ENTROPY) and not self._is_probability(guess):
            squash = "softmax" if loss is _ENTROPY and not is_scalar else "sigmoid"
            guess, words = tree.Call(squash, (guess,)), f"{words} after a {squash}"
        facts = [fact(truth, "distribution")] if loss is _ENTROPY and not is_scalar else []
        formula = self._formula(of_numbers if is_scalar else of_arrays, guess, truth)
        body = rewrite(self.model.scope.definitions[name].body, lambda p: formula if p == call else p)
        if self._try(name, body, *facts):
            self.remarks.append(f"{call.function.tex} is {words}")

    def _formula(self, latex: str, guess: Node, truth: Ref) -> Node:
        latex = latex.replace("GUESS", r"\mathrm{guess}").replace("TRUTH", r"\mathrm{truth}")
        parts = {"guess": guess if isinstance(guess, Ref) else tree.Bracket(guess), "truth": truth}
        formula = Resolver(self.notes.usage).term(parse(latex)[0].sides[0])
        return tree.Bracket(rewrite_refs(formula, lambda ref: parts[ref.name]))

    def _rank(self, ref: Ref) -> int:
        signature = self.model.table.signatures.get(ref.name)
        return signature.rank - len(ref.indices) if signature else 0

    def _is_probability(self, node: Node) -> bool:
        """Whether it is anything but the plain result of a linear layer."""
        definitions = self.model.scope.definitions
        body = definitions[node.name].body if isinstance(node, Ref) and node.name in definitions else node
        return not isinstance(bare(body), tree.Add | tree.Product)

    def _mend_products(self, name: str) -> None:
        """Where it cannot be read otherwise, `f * c` is entry by entry, as in NumPy."""
        written = self.model.scope.definitions[name].body
        body = rewrite(written, _entrywise_star)
        if name in self.model.gaps and body != written and self._try(name, body):
            self.remarks.append("* goes entry by entry")

    def _total(self, name: str) -> None:
        """A loss that is written entry by entry, under a bare Σ or none, is the sum of its entries."""
        written = self.model.scope.definitions[name].body
        body = rewrite(written, _entrywise_logarithm)
        if body == written and name not in self.model.gaps:
            return
        numbers = loss_numbers(self.model, self.model.scope.definitions[name]) if body == written else ()
        if any(self._try(name, written, *facts) for facts in numbers):
            return
        if (summed := rewrite(body, _whole_sum)) != written and self._try(name, summed):
            self.remarks.append("the loss's products with logarithms, and its bare sums, go entry by entry")
        elif _is_entrywise(summed) and self._try(name, tree.Call("sum", (summed,))):
            self.remarks.append("the loss is the sum of its entries")


def _as_layer(scope: Scope) -> Scope:
    """Notes that only define functions, such as `FFN(x) = …`, are about the one that no other calls."""
    definitions = scope.definitions.values()
    if any(not d.parameters and not d.backward for d in definitions) or scope.loss:
        return scope
    tops = [d for d in definitions if not any(d.name in other.reads for other in definitions)]
    return scope.supposing(replace(tops[-1], parameters=())) if tops else scope


def _entrywise_star(node: Node) -> Node:
    if not isinstance(node, tree.Product) or any(r.style.letter in WEIGHTS for r in refs(node)):
        return node
    return replace(node, operators=tuple("odot" if sign == "*" else sign for sign in node.operators))


def _entrywise_logarithm(node: Node) -> Node:
    """`Y log A` is no matrix product."""
    if not isinstance(node, tree.Product) or len(node.factors) != 2 or node.operators[0] not in JUXTAPOSED:
        return node
    weight, log = node.factors
    if not isinstance(log, tree.Call) or log.name not in ("log", "ln") or isinstance(weight, Transposed):
        return node
    matrices = any(r.style.letter in ("Y", "T") and not r.indices for r in refs(weight))
    return replace(node, operators=("odot",)) if matrices and not free_letters(log) else node


def _whole_sum(node: Node) -> Node:
    if (
        isinstance(node, tree.BigOperator)
        and node.kind == "sum"
        and not node.below
        and not free_letters(node.body)
    ):
        return tree.Call("sum", (node.body,), span=node.span)
    return node


def _is_entrywise(body: Node) -> bool:
    """Whether no term is a total already, which a sum over the entries would count many times."""
    totals = tree.Norm | tree.BigOperator | Transposed
    return not any(
        isinstance(part, totals) or getattr(part, "name", "") in ("sum", "mean", "trace", "norm")
        for part in walk(body)
    )
