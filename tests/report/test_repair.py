"""Each kind of mistake is named, and mended with the least change."""

from functools import cache
from types import SimpleNamespace

import pytest
from sympy import Rational, S, Symbol, nan

from symbp.counterexamples import Point
from symbp.explain.repair import diagnose, repairer
from symbp.explain.repair.retyping import respelt, retyped
from symbp.explain.repair.trees import divisors, power, weight
from symbp.kernel import Proof
from symbp.network import Cases, Claim, D, Index, Indicator, Network, Size, Sum, log, relu, softmax, tanh
from symbp.network.expressions import add
from symbp.network.expressions import multiply as mul
from symbp.networks import load
from symbp.printing.tex import tex
from symbp.verdicts import decide

ONE, MINUS = S.One, S.NegativeOne


def minus(a, b):
    return add(S(a), mul(MINUS, b))


def tied():
    net = Network("tied")
    n, m = net.sizes("n m")
    i, j = Index("i", n), Index("j", m)
    x, W = net.input("x", i), net.parameter("W", j, i)
    z = net.define("z", j, Sum(W[j, i] * x[i], i))
    h = net.define("h", j, relu(z[j]))
    r = net.define("r", i, Sum(W[j, i] * h[j], j))
    net.loss("L", Sum((r[i] - x[i]) ** 2, i) / 2)
    return net


@cache
def scope(name, **options):
    """A network's quantities, sizes and indices as attributes."""
    net = tied() if name == "tied" else load(name, **options)
    names = {s: Size(s) for s in net.size_names} | net.functions | {q: net[q] for q in net.quantities}
    return SimpleNamespace(net=net, **names)


def watermelon_cases():
    s = scope("watermelon")
    i, h, j, u = Index("i", s.d), Index("h", s.q), Index("j", s.l), Symbol("u")
    b, g, e, w, x, f, E = s.b[h], s.g[j], s.e[h], s.w[h, j], s.x[i], s.f, s.E
    slope, back, y, out = mul(b, minus(1, b)), Sum(mul(g, w), j), s.y[j], s.y_hat[j]
    alpha, gamma = s.alpha[h], s.gamma[h]
    for row in [
        (D(E, s.v[i, h]), mul(x, e), "sign", "factor $-1$", "-x_{i} e_{h}"),
        (D(E, out), minus(y, out), "sign", "sign", r"\hat{y}_{j} - y_{j}"),
        (D(E, out), mul(S(2), minus(out, y)), "factor", "too large by a factor $2$", r"\hat{y}_{j} - y_{j}"),
        (D(E, w), mul(MINUS, g), "factor", "a factor $b_{h}$ is missing", "-g_{j} b_{h}"),
        (D(E, w), mul(MINUS, g, b, b), "factor", "$b_{h}$ does not belong", "-g_{j} b_{h}"),
        (D(E, w), mul(MINUS, g, alpha), "symbol", r"$\alpha_{h}$ should be $b_{h}$", "-g_{j} b_{h}"),
        (e, mul(MINUS, slope, g, w), "missing sum", "over $j$ is missing, and the sign is wrong", None),
        (D(b, alpha), f.prime(add(alpha, gamma)), "term sign", r"$\gamma_{h}$ has the wrong sign", None),
        (D(b, alpha), f(minus(alpha, gamma)), "symbol", "should be $f'(", None),
        (D(b, alpha), f.prime(b), "symbol", r"should be $f'(\alpha_{h} - \gamma_{h})$", None),
        (e, mul(slope, g, w), "missing sum", "a sum over $j$ is missing", None),
        (e, mul(slope, Sum(mul(g, w), j, 1, s.q)), "limit", "run to $l$, not $q$", None),
        (e, mul(slope, Sum(mul(g, w), j, 2, s.l)), "limit", "start at $1$, not $2$", None),
        (e, mul(slope, Sum(mul(g, s.w[j, h]), j)), "index", "$w_{jh}$ should be $w_{hj}$", None),
        (e, mul(slope, Sum(g, j)), "factor", "a factor $w_{hj}$ is missing inside the sum", None),
        (e, mul(b, back), "factor", "a factor $1 - b_{h}$ is missing", None),
        (
            e,
            mul(b, add(ONE, b), Sum(mul(g, s.w[j, h]), j)),
            "term sign",
            "sign, and the indices are swapped",
            None,
        ),
        (D(out, s.b[h]), minus(mul(w, out), out), "bracket", "a bracket is missing", None),
        (D(E, w), mul(MINUS, g, alpha, gamma), "symbol", r"\alpha_{h}$ should be $b_{h}$", None),
        (e, back, "factor", "is missing", None),
        (e, mul(minus(1, power(b, 2)), back), "symbol", "$1 - b_{h}^{2}$ should be", None),
        (D(E, s.theta[j]), Sum(g, j), "extra sum", "no sum over $j$", "g_{j}"),
        (f.prime(u), minus(f(u), minus(1, f(u))), "operator", "should multiply", "f(u) (1 - f(u))"),
        (f(mul(MINUS, u)), mul(MINUS, f(u)), "missing term", "the term $1$", "1 - f(u)"),
        (tanh(u), minus(mul(S(2), f(u)), ONE), "factor", "$u$ should be $2 u$", None),
        (D(E, out), add(minus(out, y), s.theta[j]), "extra term", r"$\theta_{j}$ does not belong", None),
        (
            D(E, w),
            minus(mul(b, out, minus(1, out), out), mul(out, minus(1, out), y)),
            "bracket",
            "$b_{h}$ should multiply",
            None,
        ),
    ]:
        yield s.net, Claim(*row[:2]), *row[2:]


def norm_cases():
    s = scope("layernorm")
    i, j = Index("i", s.n), Index("j", s.n)
    h, u, spread = s.h[i], s.x_hat[i], add(s.v, s.epsilon)
    root, mean = power(spread, -S.Half), mul(power(s.n, -1), Sum(s.h[j], j))
    along = mul(power(s.n, -1), u, Sum(mul(s.h[j], s.x_hat[j]), j))
    moment = Sum(mul(s.h[j], minus(s.x[j], s.mu)), j)
    for row in [
        (D(s.mu, s.x[i]), ONE, "factor", r"\frac{1}{n}", r"\frac{1}{n}"),
        (D(s.L, s.v), mul(-S.Half, moment, root), "exponent", r"should be $-\frac{3}{2}$", None),
        (D(s.L, s.x[i]), mul(root, minus(add(h, mean), along)), "term sign", "wrong sign", None),
        (D(s.L, s.x[i]), mul(root, minus(minus(h, Sum(s.h[j], j)), along)), "factor", r"\frac{1}{n}", None),
        (D(s.L, s.x[i]), mul(root, minus(h, along)), "path", r"$x_{i}$ → $\mu$ → $L$", None),
    ]:
        yield s.net, Claim(*row[:2]), *row[2:]
    s = scope("rmsnorm")
    diagonal = mul(s.h[i], power(s.r, -1), minus(1, mul(power(s.x_hat[i], 2), power(s.n, -1))))
    yield s.net, Claim(D(s.L, s.x[i]), diagonal), "path", "the other entries, through $r$", None
    s = scope("batchnorm")
    i, k, j = Index("i", s.m), Index("k", s.m), Index("j", s.n)
    by_n = [
        mul(power(s.n, -1), Sum(s.g[k, j], k)),
        mul(power(s.n, -1), s.x_hat[i, j], Sum(mul(s.g[k, j], s.x_hat[k, j]), k)),
    ]
    right = mul(s.gamma[j], power(add(s.v[j], s.epsilon), -S.Half), minus(minus(s.g[i, j], by_n[0]), by_n[1]))
    yield s.net, Claim(D(s.L, s.x[i, j]), right), "symbol", "$n$ should be $m$, throughout", None
    l = Index("l", s.n)
    yield s.net, Claim(D(s.mu[j], s.x[i, l]), S.Zero), "other", "where $j$ is not $l$", None


def sequence_cases():
    s = scope("rnn")
    t, j, l, k = Index("t", s.T), Index("j", s.q), Index("l", s.q), Index("k", s.m)
    late = Sum(mul(s.delta[t, j], s.h[t, l]), t)
    yield s.net, Claim(D(s.L, s.W[j, l]), late), "off by one", "should be $h^{(t-1)}_{l}$", None
    yield s.net, Claim(D(s.L, s.b[j]), s.delta[t, j]), "missing sum", "over $t$", None
    own = Sum(mul(s.V[k, j], s.g[t, k]), k)
    claim = Claim(D(s.L, s.h[t, j]), own, conditions=(Indicator(t, "<", s.T),))
    yield s.net, claim, "path", "→ $z^{(t+1)}_{j}$ →", None
    later = Claim(D(s.L, s.z[t, j]), mul(minus(1, power(s.h[t, j], 2)), own), conditions=claim.conditions)
    yield s.net, later, "path", "is forgotten", None
    s = scope("conv1d", stride=2)
    t, k = Index("t", 0, s.T - 1), Index("k", 0, s.K - 1)
    yield s.net, Claim(D(s.L, s.w[k]), Sum(mul(s.g[t], s.x[t + k]), t)), "index", "2t", None


def other_cases():
    s = scope("softmax")
    j, k = Index("j", s.m), Index("k", s.m)
    chain = mul(D(s.L, s.p[j]), D(s.p[j], s.z[j]))
    yield s.net, Claim(D(s.L, s.z[j]), chain), "missing sum", "only the term with $k$ equal to $j$", None
    yield s.net, Claim(D(s.L, s.z[j]), s.p[j]), "missing term", "$-y_{j}$", "p_{j} - y_{j}"
    x = s.x[Index("i", s.n)]
    yield (
        s.net,
        Claim(D(s.L, s.W[j, x.indices[0]]), minus(mul(x, s.p[j]), s.y[j])),
        "bracket",
        "misplaced",
        None,
    )
    jacobian = mul(s.p[j], minus(Indicator(j, "=", k), s.p[j]))
    yield s.net, Claim(D(s.p[j], s.z[k]), jacobian), "index", "$p_{j}$ should be $p_{k}$", None
    yield s.net, Claim(D(s.p[j], s.z[k]), mul(s.p[j], minus(1, s.p[j]))), "other", "where $j$ is $k$", None
    same, other = Indicator(j, "=", k), Indicator(j, "!=", k)
    cases = Cases(other, mul(s.p[j], minus(1, s.p[j])), same, mul(MINUS, s.p[j], s.p[k]))
    yield s.net, Claim(D(s.p[j], s.z[k]), cases), "order", "the two cases are swapped", None
    sloped = mul(minus(s.p[j], s.y[j]), s.p[j], minus(1, s.p[j]))
    yield s.net, Claim(D(s.L, s.z[j]), sloped), "factor", "$p_{j} (1 - p_{j})$ does not belong", None
    i = x.indices[0]
    traded = mul(D(s.L, s.z[i]), s.x[j])
    yield s.net, Claim(D(s.L, s.W[j, i]), traded), "index", "have each other's index", None
    s = scope("tied")
    i, j = Index("i", s.n), Index("j", s.m)
    decoder = mul(minus(s.r[i], s.x[i]), s.h[j])
    yield s.net, Claim(D(s.L, s.W[j, i]), decoder), "path", "$W_{ji}$ → $z_{j}$ → $L$", None
    yield s.net, Claim(D(s.L, s.z[j]), D(s.L, s.h[j])), "factor", "z_{j} > 0", None


CASES = [*watermelon_cases(), *norm_cases(), *sequence_cases(), *other_cases()]


@pytest.mark.parametrize(
    ("net", "claim", "kind", "words", "written"), CASES, ids=[f"{c[0].name}-{c[2]}" for c in CASES]
)
def test_a_mistake_is_named_and_mended(net, claim, kind, words, written):
    found = diagnose(net, claim)
    assert (found.kind, words in found.words) == (kind, True), found
    assert isinstance(decide(net, Claim(claim.left, found.repaired, claim.ranges, claim.conditions)), Proof)
    assert written in (None, tex(found.repaired, net))


def test_the_order_of_the_factors_is_kept():
    s = scope("watermelon")
    h, j = Index("h", s.q), Index("j", s.l)
    for factors in ([s.g[j], s.b[h]], [s.b[h], s.g[j]]):
        found = diagnose(s.net, Claim(D(s.E, s.w[h, j]), mul(*factors)))
        assert list(found.repaired.args) == [-1, *factors]


def test_matrices_are_spoken_of_as_wholes():
    s = scope("rnn")
    t, j, l = Index("t", s.T), Index("j", s.q), Index("l", s.q)
    claim = Claim(D(s.z[t, j], s.h[t - 1, l]), s.W[l, j], (j.range, l.range))
    found = diagnose(s.net, claim, matrix=True)
    assert (found.kind, found.repaired) == ("transpose", s.W[j, l])
    assert found.words == "$W$ should not be transposed"


def test_a_transpose_belongs_to_the_whole_gradient():
    net = Network("square")
    n = net.sizes("n")
    i, j, k = (Index(name, n) for name in "ijk")
    A, B = net.input("A", i, j), net.input("B", i, j)
    C = net.define("C", A @ B.T)
    L = net.loss("L", of=C)
    found = diagnose(net, Claim(D(L, B[i, j]), Sum(mul(D(L, C[i, k]), A[k, j]), k)), matrix=True)
    assert found.words == r"$\frac{\partial L}{\partial C}$ lacks a transpose"


def test_a_term_may_lack_a_factor_that_its_bracket_is_divided_by():
    net = Network("mean")
    n = net.sizes("n")
    i = Index("i", n)
    x, c = net.input("x", i), net.parameter("c")
    right = mul(S(2), power(n, -1), minus(c, Sum(x[i], i)))
    found = diagnose(net, Claim(2 * Sum(c - x[i], i) / n, right))
    assert found.words == "a factor $n$ is missing from $c$"


def test_a_repair_brings_in_no_denominator_of_its_own():
    net = Network("two steps")
    u, w, x1, x2 = net.parameter("u"), net.parameter("w"), net.input("x1"), net.input("x2")
    a = net.define("a", tanh(u * x1))
    b = net.define("b", tanh(w * a + u * x2))
    L = net.loss("L", b**2 / 2)
    for right in (mul(b, minus(1, power(b, 2)), x2), mul(x2, b, minus(1, power(b, 2)))):
        found = diagnose(net, Claim(D(L, u), right))
        assert (found.kind, divisors(found.repaired)) == ("path", set())


def test_a_sum_along_the_wrong_axis_is_named_on_either_side():
    s = scope("softmax")
    j, k, i = Index("j", s.m), Index("k", s.m), Index("i", s.n)
    short = Sum(mul(D(s.L, s.z[k]), D(s.z[k], s.W[j, i])), k, 1, s.n)
    words = "the sum over $k$ should run to $m$, not $n$"
    assert diagnose(s.net, Claim(D(s.L, s.W[j, i]), short)).words == words
    assert diagnose(s.net, Claim(short, mul(D(s.L, s.z[j]), s.x[i]))).words == f"on the left, {words}"


def test_labels_that_are_taken_for_one_hot():
    net = Network("batch")
    N, m = net.sizes("N m")
    r, j = Index("r", N), Index("j", m)
    z, y = net.input("z", r, j), net.target("y", r, j)
    p = net.define("p", softmax(z))
    L = net.loss("L", -Sum(Sum(y[r, j] * log(p[r, j]), j), r) / N)
    error, proviso = minus(p[r, j], y[r, j]), "if $y$ is one-hot, which is not stated"
    assert diagnose(net, Claim(D(L, z[r, j]), mul(power(N, -1), error))).words == f"this holds {proviso}"
    found = diagnose(net, Claim(D(L, z[r, j]), error))
    assert found.words == rf"a factor $\frac{{1}}{{N}}$ is missing, even {proviso}"
    assert isinstance(decide(net, Claim(D(L, z[r, j]), found.repaired)), Proof)


def test_a_side_past_mending_is_derived_afresh():
    s = scope("watermelon")
    h, j = Index("h", s.q), Index("j", s.l)
    for right in (add(power(s.theta[j], 5), power(s.gamma[h], 7), Rational(3, 7)), nan):
        found = diagnose(s.net, Claim(D(s.E, s.w[h, j]), right))
        assert found.kind == "other"
        assert found.repaired.doit(deep=False).expand() == -s.g[j] * s.b[h]


def test_numbers_alone_never_make_a_repair(monkeypatch):
    monkeypatch.setattr(repairer, "decide", lambda network, claim: None)
    net, claim, *_ = CASES[0]
    assert diagnose(net, claim).repaired is None


@pytest.mark.parametrize(
    ("written", "before", "after", "typed"),
    [
        (r"-\eta\cdot g_j", r"-\eta g_j", r"\eta g_j", r"\eta\cdot g_j"),
        (r"g\cdot b\cdot c", "g b c", "g c", r"g\cdot c"),
        (r"a\frac{x}{2s}", r"\frac{a x}{2 s}", r"\frac{a x}{s}", r"a\frac{x}{s}"),
        (
            r"\frac{a}{N}+\frac{b}{N}",
            r"\frac{1}{N} a + \frac{1}{N} b",
            r"\frac{1}{M} a + \frac{1}{M} b",
            r"\frac{a}{M}+\frac{b}{M}",
        ),
        (r"\left[1-f(u)\right]v", "(1 - f(u)) v", "(1 - f(-u)) v", r"\left[1-f(-u)\right]v"),
        ("a [z > 0]", "a [z > 0]", "a", "a"),
        ("a", "a", "a [z > 0]", "a [z > 0]"),
        (r"e_h{x}_i\frac{a}{b}({\eta }_h)", r"e_h x_i", r"-e_h x_i", r"-e_h x_i\frac{a}{b}(\eta_h)"),
        (r"a v^{-\frac{1}{2}}", r"\frac{a}{\sqrt{v}}", r"\frac{a}{v^{3/2}}", "a v^{-3/2}"),
        (r"A \, B", "A B", "A^T B", r"A^T \, B"),
        ("y - p", "y - p", "p - y", "p - y"),
        (r"a\eta", r"a \eta", r"a \eta b", r"a\eta b"),
    ],
)
def test_a_repair_is_typed_into_the_authors_own_text(written, before, after, typed):
    assert typed in list(retyped(written, before, after))


def test_a_repair_is_spelt_as_its_author_spells():
    ours = r"\left( \frac{\partial L}{\partial S} \right)^\top Q \odot A"
    assert respelt(ours, r"dK = Q \, dS^T \circ A") == r"dS^T Q \circ A"
    assert respelt(r"\sum_{j=1}^{n_{j}} a_j", "b = a_j") == r"\sum_j a_j"
    assert respelt(r"\sum_{j=1}^{m} a_j", "b = a_j") == r"\sum_{j=1}^{m} a_j"
    assert respelt(ours, r"\frac{\partial L}{\partial K} = Q^\top") == ours


def test_a_left_side_that_is_zero_is_not_explained_by_a_cancelling_edit():
    s = scope("watermelon")
    h, j = Index("h", s.q), Index("j", s.l)
    found = diagnose(s.net, Claim(D(s.b[h], s.theta[j]), mul(s.b[h], minus(1, s.b[h]))))
    assert (found.words, found.repaired) == ("the left side is $0$", 0)


def test_wrong_arithmetic_gets_its_value():
    found = diagnose(Network("numbers"), Claim(mul(Rational(3, 10), Rational(7, 10)), Rational(24, 100)))
    assert (found.words, found.repaired) == ("the left side comes to 0.21", None)


def test_the_work_is_bounded_for_a_long_side(monkeypatch):
    s = scope("watermelon")
    h, j = Index("h", s.q), Index("j", s.l)
    right = add(*(mul(S(n), power(s.b[h], n % 7 + 1), s.y[j], s.w[h, j]) for n in range(2, 150)))
    sizes, evaluate = [], Point.evaluate
    monkeypatch.setattr(Point, "evaluate", lambda p, e, at: sizes.append(weight(e)) or evaluate(p, e, at))
    assert diagnose(s.net, Claim(D(s.E, s.w[h, j]), right)).repaired is not None
    assert sum(sizes) < 600_000
