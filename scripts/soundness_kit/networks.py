"""Random networks, each with true claims from the backward rules of its layers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from soundness_kit.algebra import i, j, k, l, m, n, slope_of
from soundness_kit.trees import (
    Case,
    Span,
    Tree,
    Variable,
    bind,
    call,
    cases,
    direct,
    exp,
    holds,
    log,
    names,
    partial,
    put,
    span,
    sqrt,
    total,
    tree,
)

ACTIVATIONS = ("sigmoid", "tanh", "relu", "softplus", "f")
L, x, y, t, s = *names("entry", "L x y"), *names("index", "t s")
T, d = names("size", "T d")


@dataclass
class Layer:
    """`body` is the output at j. Given the output's gradient as a tree in j, `back` is the input's, in i."""

    size: Tree
    body: Tree
    back: Callable[[Tree], Tree]
    parameters: dict[str, Variable] = field(default_factory=dict)
    gradients: Callable[[Tree], list[tuple[Tree, Tree, tuple[Span, ...]]]] = lambda g: []


def _at(g: Tree, index: Tree) -> Tree:
    return put(g, {"j": index})


def _dense(random: Random, a: Tree, out: Tree, size: Tree, weight: Tree) -> Layer:
    width = random.choice((n, m, d))
    axes = (span(j, width), span(i, size))
    return Layer(
        width,
        total(weight[j, i] * a[i], i, size),
        lambda g: total(weight[j, i] * g, j, width),
        {weight.label: Variable(axes)},
        lambda g: [(weight[j, i], g * a[i], axes)],
    )


def _activation(random: Random, a: Tree, out: Tree, size: Tree, bias: Tree) -> Layer:
    name, shared = random.choice(ACTIVATIONS), random.random() < 0.3
    offset = bias if shared else bias[j]
    rate = slope_of(name, a[j] - offset)
    return Layer(
        size,
        call(name, a[j] - offset),
        lambda g: _at(g * rate, i),
        {bias.label: Variable(() if shared else (span(j, size),))},
        lambda g: [(offset, -total(g * rate, j, size) if shared else -(g * rate), (span(j, size),))],
    )


def _residual(random: Random, a: Tree, out: Tree, size: Tree, weight: Tree) -> Layer:
    axes = (span(j, size), span(i, size))
    return Layer(
        size,
        a[j] + total(weight[j, i] * a[i], i, size),
        lambda g: _at(g, i) + total(weight[j, i] * g, j, size),
        {weight.label: Variable(axes)},
        lambda g: [(weight[j, i], g * a[i], axes)],
    )


def _softmax(random: Random, a: Tree, out: Tree, size: Tree, _: Tree) -> Layer:
    body = exp(a[j]) / total(exp(a[k]), k, size)
    return Layer(size, body, lambda g: out[i] * (_at(g, i) - total(g * out[j], j, size)))


def _centre(random: Random, a: Tree, out: Tree, size: Tree, _: Tree) -> Layer:
    return Layer(size, a[j] - total(a[k], k, size) / size, lambda g: _at(g, i) - total(g, j, size) / size)


def _normalise(random: Random, a: Tree, out: Tree, size: Tree, _: Tree) -> Layer:
    length = sqrt(total(a[k] ** 2, k, size) + 1)
    return Layer(size, a[j] / length, lambda g: (_at(g, i) - out[i] * total(g * out[j], j, size)) / length)


def _running_sum(random: Random, a: Tree, out: Tree, size: Tree, _: Tree) -> Layer:
    return Layer(size, total(a[k], k, 1, j), lambda g: total(g, j, i, size))


def _difference(random: Random, a: Tree, out: Tree, size: Tree, _: Tree) -> Layer:
    body = a[j] - cases(holds(j, ">", 1), a[j - 1], 0)
    return Layer(size, body, lambda g: _at(g, i) - cases(holds(i, "<", size), _at(g, i + 1), 0))


_LAYERS = (*[_dense, _activation] * 3, _residual, _softmax, _centre, _normalise, _running_sum, _difference)


def _loss(random: Random, a: Tree, size: Tree) -> tuple[Tree, Tree]:
    """A loss, and its gradient in j."""
    return random.choice(
        [
            (total((a[j] - y[j]) ** 2, j, size) / 2, a[j] - y[j]),
            (total((y[j] - a[j]) ** 2, j, size) / size, 2 * (a[j] - y[j]) / size),
            (total(y[j] * call("softplus", a[j]), j, size), y[j] * call("sigmoid", a[j])),
            (log(total(exp(a[j]), j, size)), exp(a[j]) / total(exp(a[k]), k, size)),
            (bind("whole", span(j, size), a[j]), partial(L, a[j])),
        ]
    )


def feedforward(random: Random) -> Case:
    variables, sizes, layers = {"x": Variable((span(i, n),))}, [n], []
    values = [x, *names("entry", "a b c")[: random.choice((1, 2, 2, 3))]]
    for a, out, parameter in zip(values, values[1:], names("entry", "U V W"), strict=False):
        layers.append(layer := random.choice(_LAYERS)(random, a, out, sizes[-1], parameter))
        variables |= layer.parameters | {out.label: Variable((span(j, layer.size),), layer.body)}
        sizes.append(layer.size)
    loss, g = _loss(random, values[-1], sizes[-1])
    # A penalty on an earlier value is a second path to the loss.
    penalised = random.randrange(len(layers)) if random.random() < 0.3 else None
    if penalised is not None:
        loss += total(values[penalised][k] ** 2, k, sizes[penalised])
    variables |= {"y": Variable((span(j, sizes[-1]),)), "L": Variable((), loss)}
    claims = [(partial(L, values[-1][j]), g, (span(j, sizes[-1]),))]
    for depth in reversed(range(len(layers))):
        a, out, layer, own = values[depth], values[depth + 1], layers[depth], span(i, sizes[depth])
        g = partial(L, out[j]) if random.random() < 0.6 else g
        claims += [(partial(L, variable), right, axes) for variable, right, axes in layer.gradients(g)]
        back = layer.back(g) + 2 * a[i] if depth == penalised else layer.back(g)
        edge = random.choice((partial, direct))(out[j], a[i])
        chain = total(partial(L, out[j]) * edge, j, layer.size)
        claims += [(partial(L, a[i]), back, (own,))] * 2
        claims += [(partial(L, a[i]), chain + 2 * a[i] if depth == penalised else chain, (own,))]
        g = put(back, {"i": j})
    left, right, indices = random.choice(claims)
    return Case("networks", variables, left, right, indices, loss="L", true=True, largest=3)


def recurrence(random: Random) -> Case:
    """h[t] = f(z[t]), z[t] = W h[t − 1] + x[t], in scalars or vectors.

    The weights are shared or not, and the loss reads every step or only the last.
    """
    vector, shared, everywhere = (random.random() < 0.5 for _ in range(3))
    name, (h, z, W, c) = random.choice(ACTIVATIONS), names("entry", "h z W c")

    def state(array: Tree, step: Tree, unit: Tree = j) -> Tree:
        return array[step, unit] if vector else array[step]

    def weight(step: Tree, row: Tree, column: Tree) -> Tree:
        return W[(*([] if shared else [step]), *([row, column] if vector else []))]

    def units(body: Tree, index: Tree) -> Tree:
        return total(body, index, n) if vector else body

    def delta(step: Tree, unit: Tree = j) -> Tree:
        return partial(L, state(z, step, unit))

    steps, own = span(t, T), (span(j, n),) * vector
    error = units(state(h, t if everywhere else T) ** 2, j) / 2
    variables = {
        "x": Variable((steps, *own)),
        "c": Variable(own),
        "W": Variable((*(steps,) * (not shared), *own, *(span(k, n),) * vector)),
        "z": Variable((steps, *own), units(weight(t, j, k) * state(h, t - 1, k), k) + state(x, t)),
        "h": Variable(
            (span(t, 0, T), *own), cases(holds(t, "=", 0), c[j] if vector else c, call(name, state(z, t)))
        ),
        "L": Variable((), total(error, t, T) if everywhere else error),
    }
    rate, later = slope_of(name, state(z, t)), units(weight(t + 1, l, j) * delta(t + 1, l), l)
    inner, outer = holds(t, "<", T), delta(t) * state(h, t - 1, k)
    here = state(h, t) if everywhere else tree(0)
    claims = [
        (delta(t), rate * (here + later), [inner]),
        (delta(t), rate * cases(inner, here + later, state(h, t)), []),
        (delta(T), put(rate * state(h, t), {"t": T}), []),
        (partial(L, state(h, t)), here + later, [inner]),
        (partial(L, weight(t, j, k)), total(outer, t, T) if shared else outer, []),
        (partial(L, state(x, t)), delta(t), []),
        (partial(state(h, t), state(z, s, k)), tree(0), [holds(t, "<", s)]),
        (partial(state(z, t), state(h, s, k)), tree(0), [holds(t - 1, "<", s)]),
        (partial(L, c[j] if vector else c), put(later, {"t": tree(0)}), []),
        (partial(state(h, t), state(h, t - 1, k)), rate * weight(t, j, k), []),
        (partial(state(h, t), state(x, s, k)), tree(0), [holds(t, "<", s)]),
        (
            partial(state(h, t), state(h, s, k)),
            rate * units(weight(t, j, l) * partial(state(h, t - 1, l), state(h, s, k)), l),
            [holds(s, "<", t)],
        ),
    ]
    left, right, conditions = random.choice(claims)
    indices = (steps, span(s, T), *own, *(span(k, n),) * vector)
    return Case("recurrences", variables, left, right, indices, tuple(conditions), "L", true=True)


def coupled(random: Random) -> Case:
    """Two states that read each other at random lags, and a loss that reads one of them."""
    h, g, w = names("entry", "h g w")
    options = {h: [(g, 0), (g, 1), (h, 1), (h, 2)], g: [(h, 1), (h, 2), (g, 1)]}
    reads = {state: random.sample(sources, random.randint(1, 2)) for state, sources in options.items()}
    variables = {"x": Variable((span(t, T),)), "w": Variable()}
    for state, sources in reads.items():
        value = call(random.choice(("tanh", "f")), sum((w * u[t - lag] for u, lag in sources), x[t]))
        variables[state.label] = Variable((span(t, -1, T),), cases(holds(t, "<=", 0), 1, value))
    u, v = random.choice((h, g)), random.choice((h, g))
    loss = random.choice((u[T] ** 2, u[1] * u[T], total(u[t] ** 2, t, T), total(u[t] * u[t - 1], t, T)))
    variables["L"] = Variable((), loss)
    if random.random() < 0.4:  # whether a later entry can matter depends on the lags
        later = holds(s, ">=", t + random.randint(-2, 1))
        left, indices = partial(u[t], random.choice((v, x))[s]), (span(t, T), span(s, T))
        return Case("recurrences", variables, left, tree(0), indices, (later,), "L")
    paths = (
        cases(holds(s + lag, "<=", T), partial(L, reader[s + lag]) * direct(reader[s + lag], v[s]), 0)
        for reader, sources in reads.items()
        for source, lag in sources
        if source == v
    )
    right = sum(paths, direct(L, v[s]))
    return Case("recurrences", variables, partial(L, v[s]), right, (span(s, T),), (), "L", true=True)
