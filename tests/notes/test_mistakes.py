"""Each kind of mistake is refuted, named and repaired, and each kind of slip is only a warning."""

from notes_kit import judged, split_marks, table

from symbp import check

HIDDEN = r"""
$$s_j = \sum_{i=1}^{n} A_{ji} x_i - c_j, \quad u_j = \tanh(s_j), \quad r_k = \sum_{j=1}^{m} B_{kj} u_j$$
$$E = \frac12 \sum_{k=1}^{p} (r_k - t_k)^2$$
"""
INDEXED = r"""
== a sign
$$\pdv{E}{r_k} = t_k - r_k$$ %% refuted | [sign]
== a factor
$$\pdv{E}{B_{kj}} = 2 (r_k - t_k) u_j$$ %% refuted | [factor]
== a lost slope
$$\pdv{r_k}{s_j} = B_{kj}$$ %% refuted | [factor]
== the sign of one term
$$\pdv{u_j}{s_j} = 1 + u_j^2$$ %% refuted | [term sign]
== an exponent
$$\pdv{u_j}{s_j} = 1 - u_j^3$$ %% refuted | [exponent]
== a missing sum
$$\pdv{E}{u_j} = (r_k - t_k) B_{kj}$$ %% refuted | [missing sum]
== a sum too many
$$\pdv{E}{B_{kj}} = \sum_{k=1}^p (r_k - t_k) u_j$$ %% refuted | [extra sum]
== a limit that names another size
$$\pdv{E}{u_j} = \sum_{k=1}^{n} (r_k - t_k) B_{kj}$$ %% refuted
== swapped indices
$$\pdv{s_j}{x_i} = A_{ij}$$ %% refuted | [index]
== a wrong symbol
$$\pdv{r_k}{B_{kj}} = s_j$$ %% refuted | [symbol]
== a lost bracket
$$\pdv{E}{B_{kj}} = u_j r_k - t_k$$ %% refuted | [bracket]
== a tiny coefficient
$$\pdv{r_k}{u_j} = 1.000000000001 B_{kj}$$ %% refuted
"""
DENSE = r"""
Vectors are columns: $x \in \mathbb{R}^n$, $c, t \in \mathbb{R}^m$ and $M \in \mathbb{R}^{m \times n}$.
$$s = M x + c, \quad u = \tanh(s), \quad E = \frac12 \|u - t\|^2$$
$$g = \nabla_s E$$
== a missing transpose
$$\nabla_x E = M g$$ %% refuted | transpose is missing
== a transpose too many
$$\nabla_x E = M^T g^T$$ %% refuted | transpose
== factors in the wrong order
$$\nabla_M E = x^T g$$ %% refuted | order
== a lost entrywise slope
$$\nabla_c E = u - t$$ %% refuted
"""
OTHERS = r"""
== a transpose that the shapes cannot show
Let $Q \in \mathbb{R}^{n \times n}$, $x \in \mathbb{R}^n$, $y = Q x$ and $L = \|y\|^2$.
$$\nabla_x L = 2 Q y$$ %% refuted | [transpose]
== a forgotten path
$$h = \tanh(x), \quad y = x + h, \quad L = y^2$$
$$\pdv{L}{x} = 2 y (1 - h^2)$$ %% refuted
== a lost mean
$$J = \frac1N \sum_{i=1}^N (w x_i - y_i)^2$$
$$\pdv{J}{w} = 2 \sum_{i=1}^N (w x_i - y_i) x_i$$ %% refuted | [factor]
== the function for its derivative
$$a = f(z), \quad E = a^2$$
$$\pdv{E}{z} = 2 a f(z) z$$ %% refuted
== an index off by one
$$y_i = \sum_{k=0}^{K-1} w_k x_{i+k}, \quad i = 0, \dots, M-1$$
$$\pdv{y_i}{w_k} = x_{i+k+1}$$ %% refuted
== a sum that starts late
$$S = \sum_{i=1}^n w x_i$$
$$\pdv{S}{w} = \sum_{i=2}^n x_i$$ %% refuted | [limit]
== a root of a square
$$L = \sqrt{w^2}$$
$$\pdv{L}{w} = 1$$ %% refuted
"""
SLIPS = r"""
== an unclosed bracket
$$\pdv{E}{B_{kj}} = u_j (r_k - t_k$$ %% proved slip | never closed
== a bracket too many
$$\pdv{E}{B_{kj}} = u_j (r_k - t_k))$$ %% proved slip
== brackets of two kinds
$$\pdv{E}{B_{kj}} = u_j (r_k - t_k]$$ %% proved slip
== a lost partial
$$\frac{\partial r_k}{u_j} = B_{kj}$$ %% proved slip | \partial
== a subscript without its braces
$$\pdv{s_j}{x_i} = A_ji$$ %% proved slip | A_{ji}
== a lost index
$$\pdv{u_j}{s_j} = 1 - \tanh^2(s)$$ %% proved slip | s_
== a lost underscore
$$\pdv{E}{u_j} = \sum{k=1}^p (r_k - t_k) B_{kj}$$ %% proved slip
== a slip does not excuse a sign
$$\pdv{E}{B_{kj}} = u_j (t_k - r_k$$ %% refuted slip
== a bracket with two repairs
$$\pdv{E}{B_{kj}} = 2 (r_k - t_k u_j$$ %% unread
== a well-formed index is never repaired
$$\pdv{r_k}{B_{kj}} = u_k$$ %% refuted
"""


@table(HIDDEN + INDEXED, DENSE, OTHERS)
def test_a_mistake_is_refuted_and_its_repair_is_proved(notes):
    (step,) = judged(notes, network="none").with_verdict("refuted")
    before, _, after = split_marks(notes)[0].rpartition(step.right.source)
    mended = check(before + step.suggestion + after, network="none")
    assert mended.steps[-1].verdict == "proved"


@table(HIDDEN + SLIPS)
def test_slips(notes):
    judged(notes, network="none")
