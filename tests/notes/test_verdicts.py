"""One small document for each kind of mistake and of notation. A line's verdicts follow its `%%`."""

import pytest
from notes_kit import judged

MU = r"\mu"
TANH = r"""
$$s_j = \sum_{i=1}^{n} A_{ji} x_i - c_j, \quad u_j = \tanh(s_j), \quad r_k = \sum_{j=1}^{m} B_{kj} u_j$$
$$E = \frac12 \sum_{k=1}^{p} (r_k - t_k)^2$$
"""
SOFTMAX = r"""
$$Z = \sum_{c=1}^{C} e^{s_c}, \quad q_a = \frac{e^{s_a}}{Z}, \quad J = -\sum_{c=1}^{C} t_c \log q_c$$
"""
DENSE = r"""
Vectors are columns: $x \in \mathbb{R}^n$, $c, t \in \mathbb{R}^m$ and $M \in \mathbb{R}^{m \times n}$.
$$s = M x + c, \quad u = \tanh(s), \quad E = \frac12 \|u - t\|^2$$
"""
NORM = r"""
With $\epsilon > 0$, the loss $L$ is some function of $u_i$.
$$\mu = \frac1n \sum_{i=1}^n x_i, \quad v = \frac1n \sum_{i=1}^n (x_i - \mu)^2$$
$$u_i = \frac{x_i - \mu}{\sqrt{v + \epsilon}}$$
"""


def d(top, by):
    return rf"\frac{{\partial {top}}}{{\partial {by}}}"


INDICES = {
    "sign": rf"""{TANH}
$${d("u_j", "c_j")} = 1 - u_j^2$$ %% refuted
$${d("u_j", "c_j")} = u_j^2 - 1$$ %% proved""",
    "missing sum": rf"""{TANH}
$${d("E", "u_j")} = (r_k - t_k) B_{{kj}}$$ %% refuted
$${d("E", "u_j")} = \sum_k (r_k - t_k) B_{{kj}}$$ %% proved""",
    "wrong limit": rf"""{TANH}
$${d("E", "u_j")} = \sum_{{k=1}}^{{m}} (r_k - t_k) B_{{kj}}$$ %% refuted""",
    "swapped indices": rf"""{TANH}
$${d("r_k", "u_j")} = B_{{jk}}$$ %% refuted""",
    "a sum binds its own index": rf"""{TANH}
$$\frac{{\partial}}{{\partial B_{{kj}}}} \left( \sum_{{j=1}}^m B_{{kj}} u_j \right) = u_j$$ %% proved""",
    "a wrong middle row": rf"""{TANH}
$${d("E", "B_{kj}")} = (r_k - t_k) u_j = (t_k - r_k) u_j = u_j (r_k - t_k)$$ %% proved refuted refuted""",
    "dots": r"""
$$z = \sum_{i=1}^n w_i x_i$$
$$z = w_1 x_1 + w_2 x_2 + \cdots + w_n x_n$$ %% proved""",
    "conditions": rf"""{SOFTMAX}
$${d("q_a", "s_b")} = -q_a q_b \qquad (a \neq b)$$ %% proved

# In general

$${d("q_a", "s_b")} = -q_a q_b$$ %% refuted
$${d("q_a", "s_b")} = q_a (\delta_{{ab}} - q_b)$$ %% proved""",
    "a stride": rf"""
$$y_i = \sum_{{k=0}}^{{K-1}} w_k x_{{3i+k}}, \quad i = 0, \dots, M-1$$
$${d("y_i", "w_k")} = x_{{3i+k}}$$ %% proved
$${d("y_i", "w_k")} = x_{{i+k}}$$ %% refuted""",
    "a size as a subscript": r"""
Let $x \in \mathbb{R}^n$.
$$\sum_{k=1}^{n} x_k = \sum_{k=1}^{n-1} x_k + x_n$$ %% proved""",
    "sample labels": rf"""
$$p^{{(i)}} = w x^{{(i)}}, \quad J = \sum_{{i=1}}^N (p^{{(i)}} - y^{{(i)}})^2$$
$${d("J", "w")} = 2 \sum_i (p^{{(i)}} - y^{{(i)}}) x^{{(i)}}$$ %% proved""",
    "layers told apart by their letters": rf"""
$$a_j = \sum_i w_{{ji}} x_i, \quad z_j = \tanh(a_j), \quad y_k = \sum_j w_{{kj}} z_j$$
$$E = \frac12 \sum_k (y_k - t_k)^2, \quad \delta_k = y_k - t_k$$
$$\delta_j = (1 - z_j^2) \sum_k w_{{kj}} \delta_k$$
$${d("E", "w_{ji}")} = \delta_j x_i$$ %% proved""",
    "primes": r"""
$$(e^{-x})' = -e^{-x}$$ %% proved
$$(\tanh(3x))' = 1 - \tanh^2(3x)$$ %% refuted""",
    "d beside the partial": rf"""
$$h = \tanh(x), \quad y = x h$$
$$\frac{{dy}}{{dx}} = {d("y", "x")} + {d("y", "h")} \frac{{dh}}{{dx}}$$ %% proved
$$\frac{{dy}}{{dx}} = h$$ %% refuted""",
    "a direct derivative that a total one counts": rf"""{NORM}
$${d("u_i", "x_i")} = \frac{{1}}{{\sqrt{{v + \epsilon}}}}$$ %% proved
$${d("L", "x_i")} = {d("L", "u_i")} {d("u_i", "x_i")} + {d("L", MU)} \frac1n """
    + rf"""+ {d("L", "v")} {d("v", "x_i")}$$ %% proved""",
    "a direct derivative alone": rf"""{SOFTMAX}
$${d("q_a", "s_a")} = q_a$$ %% undecided""",
    "a forgotten path": rf"""{NORM}
$${d("L", "x_i")} = {d("L", "u_i")} \frac{{1}}{{\sqrt{{v + \epsilon}}}}$$ %% refuted""",
}
MATRICES = {
    "transposes": rf"""{DENSE}
$$\delta = \nabla_s E = (u - t) \odot (1 - u \odot u)$$ %% proved
$$\nabla_x E = M^T \delta$$ %% proved
$$\nabla_x E = M \delta$$ %% refuted
$$\nabla_M E = x \delta^T$$ %% refuted""",
    "chains of Jacobians": rf"""{DENSE}
$${d("E", "M")} = {d("E", "s")} {d("s", "M")} = {d("E", "s")} x^T$$ %% proved proved
$${d("u", "s")} = \mathrm{{diag}}(1 - u \odot u)$$ %% proved
$${d("E", "M_{ij}")} = {d("E", "s_i")} x_j$$ %% proved""",
    "a Jacobian that is not diagonal": rf"""
Let $z \in \mathbb{{R}}^n$ and $p = \mathrm{{softmax}}(z)$.
$${d("p", "z")} = p \odot (1 - p)$$ %% refuted""",
    "inferred shapes and broadcasting": r"""
$$Y = X W + b$$
The loss $L$ is some function of $Y$.
$$dW = X^T dY$$ %% proved
$$db = \mathbf{1}^T dY$$ %% proved
$$dX = dY W$$ %% refuted""",
    "an inner product is a scalar": rf"""
$$z = w^T x + b, \quad L = (z - y)^2$$
$${d("L", "w")} = 2 (z - y) x$$ %% proved""",
    "differentials": r"""
Let $A \in \mathbb{R}^{n \times k}$, $B \in \mathbb{R}^{k \times m}$ and $P = A B$.
$$dP = dA \, B + A \, dB$$ %% proved""",
    "a consistent other layout": rf"""{DENSE}
$${d("E", "u")} = (u - t)^T$$ %% proved
$${d("E", "t")} = (t - u)^T$$ %% proved""",
    "a vector written out": rf"""{DENSE}
$$\begin{{bmatrix}} u_1 - t_1 \\ \vdots \\ u_m - t_m \end{{bmatrix}} = \nabla_u E$$ %% proved""",
    "any depth": r"""
For $l = 1, \dots, L$,
$$z^{(l)} = W^{(l)} a^{(l-1)}, \quad a^{(l)} = g(z^{(l)}), \quad C = \|a^{(L)} - y\|^2$$
$$\delta^{(l)} = \nabla_{z^{(l)}} C$$
$$\delta^{(l)} = (W^{(l+1)})^T \delta^{(l+1)} \odot g'(z^{(l)})$$ %% proved
$$\nabla_{W^{(l)}} C = \delta^{(l)} (a^{(l)})^T$$ %% refuted""",
    "through time": rf"""
$$a_t = w h_{{t-1}} + x_t, \quad h_t = \tanh(a_t), \quad L = \sum_{{t=1}}^T h_t^2$$
$${d("L", "w")} = \sum_{{t=1}}^T {d("L", "a_t")} h_{{t-1}}$$ %% proved
$${d("L", "w")} = \sum_{{t=1}}^T {d("L", "a_t")} h_t$$ %% refuted""",
}
RESTRAINT = {
    "a well-known function": rf"""
$$a = g(z), \quad E = (a - t)^2$$
$${d("E", "z")} = 2 (a - t) g'(z)$$ %% proved
$${d("E", "z")} = 2 (a - t) a (1 - a)$$ %% undecided
$${d("E", "z")} = 2 (a - t)$$ %% refuted""",
    "an unstated custom": rf"""{SOFTMAX}
$${d("J", "s_a")} = q_a - t_a$$ %% undecided
$${d("J", "s_a")} = t_a - q_a$$ %% refuted""",
    "a stated custom": rf"""{SOFTMAX}
We assume that $\sum_c t_c = 1$.
$${d("J", "s_a")} = q_a - t_a$$ %% proved""",
    "a symmetric matrix": r"""
Let $A \in \mathbb{R}^{n \times n}$, $x \in \mathbb{R}^n$ and $J = x^T A x$.
$$\nabla_x J = 2 A x$$ %% undecided""",
    "no path": rf"""
$$z = w x, \quad E = (a - t)^2$$
$${d("E", "w")} = {d("E", "z")} {d("z", "w")}$$ %% undecided
$${d("E", "w")} = 2 (a - t) x$$ %% undecided""",
    "an unread definition spoils only its own steps": rf"""
$$z = w x, \quad E = (a - t)^2$$
$$a = z \, \frac$$ %% unread
$${d("E", "a")} = 2 (a - t)$$ %% proved
$${d("E", "w")} = 0$$ %% undecided""",
    "an equation to solve": rf"""
$$E = (w x - t)^2$$
$${d("E", "w")} = 2 (w x - t) x = 0$$ %% proved undecided""",
    "a premise that is not used": rf"""
$$E = \sum_{{i=1}}^n (w x_i + b)^2$$
Since $\sum_i x_i = 0$, %% undecided
$${d("E", "b")} = 2 n b$$ %% undecided""",
    "a case in words": rf"""
$$a = \max(0, w x)$$
If the unit is active,
$${d("a", "w")} = x$$ %% undecided""",
    "assignments and shares": r"""
$$a = \tanh(x), \quad L = a + x^2$$
$$dx = 1 - a^2$$ %% undecided
$$dx = dx + 2 x$$ %% definition
$$x \leftarrow x - \eta \, dx$$ %% definition""",
    "a restatement that differs": rf"""
$$z = w x + b$$
$${d("z", "w")} = x$$ %% proved
Recall that $z = w x - b$. %% undecided
$${d("z", "b")} = 1$$ %% proved""",
    "two models": rf"""
# Linear
$$o = w x, \quad E = (o - t)^2$$
$${d("E", "w")} = 2 (o - t) x$$ %% proved
# Bounded
$$o = \tanh(w x)$$
$${d("E", "w")} = 2 (o - t) x$$ %% refuted""",
    "a worked example": rf"""
Take $w = 0.3$ and $x = 0.7$.
$$a = \tanh(w x) = 0.207$$ %% proved
$${d("a", "w")} = 0.670$$ %% proved
$${d("a", "x")} = 0.387$$ %% refuted""",
}
CASES = INDICES | MATRICES | RESTRAINT


@pytest.mark.parametrize("kind", CASES)
def test_verdicts(kind):
    judged(CASES[kind], network="none")
