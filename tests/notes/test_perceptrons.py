"""Notes on the perceptron: dummy inputs, sums over sets, step functions, planes and counted updates."""

from notes_kit import judged, table

from symbp import check

DUMMIES = r"""
== a threshold on an input of -1, in words
$$o = f(\sum_{i=1}^n w_i x_i - \theta)$$
We treat the threshold as the weight of a dummy input fixed at $-1$.
$$o = f(\sum_{i=1}^{n+1} w_i x_i)$$ %% proved
$$x_{n+1} w_{n+1} = -\theta$$ %% proved
$$\pdv{o}{w_{n+1}} = -f'(\sum_{i=1}^{n+1} w_i x_i)$$ %% proved
$$\pdv{o}{w_{n+1}} = f'(\sum_{i=1}^{n+1} w_i x_i)$$ %% refuted
== the same in Chinese
把阈值看作固定输入为-1的哑结点的权重。
$$\sum_{i=1}^n w_i x_i - \theta = \sum_{i=1}^{n+1} w_i x_i$$ %% proved
== by formulas, with the wrong sign
Put $x_0 = 1$ and $w_0 = \theta$.
$$\sum_{i=1}^n w_i x_i - \theta = \sum_{i=0}^n w_i x_i$$ %% refuted
== by formulas, with the right sign
Put $x_0 = 1$ and $w_0 = -\theta$.
$$\sum_{i=1}^n w_i x_i - \theta = \sum_{i=0}^n w_i x_i$$ %% proved
== a weight that custom does not settle
Put $x_0 = 1$.
$$\sum_{i=1}^n w_i x_i - \theta = \sum_{i=0}^n w_i x_i$$ %% undecided
== a layer whose bias is its column 0
$$a_j = \sum_{i=1}^D w_{ji} x_i + w_{j0}$$
With an extra input $x_0 = 1$,
$$a_j = \sum_{i=0}^D w_{ji} x_i$$ %% proved
$$\pdv{a_j}{w_{j0}} = 1, \quad \pdv{a_j}{w_{ji}} = x_j$$ %% proved refuted
== the bias goes into the vector
$$z = w^T x + b, \quad E = \frac12 (z - t)^2$$
From here we absorb the bias into the weights.
$$z = w^T x$$ %% proved | among the weights
$$\nabla_w E = (w^T x - t) x$$ %% proved
$$\nabla_w E = (w^T x + t) x$$ %% refuted
# Another section
$$\nabla_w E = (w^T x - t) x$$ %% undecided | only with the bias
== with no such words, a lost bias is a mistake
$$z = w^T x + b, \quad E = \frac12 (z - t)^2$$
$$\nabla_w E = (w^T x - t) x$$ %% refuted
== words alone do not excuse a gradient that lacks the bias
We could absorb the bias into the weights.
$$z = w^T x + b, \quad E = \frac12 (z - t)^2$$
$$\nabla_w E = (w^T x - t) x$$ %% undecided
== nor do words about something else
We augment the data with noise. Some books absorb the bias into the weights.
$$z = w^T x + b$$
$$E = \frac12 (z - t)^2 = \frac12 (w^T x - t)^2$$ %% refuted
== nor does an input that is merely fixed
For a fixed input $x$, $$z = w^T x + b$$ 把常数吸收进学习率。
$$E = \frac12 (z - t)^2 = \frac12 (w^T x - t)^2$$ %% refuted
== two samples are not one
$$\mathbf x_i^T \mathbf x_k = \sum_{j=1}^n x_j x_j$$ %% undecided
== a dummy input that is only ever inside the sum
With $x_0 = 1$, $$z = \sum_{i=0}^n w_i x_i, \quad E = \frac12 (z - t)^2 + \sum_{i=1}^n w_i^2$$
$$\pdv{E}{w_0} = z - t, \quad \pdv{E}{w_0} = z - t + 2 w_0$$ %% proved refuted
== or one that is written out
With $x_0 = 1$, $$z = w_0 x_0 + w_1 x_1, \quad E = \frac12 (z - t)^2$$
$$\pdv{E}{w_0} = z - t, \quad \pdv{E}{w_1} = z - t$$ %% proved refuted
== or one past the end
With $x_{n+1} = -1$, $$z = \sum_{i=1}^{n+1} w_i x_i$$
$$z = \sum_{i=1}^n w_i x_i - w_{n+1}$$ %% proved
== a first state is no dummy
With $x_0 = 1$, $$x_t = \tanh(w x_{t-1} + b)$$
$$x_1 = \tanh(w + b), \quad \pdv{x_t}{x_{t-1}} = w (1 - x_t^2)$$ %% proved proved
== vectors that take in the bias
$$y = w^T x + b, \quad \hat w = (w; b), \quad \hat x = (x; 1)$$
$$w^T x + b = \hat w^T \hat x$$ %% proved
== a threshold that goes in with the wrong sign
$$y = w^T x - \theta, \quad \hat w = (\theta, w^T)^T, \quad \hat x = (1, x^T)^T$$
$$w^T x - \theta = \hat w \cdot \hat x$$ %% refuted
== the two vectors are stacked in different orders
$$y = w^T x + b, \quad \hat w = (w; b), \quad \hat x = (1; x)$$
$$w^T x + b = \hat w^T \hat x$$ %% undecided
== the entries of a sample drop its number
$$\mathbf w^T \mathbf x_i = \sum_{j=1}^n w_j x_j$$ %% proved
"""

SETS = r"""
== the misclassified set
$$\min_{w, b} L(w, b) = -\sum_{x_i \in M} y_i (w \cdot x_i + b)$$
$$\nabla_w L(w, b) = -\sum_{x_i \in M} y_i x_i$$ %% proved
$$\nabla_b L(w, b) = \sum_{x_i \in M} y_i$$ %% refuted
== members with no index, beside a neuron that has their letters
Let $f$ be the step function, and $y = f(\sum_{i=1}^n w_i x_i - \theta)$.
$$L = \sum_{(\mathbf x, y) \in M} (\hat y - y)(\mathbf w^T \mathbf x - \theta)$$
$$\pdv{L}{\theta} = \sum_{\mathbf x_i \in M} (y_i - \hat y_i)$$ %% proved
$$\pdv{L}{\theta} = \sum_{\mathbf x_i \in M} (\hat y_i - y_i)$$ %% refuted
== the samples of one section are the entries of the next
$$L = -\sum_{x_i \in M} y_i w^T x_i$$
# Adaline
$$o = \sum_i w_i x_i, \quad E = \frac12 (t - o)^2$$
$$\pdv{E}{w_i} = (o - t) x_i$$ %% proved
== an output that moves with the weights is no label
$$\hat y = \tanh(w x), \quad L = \sum_{x \in M} (\hat y - y) w x$$ %% unread
$$\pdv{L}{w} = \sum_{x \in M} (\hat y - y) x$$ %% unread
== nor is a y that is set against d
$$y = w x, \quad L = \sum_{x_i \in D} (y_i - d_i)^2 + w^2$$
$$\pdv{L}{w} = 2 w$$ %% refuted | forgotten
== a set may have m members
$$L = \sum_{i \in D} (w x_i - y_i)^2$$
$$\pdv{L}{w} = 2 \sum_{i=1}^m (w x_i - y_i) x_i$$ %% undecided | the set $D$
== clusters differ
$$c_j = \sum_{i \in C_j} x_i$$
$$c_j - c_k = 0$$ %% undecided
== a step for one sample of the sum
We use gradient descent on $L = \sum_{i=1}^m (w x_i - y_i)^2$.
$$\Delta w = -2 \eta (w x_i - y_i) x_i$$ %% definition
== a minimum without its constant is no new loss
$$L(w) = \frac12 (w x - y)^2$$
$$\min_w L(w) = \min_w (w x - y)^2$$ %% undecided
$$\pdv{L}{w} = 2 (w x - y) x$$ %% undecided
== equal minima need no equal functions
$$\min_w (w - a)^2 = \min_w 2 (w - a)^2$$ %% unread
"""

SIGNS = r"""Let $y_i \in \{+1, -1\}$, and $L = -\sum_{i=1}^m y_i (w x_i + b)$.
== a square
$$\sum_{i=1}^m y_i^2 w = m w$$ %% proved
== a mistake
$$\pdv{L}{b} = \sum_{i=1}^m y_i$$ %% refuted
== a later model with labels of 0 or 1
# Logistic regression
Now $y_i \in \{0, 1\}$, and $L = \sum_{i=1}^m y_i^2 w$.
$$\pdv{L}{w} = \sum_{i=1}^m y_i, \quad \pdv{L}{w} = m$$ %% proved refuted
== a later model that says nothing of them
# Regression
$$L = \sum_{i=1}^m y_i^2 w$$
$$\pdv{L}{w} = m$$ %% undecided
== signs are not bits
$$\pdv{L}{b} = -\sum_{i=1}^m y_i^2$$ %% refuted
"""

STEPS = r"""
== either value at zero
Here $f$ is the step function.
$$f(w x) = \begin{cases} 1 & w x \ge 0 \\ 0 & w x < 0 \end{cases}$$ %% proved
$$f(w x) = \begin{cases} 1 & w x > 0 \\ 0 & w x \le 0 \end{cases}$$ %% proved
== the sign at zero
$$\mathrm{sign}(w x) = \begin{cases} 1 & w x \ge 0 \\ -1 & w x < 0 \end{cases}$$ %% undecided
$$\mathrm{sign}(w)^2 = 1$$ %% undecided | at 0
== but it is not its opposite
$$\mathrm{sign}(w x) = \begin{cases} -1 & w x \ge 0 \\ 1 & w x < 0 \end{cases}$$ %% refuted
== sgn may be the step function
Here sgn is the step function.
$$z \, \mathrm{sgn}(z) = |z|$$ %% undecided | define it by cases
== a step from -1 to 1
Here $f$ is the step function, with the values $-1$ and $1$.
$$z f(z) = \max(0, z)$$ %% undecided
== a step that is not itself differentiated
With $a = \max(0, z)$, let $H$ be the step function.
$$\pdv{a^2}{z} = 2 a H(z)$$ %% proved
== it has no slope
Here $f$ is the step function, and $o = f(w x)$.
$$\pdv{o}{w} = x$$ %% refuted | derivative 0
== the letter has come to mean the sigmoid
Here $f$ is the step function, and $o = f(w x)$.
$$\pdv{o}{w} = o (1 - o) x$$ %% undecided
== a plane is defined, and bars no verdict on a gradient
$$E = (w^T x + b)^2$$
The decision boundary is $w^T x + b = 0$. %% definition
$$\pdv{E}{b} = w^T x + b$$ %% refuted
== a condition that is spelt out
If the guess is right, that is, $\hat y = y$, nothing changes.
"""

UPDATES = r"""$$o = \sum_i w_i x_i, \quad E = \frac12 (o - t)^2$$
== a counter as a superscript
$$w_i^{(k+1)} = w_i^{(k)} - \eta \pdv{E}{w_i} = w_i^{(k)} - \eta (o - t) x_i$$ %% definition proved
== a counter in brackets
$$w_i(n+1) = w_i(n) - \eta \pdv{E}{w_i} = w_i(n) + \eta (o - t) x_i$$ %% definition refuted
$$w_i(n+1) - w_i(n) = -\eta (o - t) x_i$$ %% unread
== two steps are not one
$$w_i^{(k+1)} = w_i^{(k)} - \eta x_i = w_i^{(k-1)} - \eta x_i$$ %% definition unread
== momentum
$$\Delta w_i(n) = \eta (t - o) x_i + \alpha \Delta w_i(n - 1)$$ %% definition
"""

LABELS = r"""
== the model's y is not the label
We fit $y = w x + b$, and predict $\hat y = w x + b$. $$L = \frac12 (\hat y - y)^2$$
$$\pdv{L}{w} = (\hat y - y) x, \quad \pdv{L}{b} = y - \hat y$$ %% proved refuted
== nor where the loss writes the model out
$$y = w x + b, \quad L = -y (w x + b)$$
$$\pdv{L}{b} = -y, \quad \pdv{y}{b} = 1$$ %% proved proved
== a perceptron, and then Zhou's network with no forward pass
# Perceptron
Let $\varepsilon$ be the step function, and $y = \varepsilon(\mathbf w^T \mathbf x - \theta)$.
$$L(\mathbf w, \theta) = \sum_{\mathbf x_i \in M} (\hat y_i - y_i)(\mathbf w^T \mathbf x_i - \theta)$$
$$\nabla_{\mathbf w} L(\mathbf w, \theta) = \sum_{\mathbf x_i \in M} (\hat y_i - y_i) \mathbf x_i$$ %% proved
# Backpropagation
$$\pdv{E_k}{\hat y_j} = \hat y_j - y_j, \quad \pdv{E_k}{\theta_j} = g_j$$ %% proved proved
$$\Delta w_{hj} = \eta g_j b_h, \quad \Delta v_{ih} = \eta e_h x_i$$ %% proved proved
== a neuron, and then a layer with no heading
$$\ell = -y (w^T x + b)$$
$$\pdv{\ell}{b} = y$$ %% refuted
$$b_h = \tanh(\sum_{i=1}^d v_{ih} x_i), \quad s_j = \sum_{h=1}^q w_{hj} b_h$$
$$E = \frac12 \sum_{j=1}^l (s_j - y_j)^2$$
$$\pdv{E}{s_j} = s_j - y_j$$ %% proved
== y stays the output beside a target
$$y = w x, \quad L = \frac12 (y - t)^2 + w x$$
$$\pdv{L}{w} = (y - t) x + x$$ %% proved
== or beside another result
$$y = w x, \quad z = w + x, \quad L = y z$$
$$\pdv{L}{w} = x z + y$$ %% proved
== labels of either sign
The labels are $y = \pm 1$. $$L = \frac12 (1 - y z)^2$$
$$\pdv{L}{z} = z - y$$ %% proved
# Regression
$$(z - y)^2 = z^2 - 2 z y + 1$$ %% undecided | another section
== a value of a function does not define it
$$a = \sigma(z)$$
We cut at $\sigma(z) = 0.5$. %% definition
$$\sigma(-z) = \sigma(z)$$ %% undecided
== the sample's number comes last
$$E = \frac12 \sum_d (\vec w \cdot \vec x_d)^2$$
$$\pdv{E}{w_i} = \sum_d (\vec w \cdot \vec x_d) x_{id}$$ %% proved
"""

RULES = r"""$$o = \sum_i w_i x_i, \quad E = \frac12 (t - o)^2$$
We use gradient descent.
== a penalty that comes later
$$\Delta w_i = \eta (t - o) x_i$$ %% proved | down $E$
$$\Delta w_i = \eta (o - t) x_i$$ %% refuted
$$J = E + \sum_i w_i^2$$
$$\pdv{J}{w_i} = (o - t) x_i + 2 w_i$$ %% proved
== another rule under its own heading
$$\Delta w_i = \eta (t - o) x_i$$ %% proved
# Hebb
$$\Delta w_i = \eta o x_i$$ %% undecided | another rule
# Summary
$$\Delta w_i = \eta (o - t) x_i$$ %% refuted
== values that are put in
$$\pdv{E}{w_i} = (o - t) x_i = o x_i$$ %% proved undecided
where we have put $t = 0$.
== two equations with no comma
$$\pdv{o}{w_i} = x_i \; \pdv{E}{o} = o - t$$ %% undecided undecided | run together
"""

WORDS = r"""
== a misclassified point
$$L = \max(0, -y w x)$$
For a misclassified point, $$\pdv{L}{w} = -y x$$ %% undecided
== another output unit
$$a = \tanh(w x), \quad E = \frac12 (a - y)^2$$
If the output unit is linear, then $$\pdv{E}{w} = (a - y) x$$ %% undecided
== a second iteration
$$L = \frac12 (w x - y)^2$$
Take $x = 2$, $y = 1$ and $w = 1$.
$$w \leftarrow w - 0.1 \pdv{L}{w} = 0.8$$ %% proved
$$\pdv{L}{w} = 1.2$$ %% undecided
"""


@table(DUMMIES, SETS, SIGNS, STEPS, UPDATES, LABELS, RULES, WORDS)
def test_each_is_read_and_its_mistakes_are_caught(notes):
    judged(notes)


def test_a_weight_by_custom_is_reported():
    report = check(r"With $x_0 = 1$, $\sum_{i=1}^n w_i x_i + b = \sum_{i=0}^n w_i x_i$.")
    assert [str(a) for a in report.assumptions] == ["the dummy input's weight is $b$, as is the custom"]


def test_a_counterexample_gives_the_labels_as_signs():
    (step,) = judged(SIGNS.split("==")[0] + r"$$\pdv{L}{b} = -m$$ %% refuted").with_verdict("refuted")
    labels = {value for name, value in step.counterexample.values.items() if name.startswith("y")}
    assert "-1" in labels and labels <= {"-1", "1"}


def test_signs_that_go_unsaid_leave_a_step_undecided():
    judged(r"""$L = \sum_{i=1}^m y_i^2 w$
$$\pdv{L}{w} = m$$ %% undecided | y \in \{-1, +1\}""")


def test_signs_that_are_given_hold_in_every_section():
    notes = r"""# Loss
$L = \sum_{i=1}^m y_i^2 w$
$$\pdv{L}{w} = m$$ %% proved"""
    judged(notes, given=r"y_i \in \{-1, +1\}")
