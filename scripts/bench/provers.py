"""One prover on one problem, in a process of its own so that every cache is cold.

`python provers.py NAME` prints the processor time that building, differentiating and proving took, after the
imports, and whether each formula was proved. tensorgrad is a peer here only: symbp does not depend on it.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import sympy


def symbp_claims(name: str, chosen: slice = slice(None), **options: Any) -> Iterator[bool]:
    from symbp.kernel import Proof
    from symbp.networks import load
    from symbp.verdicts import decide

    network = load(name, **options)
    return (isinstance(decide(network, claim), Proof) for claim in network.claims[chosen])


def _tensorgrad_proves(loss: Any, *pairs: tuple[Any, Any]) -> Iterator[bool]:
    from tensorgrad import Zero

    for variable, closed_form in pairs:
        gradient = loss.grad(variable, {edge: edge for edge in variable.edges})
        yield isinstance((gradient - closed_form).full_simplify(), Zero)


def tensorgrad_textbook() -> Iterator[bool]:
    from tensorgrad import Variable, functions

    def f(t: Any) -> Any:  # with 1/(1 + exp(-t)), tensorgrad proves none of the four
        return (1 + functions.tanh(t / 2)) / 2

    i, h, j = sympy.symbols("i h j")
    x, v, gamma = Variable("x", i), Variable("v", i, h), Variable("gamma", h)
    y, w, theta = Variable("y", j), Variable("w", h, j), Variable("theta", j)
    b = f(v @ x - gamma)
    y_hat = f(w @ b - theta)
    g = y_hat * (1 - y_hat) * (y - y_hat)
    e = b * (1 - b) * (w @ g)
    loss = functions.frobenius2(y_hat - y) / 2
    return _tensorgrad_proves(loss, (w, -g * b), (theta, g), (v, -e * x), (gamma, e))


def tensorgrad_attention() -> Iterator[bool]:
    """An easier problem than ours: a linear loss, and no 1/√d."""
    from tensorgrad import Variable, functions

    n, m, d, p = sympy.symbols("n m d p")
    Q, K, V, dO = Variable("Q", n, d), Variable("K", m, d), Variable("V", m, p), Variable("dO", n, p)
    dot = functions.dot
    P = functions.softmax(dot(Q, K, "d"), "m")
    O = dot(P, V, "m")
    dS = P * (dot(dO, V, "p") - functions.sum(dO * O, "p"))
    return _tensorgrad_proves(
        functions.sum(O * dO), (Q, dot(dS, K, "m")), (K, dot(dS, Q, "n")), (V, dot(P, dO, "n"))
    )


def sympy_textbook(d: Any, q: Any, l: Any) -> Iterator[bool]:
    """SymPy's own `Sum`, `diff` and `simplify`, at the first entry of each parameter."""
    x, y, v, gamma, w, theta = map(sympy.IndexedBase, ("x", "y", "v", "gamma", "w", "theta"))

    def total(term: Callable[[Any], Any], size: Any) -> Any:
        k = sympy.Dummy(integer=True)
        return (
            sum(map(term, range(1, size + 1))) if isinstance(size, int) else sympy.Sum(term(k), (k, 1, size))
        )

    def b(h: Any) -> Any:
        return 1 / (1 + sympy.exp(gamma[h] - total(lambda i: v[i, h] * x[i], d)))

    def y_hat(j: Any) -> Any:
        return 1 / (1 + sympy.exp(theta[j] - total(lambda h: w[h, j] * b(h), q)))

    def g(j: Any) -> Any:
        return y_hat(j) * (1 - y_hat(j)) * (y[j] - y_hat(j))

    loss, e = (
        total(lambda j: (y_hat(j) - y[j]) ** 2, l) / 2,
        b(1) * (1 - b(1)) * total(lambda j: w[1, j] * g(j), l),
    )
    for entry, closed_form in (
        (theta[1], g(1)),
        (w[1, 1], -g(1) * b(1)),
        (gamma[1], e),
        (v[1, 1], -e * x[1]),
    ):
        yield sympy.simplify((loss.diff(entry) - closed_form).doit()) == 0


PROBLEMS: dict[str, Callable[[], Iterator[bool]]] = {
    "symbp textbook": partial(symbp_claims, "watermelon", slice(1, 7)),  # g, e and the four gradients
    "symbp attention": partial(symbp_claims, "attention"),
    "symbp mlp-4": partial(symbp_claims, "mlp", layers=4),
    "symbp mlp-40": partial(symbp_claims, "mlp", layers=40),
    "tensorgrad textbook": tensorgrad_textbook,
    "tensorgrad attention": tensorgrad_attention,
    "sympy symbolic": partial(sympy_textbook, *sympy.symbols("d q l", integer=True, positive=True)),
    "sympy small": partial(sympy_textbook, 2, 3, 2),
}


def main(name: str) -> None:
    import_module({"symbp": "symbp.verdicts"}.get(library := name.split()[0], library))
    # SymPy imports more of itself at the first sum and the first derivative. That is not proving.
    (sympy.exp(t := sympy.Dummy()) + t).diff(t)
    start = time.process_time()
    for proved in PROBLEMS[name]():
        print(json.dumps({"proved": bool(proved), "seconds": time.process_time() - start}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
