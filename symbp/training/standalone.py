"""A network's proved gradients as a readable NumPy module that needs no symbp."""

from collections.abc import Callable, Iterable, Sequence
from textwrap import indent

from sympy import Expr, Symbol

from symbp.network import Network, Partial, Size
from symbp.training.equations import EPSILON, EPSILON_NAMES, proved_equations
from symbp.training.plan import BATCH, Multiple, Ref, needed, operations, reads
from symbp.training.planner import plan_of
from symbp.training.spelling import Code, Names, Speller
from symbp.training.statements import Statements
from symbp.training.unrolling import depth_names, unrolled

_HELPERS = {
    "sigmoid": '''def sigmoid(u):
    """1 / (1 + exp(-u)), without overflow."""
    return np.exp(-np.logaddexp(0, -u))''',
    "softplus": '''def softplus(u):
    """log(1 + exp(u)), without overflow."""
    return np.logaddexp(0, u)''',
    "relu": """def relu(u):
    return np.maximum(u, 0)""",
    "erf": """def erf(u):
    return np.vectorize(math.erf, otypes=[float])(u)""",
    "at": '''def at(array, position, axis):
    """The slice at one position of an axis, or zeros past its ends."""
    inside = 0 <= position < array.shape[axis]
    return array.take(position, axis) if inside else np.zeros_like(array.take(0, axis))''',
    "gather": '''def gather(array, *positions):
    """array[positions], and 0 where a position is not a whole number within its axis."""
    inside, indices = True, []
    for position, length in zip(positions, array.shape):
        index = np.clip(np.rint(position), 0, length - 1).astype(int)
        inside = inside & (abs(index - position) < 1e-6)
        indices.append(index)
    return np.where(inside, array[tuple(indices)], 0)''',
}
_UPDATE = '''def update(params, grads, learning_rate):
    """The parameters after one step of gradient descent."""
    return {name: value - learning_rate * grads[name] for name, value in params.items()}'''
_RESERVED = (
    *_HELPERS,
    "np",
    "math",
    "ValueError",
    "params",
    "range",
    "reversed",
    "float",
    "len",
    "abs",
    "zip",
    "int",
    "tuple",
)
_FUNCTIONS = ("shapes", "forward", "loss", "gradients", "update")


def module_source(network: Network, depth: int = 2) -> str:
    """The module's text. `depth` counts the layers of a network that has a width for each."""
    return _Module(network, depth).source()


class _Module:
    def __init__(self, network: Network, depth: int) -> None:
        self.network, self.depth = network, depth
        self.equations = unrolled(network, proved_equations(network), depth)
        # A layer's equations stand as they are; a loss is averaged over samples.
        read = (q.body.variable.name for q in self.equations.given if isinstance(q.body, Partial))
        defined = {equation.name for equation in self.equations.forward if equation.loop is None}
        self.handed_on = [name for name in dict.fromkeys(read) if name in defined]
        self.plan = plan = plan_of(self.equations, self.equations.loss is not None, self.handed_on)
        self.names = Names([*_RESERVED, *_FUNCTIONS])
        for name in plan.shapes:  # the network's own names have the first choice
            if not name.startswith("#"):
                self.names.of(name)
        self.names.of(BATCH.name, "size", like="samples")
        self.speller = Speller(self.names)

    def source(self) -> str:
        functions = [*self._shapes(), *self._forward(), *self._loss(), self._gradients()]
        helpers = [text for name, text in _HELPERS.items() if name in self.speller.helpers]
        imports = "import math\n\n" * ("erf" in self.speller.helpers) + "import numpy as np"
        parts = [*helpers, *self._stand_ins(), *functions, *[_UPDATE] * bool(self.plan.parameters)]
        return "\n\n\n".join([f"{self._header()}\n\n{imports}", *parts]) + "\n"

    def _header(self) -> str:
        title = Names(()).of(self.network.name)
        depth = f" of {self.depth} layers" * bool(depth_names(self.network))
        lines = [f'"""The network {title}{depth} in NumPy. symbp proved its gradients for all sizes.', ""]
        plan = self.plan
        for name in (*plan.inputs, *plan.targets, *plan.parameters, *plan.constants):
            given = next(q for q in self.equations.given if q.name == name)
            role = given.role if given.body is None else "gradient of the loss"
            lines.append(f"    {self.names.of(name):<12} {self._shape(name):<20} {role}")
        if plan.assumptions:
            facts = (f"{self.names.of(a.name)}{str(a).removeprefix(a.name)}" for a in plan.assumptions)
            lines += ["", f"The proofs assume that {' and '.join(facts)}."]
        origin = self.equations.origin
        quantities, graph = origin.network.quantities, origin.network.graph
        loss = origin.network.loss_name or ""
        forward = [quantities[name] for name in graph.order if graph.reaches(name, loss)]
        forward = forward if plan.loss else [q for q in forward if q.name != loss]
        comments = [
            "Forward",
            *(f"  {q.entry} = {q.body}" for q in forward if q.body is not None),
            "Backward",
        ]
        comments += [f"  {line}" for line in str(origin).split("\n")]
        printable = ("".join(c if c.isprintable() else " " for c in line) for line in comments)
        return "\n".join([*lines, '"""', "", *(f"# {line}" for line in printable)])

    def _shape(self, name: str) -> str:
        lengths = [self.speller.spell(length).text for length in self.plan.shapes[name]]
        return f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"

    def _stand_ins(self) -> list[str]:
        bodies = ("np.tanh(u)", "1 - np.tanh(u) ** 2")
        note = '"""A stand-in: the proofs hold for any smooth function, given with its derivative."""'
        return [
            f"def {name}(u):\n    {note}\n    return {bodies[order]}"
            for name, (_, order) in self.speller.functions.items()
        ]

    def _shapes(self) -> list[str]:
        parameters = self.plan.parameters
        entries = [f"{_key(name)}: {self._shape(name)}" for name in parameters]
        lengths = (length for name in parameters for length in self.plan.shapes[name])
        sizes = dict.fromkeys(
            self.names.of(s.name, "size") for x in lengths for s in sorted(x.atoms(Size), key=str)
        )
        return [
            _function(
                "shapes",
                ["*", *sizes] if sizes else [],
                "The shape of each array in `params`.",
                [_returned(entries)],
            )
        ] * bool(parameters)

    def _forward(self) -> list[str]:
        if len(self.handed_on) > 1:
            outputs = ", ".join(map(self.names.of, self.handed_on))
            return [
                self._computing(
                    "forward", f"The outputs {outputs}.", self.handed_on, lambda _: f"return {outputs}"
                )
            ]
        if (output := self.plan.output) is None:
            return []
        about = (
            f"The output {self.names.of(self.equations.output or output)}, of shape {self._shape(output)}."
        )
        return [
            self._computing("forward", about, [output], lambda s: f"return {self._whole(s, output).text}")
        ]

    def _loss(self) -> list[str]:
        if (loss := self.plan.loss) is None:
            return []
        about = "The mean of the samples' losses."
        return [self._computing("loss", about, [loss.name], lambda s: f"return {self._mean(s, loss)}")]

    def _gradients(self) -> str:
        gradients = self.plan.gradients
        about = (
            "The gradients of `loss`."
            if self.plan.loss
            else "The gradients of any loss, from those handed down."
        )

        def result(statements: Statements) -> str:
            return _returned([f"{_key(name)}: {self._mean(statements, x)}" for name, x in gradients.items()])

        return self._computing("gradients", about, [x.name for x in gradients.values()], result)

    def _whole(self, statements: Statements, name: str) -> Code:
        return statements.code(Ref(name, tuple(map(str, range(len(self.plan.shapes[name]))))))

    def _mean(self, statements: Statements, total: Multiple) -> str:
        symbol = Symbol("total")
        formula = total.factor * symbol / (BATCH if self.plan.loss else 1)
        return self.speller.spell(formula, {symbol: self._whole(statements, total.name)}).text

    def _computing(self, name: str, about: str, results: list[str], end: Callable[[Statements], str]) -> str:
        plan, steps = self.plan, needed(self.plan.steps, results)
        self.speller.sizes = set()
        statements = Statements(plan, self.speller, steps, results)
        body = [*statements.lines, end(statements)]
        read = {*results, *(source for step in operations(steps) for source in reads(step))}
        data = [*plan.inputs, *(t for t in plan.targets if name != "forward" or t in read)]
        checks = self._checks(data)
        sizes, unknown = self._sizes(data)
        unpacked = [f"{self.names.of(p)} = params[{_key(p)}]" for p in plan.parameters if p in read]
        constants = [
            self.names.of(c) + f"={EPSILON}" * (c in EPSILON_NAMES) for c in plan.constants if c in read
        ]
        keywords = ["*", *unknown, *constants] if unknown or constants else []
        arguments = [*["params"] * bool(plan.parameters), *map(self.names.of, data), *keywords]
        return _function(
            name,
            arguments,
            about,
            [*self._lifted(name, data, keywords[1:]), *unpacked, *sizes, *checks, *body],
        )

    def _checks(self, data: Iterable[str]) -> list[str]:
        """NumPy notices most wrong shapes by itself, but not a length such as K + 2*T - 2."""
        lines = []
        for name in data:
            if not all(isinstance(length, Size) for length in self.plan.shapes[name]):
                array, shape = self.names.of(name), self._shape(name)
                lines += [
                    f"if {array}.shape != {shape}:",
                    f'    raise ValueError("{array} must have the shape {shape}")',
                ]
        return lines

    def _lifted(self, function: str, data: Sequence[str], keywords: Sequence[str]) -> list[str]:
        """As in the trainer, a matrix input may come as it stands."""
        plan = self.plan
        matrix = next((x for x in plan.inputs if plan.is_sampled(x) and len(plan.shapes[x]) > 2), None)
        if matrix is None:
            return []
        arguments = ["params"] * bool(plan.parameters) + [
            f"np.asarray({self.names.of(x)})[None]" for x in data
        ]
        arguments += [f"{name}={name}" for name in (keyword.split("=")[0] for keyword in keywords)]
        return [
            f"if {self.names.of(matrix)}.ndim == {len(plan.shapes[matrix]) - 1}:  # just one sample",
            f"    return {function}({', '.join(arguments)}){'[0]' * (function == 'forward')}",
        ]

    def _sizes(self, data: Iterable[str]) -> tuple[list[str], list[str]]:
        """Lines that read the sizes in use off the arrays' shapes; and those that must be passed instead."""
        arrays = {name: self.names.of(name) for name in data}
        arrays |= {name: f"params[{_key(name)}]" for name in self.plan.parameters}
        axes = [
            (x, f"{arrays[name]}.shape[{n}]") for name in arrays for n, x in enumerate(self.plan.shapes[name])
        ]
        axes.sort(key=lambda axis: not isinstance(axis[0], Size))
        wanted, found = set(self.speller.sizes), dict[Symbol, tuple[Expr, str]]()
        for length, text in axes * 2:
            if (
                len(new := length.free_symbols - found.keys()) == 1
                and length.diff(size := new.pop()).is_Integer
            ):
                found[size] = length, text
        for size in reversed(found):
            wanted |= found[size][0].free_symbols if size in wanted else set()
        lines, symbol = [], Symbol("length")
        for size, (length, text) in found.items():
            if size in wanted:
                slope = length.diff(size)
                value = self.speller.spell(symbol - length + slope * size, {symbol: Code(text)}).text
                lines.append(
                    f"{self.names.of(size.name, 'size')} = {value if slope == 1 else f'({value}) // {slope}'}"
                )
        return lines, sorted(self.names.of(size.name, "size") for size in wanted - found.keys())


def _key(name: str) -> str:
    return f'"{name}"' if name.isidentifier() else repr(name)


def _returned(entries: Sequence[str]) -> str:
    line = f"return {{{', '.join(entries)}}}"
    return line if len(line) < 80 else "\n".join(["return {", *(f"    {entry}," for entry in entries), "}"])


def _function(name: str, arguments: Sequence[str], about: str, body: Sequence[str]) -> str:
    return f"def {name}({', '.join(arguments)}):\n" + indent("\n".join([f'"""{about}"""', *body]), "    ")
