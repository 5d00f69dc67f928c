"""The functions that stand in for an abstract one in a counterexample."""

import pytest
import sympy
from sympy.parsing.sympy_parser import parse_expr

from symbp.counterexamples import Counterexample, Point
from symbp.kernel import Proof
from symbp.network import Claim, D, Network, log
from symbp.verdicts import decide

net = Network("cross-entropy")
f, z, y = net.function("f"), net.input("z"), net.target("y")
p = net.define("p", f(z))
L = net.loss("L", -y * log(p) - (1 - y) * log(1 - p))


def test_a_loss_that_needs_a_probability_is_decided():
    assert isinstance(decide(net, Claim(D(L, z), (p - y) / (p * (1 - p)) * f.prime(z))), Proof)
    assert isinstance(decide(net, Claim(D(L, z), (y - p) / (p * (1 - p)) * f.prime(z))), Counterexample)


@pytest.mark.parametrize("seed", range(6))
def test_a_stand_in_is_the_function_that_is_described(seed):
    point, u = Point(net, {}, seed), sympy.Symbol("u")
    values = [float(point.evaluate(e, {})) for e in (f(z), f.prime(z), D(f.prime(z), z))]
    described = parse_expr(point.draws.describe("f").removeprefix("f(u) = "), transformations="all")
    at = float(point.evaluate(z, {}))
    assert values == pytest.approx([float(described.diff(u, n).subs(u, at)) for n in range(3)])
