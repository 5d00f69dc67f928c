"""How steps, indices, derivatives and functions are read. Each rule has a case in which it must not apply."""

from notes_kit import judged, table

STEPS = r"""
== a chain has a step for each sign
$$y = (a + b)^2 = a^2 + 2ab + b^2 = a^2 + b^2$$ %% definition proved refuted
== a formula that starts with a sign goes on
$$y = (x + 1)^2$$
Expanding,
$$= x^2 + 2x + 1$$ %% proved
== limits, ranges and conditions are no steps
$$z_h = \sum_{i=1}^{n} w_{hi} x_i, \quad h = 1, \dots, q$$ %% definition
$$\pdv{z_h}{w_{gi}} = x_i \quad (g = h)$$ %% proved
== other signs of definition
$$a := 2x, \quad b \equiv a^2, \quad c \triangleq b + x$$ %% definition definition definition
$$\pdv{c}{x} = 8x + 1$$ %% proved
== a list of members
$$\mathbf{x} = (x_1, x_2, \dots, x_n)$$ %% definition
$$D = \{(x_1, y_1), \dots, (x_m, y_m)\}$$ %% definition
== an assignment and the claim after it
$$E = (w x - t)^2$$
$$w = w - \eta \pdv{E}{w} = w - 2 \eta (w x - t) x$$ %% definition proved
$$w \leftarrow w - \eta \pdv{E}{w} = w - \eta (w x - t) x$$ %% definition refuted
== a valid step from a wrong row
$$y = x^3$$
$$\frac{dy}{dx} = 2 x \cdot x = 2 x^2 = 3 x^2$$ %% refuted proved refuted
== a definition after its use
$$\pdv{E}{w} = 2 (a - t) x$$ %% proved
$$\pdv{E}{b} = a - t$$ %% refuted
where $E = (a - t)^2$ and $a = w x + b$.
== an error term that is stated again is a claim
$$a = w x, \quad E = (a - t)^2, \quad \delta = \pdv{E}{a}$$
$$\delta = 2 (a - t)$$ %% proved
$$\delta = a - t$$ %% refuted
== an error term named on the right
$$a = w x, \quad E = (a - t)^2$$
$$\pdv{E}{a} = \delta$$ %% definition
$$\pdv{E}{w} = \delta x$$ %% proved
== a name under a brace
$$a = \tanh(\underbrace{w x + b}_{z_f})$$
$$\pdv{z_f}{w} = x$$ %% proved
== words as names
$$\text{net} = w \cdot \text{input} + \text{bias}, \quad \text{out} = \tanh(\text{net})$$
$$\pdv{\text{out}}{\text{bias}} = 1 - \text{out}^2 \quad \text{by the chain rule}$$ %% proved
$$\pdv{\text{out}}{w} = \text{input}$$ %% refuted
== a loss with arguments
$$J(w, b) = (w x + b - y)^2$$
$$\pdv{J(w, b)}{b} = 2 (w x + b - y)$$ %% proved
$$\pdv{J}{w} = 2 (w x + b - y)$$ %% refuted
== the three forms of a derivative
$$y = x^3$$
$$\frac{\partial y}{\partial x} = \frac{\partial}{\partial x} x^3 = \partial y / \partial x$$ %% proved proved
$$\frac{\partial^2 y}{\partial x^2} = 6 x = 3 x$$ %% proved refuted
"""
INDICES = r"""
$$y_i = \sum_{j=1}^{n} W_{ij} x_j, \quad a_i = \tanh(y_i), \quad L = \sum_{i=1}^m a_i^2$$
== different letters may be equal
$$\pdv{a_i}{y_k} = 0$$ %% refuted
$$\pdv{a_i}{y_k} = 1 - a_i^2$$ %% refuted
$$\pdv{a_i}{y_k} = \delta_{ik} (1 - a_i^2)$$ %% proved
== conditions in cases
$$\pdv{y_i}{W_{kj}} = \begin{cases} x_j & i = k \\ 0 & i \neq k \end{cases}$$ %% proved
$$\pdv{y_i}{W_{kj}} = \begin{cases} 0 & i = k \\ x_j & \text{otherwise} \end{cases}$$ %% refuted
== a condition in the sentence
When $i \neq k$, we have
$$\pdv{a_i}{y_k} = 0$$ %% proved
== a condition in a Chinese sentence
当 $i = k$ 时，
$$\pdv{a_i}{y_k} = 1 - a_k^2$$ %% proved
== a condition in a heading ends with its section
## Case 1: $i = k$
$$\pdv{y_i}{W_{kj}} = x_j$$ %% proved
## Case 2: $i \neq k$
$$\pdv{y_i}{W_{kj}} = 0$$ %% proved
$$\pdv{y_i}{W_{kj}} = x_j$$ %% refuted
== a sum without limits
$$\pdv{L}{x_j} = \sum_i \pdv{L}{y_i} W_{ij}$$ %% proved
== a bare sum
$$\pdv{L}{x_j} = \sum \pdv{L}{y_i} W_{ij}$$ %% proved
== a sum that leaves one out
$$\pdv{L}{y_k} = \pdv{L}{a_k} \pdv{a_k}{y_k} + \sum_{i \neq k} \pdv{L}{a_i} \pdv{a_i}{y_k}$$ %% proved
== repeated indices are not summed unasked
$$\pdv{L}{x_j} = \pdv{L}{y_i} W_{ij}$$ %% refuted
== repeated indices are summed where the notes say so
Repeated indices are summed.
$$\pdv{L}{x_j} = \pdv{L}{y_i} W_{ij}$$ %% proved
== indicators
$$\pdv{y_i}{W_{kj}} = \mathbb{1}[i = k] x_j = [i \neq k] x_j$$ %% proved refuted
== a sum with dots
$$\pdv{L}{x_j} = \pdv{L}{y_1} W_{1j} + \cdots + \pdv{L}{y_m} W_{mj}$$ %% proved
$$\pdv{L}{x_j} = \pdv{L}{a_1} W_{1j} + \cdots + \pdv{L}{a_m} W_{mj}$$ %% refuted
== two terms are not all of them
$$\pdv{L}{x_j} = \pdv{L}{y_1} W_{1j} + \pdv{L}{y_2} W_{2j}$$ %% refuted
"""
SCRIPTS = r"""
== a sum ends at a plus
$$z = \sum_{i=1}^n w_i x_i + b$$
$$\pdv{z}{b} = 1$$ %% proved
== but not inside brackets
$$z = \sum_{i=1}^n (w_i x_i + b)$$
$$\pdv{z}{b} = n$$ %% proved
$$\pdv{z}{b} = 1$$ %% refuted
== a sample label may be dropped
$$E_k = \frac12 \sum_{j=1}^m (o_j^k - t_j^k)^2$$
$$\pdv{E_k}{o_j} = o_j^k - t_j$$ %% proved
== numbered layers beside powers
$$a^{[1]} = w^{[1]} x, \quad a^{[2]} = w^{[2]} a^{[1]}, \quad E = (a^{[2]})^2$$
$$\pdv{E}{w^{[2]}} = 2 w^{[2]} (w^{[1]})^2 x^2$$ %% proved
$$\pdv{E}{w^{[1]}} = 2 a^{[2]} w^{[1]} x$$ %% refuted
== a letter as a power
$$y = x^n$$
$$\frac{dy}{dx} = n x^{n-1}$$ %% proved
== the exponential beside an error term
$$e_h = a_h - t_h, \quad a_h = e^{z_h}$$
$$\pdv{e_h}{z_h} = e^{z_h}$$ %% proved
== subscripts that are part of a name
$$f = \tanh(w_f x), \quad c_{new} = f c_{old}$$
$$\pdv{c_{new}}{w_f} = c_{old} (1 - f^2) x$$ %% proved
== a variance written as a square
$$\sigma^2 = \frac1n \sum_{i=1}^n x_i^2$$
$$\pdv{\sigma^2}{x_i} = \frac{2 x_i}{n}$$ %% proved
== delta with a meaning of its own
$$z_{ij} = w_i x_j, \quad L = \sum_i \sum_j z_{ij}^2, \quad \delta_{ij} = \pdv{L}{z_{ij}}$$
$$\pdv{L}{w_i} = \sum_j \delta_{ij} x_j = x_i$$ %% proved refuted
== the first term of a recurrence is an input
$$h_t = \tanh(w h_{t-1} + x_t), \quad t = 1, \dots, T$$
$$\pdv{h_t}{h_{t-1}} = w (1 - h_t^2)$$ %% proved
$$\pdv{h_1}{h_0} = w (1 - h_1^2)$$ %% proved
== a function and a gate with one letter
$$g = g_0 x, \quad f = w x, \quad h = f(g) + f$$
$$\pdv{h}{w} = x$$ %% proved
== bars as gradients
$$z = w x, \quad y = \tanh(z), \quad L = y^2$$
$$\bar y = 2 y$$ %% proved
$$\bar z = \bar y (1 - y^2)$$ %% proved
$$\bar w = \bar z w$$ %% refuted
== a bar as a mean
$$\bar x = \frac1n \sum_{i=1}^n x_i, \quad L = \bar x^2$$
$$\pdv{L}{x_i} = \frac{2 \bar x}{n}$$ %% proved
== a slash with two readings
$$y = \frac{x^2}{4 c}$$
$$\frac{dy}{dx} = x / 2c$$ %% proved
$$\frac{dy}{dx} = x / 3c$$ %% refuted
"""
FUNCTIONS = r"""
== the sigmoid
$$\sigma(x) = \frac{1}{1 + e^{-x}}$$
$$\sigma'(x) = \sigma(x) (1 - \sigma(x)) = \sigma(x) \sigma(-x) = \sigma(x)^2$$ %% proved proved refuted
== softplus, sine, cosine and erf
$$\frac{d}{dx} \operatorname{softplus}(x) = \operatorname{sigmoid}(x)$$ %% proved
$$\frac{d}{dx} \sin(x) = \cos(x)$$ %% proved
$$\frac{d}{dx} \cos(x) = \sin(x)$$ %% refuted
$$\frac{d}{dx} \operatorname{erf}(x) = \frac{2}{\sqrt{\pi}} e^{-x^2}$$ %% proved
== corners are left out of the domain
$$a = \max(0, z), \quad r = |z|$$
$$\pdv{a}{z} = \mathbb{1}[z > 0] = \mathbb{1}[z < 0]$$ %% proved refuted
$$\pdv{r}{z} = \frac{z}{|z|}$$ %% proved
== a branch under its condition
$$a = \mathrm{ReLU}(z)$$
$$\pdv{a}{z} = 1 \quad (z > 0)$$ %% proved
$$\pdv{a}{z} = 1 \quad (z < 0)$$ %% refuted
== a product
$$P = \prod_{i=1}^n p_i, \quad L = \log P$$
$$\pdv{L}{p_i} = \frac{1}{p_i}$$ %% proved
== only where both sides are defined
$$y = \frac{x^2 - 1}{x - 1} = x + 1$$ %% proved
== a side that is defined nowhere proves nothing
$$y = \frac{x}{x - x}$$
$$\frac{dy}{dx} = \frac{1}{x - x}$$ %% undecided
== decimals are exact
$$y = \frac{x^2}{6}$$
$$\frac{dy}{dx} = 0.333 x$$ %% refuted
$$3 \frac{dy}{dx} = 0.5 \cdot 2 x$$ %% proved
== a freed variable takes its value again
$$z = 3 x, \quad L = z^2 + x$$
$$\pdv{L}{z} = 6 x$$ %% proved
== an abstract loss
The loss $L$ is some function of $y_j$, where $y_j = \sum_{i=1}^n w_{ji} x_i$.
$$\pdv{L}{w_{ji}} = \pdv{L}{y_j} x_i$$ %% proved
$$\pdv{L}{x_i} = \pdv{L}{y_j} w_{ji}$$ %% refuted
"""
MATRICES = r"""
Vectors are columns. Let $A \in \mathbb{R}^{m \times n}$, $x \in \mathbb{R}^n$ and $b, c \in \mathbb{R}^m$.
== a Jacobian has a row for each output
$$y = A x, \quad L = b^T y$$
$$\pdv{y}{x} = A$$ %% proved
$$\pdv{L}{x} = A^T b$$ %% proved
== a stated denominator layout
We use the denominator layout, and $y = A x$.
$$\pdv{y}{x} = A^T$$ %% proved
$$\pdv{y}{x} = A$$ %% refuted
== another layout, once and unstated
$$y = A x$$
$$\pdv{y}{x} = A^T$$ %% undecided | layout
== the entrywise product binds between the matrix product and plus
$$y = b \odot A x + c$$
$$y_i = b_i \sum_j A_{ij} x_j + c_i$$ %% proved
$$\pdv{y}{x} = \mathrm{diag}(b) A$$ %% proved
== a circle is the entrywise product
$$L = \|b \circ c\|^2$$
$$\nabla_b L = 2 b \circ c \circ c$$ %% proved
== traces and norms
$$L = \operatorname{tr}(A^T A) = \|A\|_F^2$$ %% proved
$$\nabla_A L = 2 A$$ %% proved
$$\nabla_x \|x\| = \frac{x}{\|x\|} = \frac{x}{\|x\|^2}$$ %% proved refuted
== the identity
$$y = 2 x$$
$$\pdv{y}{x} = 2 I$$ %% proved
== the Jacobian of a softmax
$$p = \mathrm{softmax}(x)$$
$$\pdv{p}{x} = \mathrm{diag}(p) - p p^T$$ %% proved
== entries of a matrix in lower case
$$y = A x$$
$$\pdv{y_i}{x_j} = a_{ij}$$ %% proved
== row sums
$$Y = \mathrm{diag}(b) A$$
The loss $L$ is some function of $Y$.
$$db = \mathrm{rowsum}(dY \odot A)$$ %% proved
$$db = \mathrm{rowsum}(dY)$$ %% refuted
== differentials that lose a term
$$y = A x$$
$$dy = dA \, x + A \, dx$$ %% proved
$$dy = 2 A \, dx$$ %% refuted
"""
UPDATES = r"""
$$o = w x - b, \quad E = \frac12 (o - t)^2$$
== one update states them all
$$\Delta w = -\eta \pdv{E}{w} = \eta (t - o) x$$ %% proved
$$\Delta b = \eta (t - o)$$ %% refuted
== gradient descent in words
We train by gradient descent with learning rate $\eta$.
$$\Delta w = \eta (t - o) x$$ %% proved
$$\Delta b = \eta (t - o)$$ %% refuted
== without gradient descent an update is a name
$$\Delta b = \eta (t - o)$$ %% definition
== momentum is another rule
We train by gradient descent with learning rate $\eta$.
$$\Delta w = \eta (t - o) x + \mu v$$ %% definition
"""


@table(STEPS, INDICES, SCRIPTS, FUNCTIONS, MATRICES, UPDATES)
def test_reading(notes):
    judged(notes, network="none")
