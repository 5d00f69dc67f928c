"""The habits of well-known courses and of blogs: each is read, and a mistake in it is still caught."""

from notes_kit import judged, table

BATCH = r"""Here $\sigma$ is the sigmoid.
$$Z^{[1]} = W^{[1]} X + b^{[1]}, \quad A^{[1]} = \tanh(Z^{[1]})$$
$$Z^{[2]} = W^{[2]} A^{[1]} + b^{[2]}, \quad A^{[2]} = \sigma(Z^{[2]})$$
$$J = -\frac1m \sum_{i=1}^m (y^{(i)} \log a^{[2](i)} + (1 - y^{(i)}) \log(1 - a^{[2](i)}))$$
== each sample's own gradient, averaged at the weights
$$dZ^{[2]} = A^{[2]} - Y$$ %% proved | own loss
$$dW^{[2]} = \frac1m dZ^{[2]} A^{[1]T}$$ %% proved
$$dZ^{[1]} = W^{[2]T} dZ^{[2]} * (1 - (A^{[1]})^2)$$ %% proved
$$db^{[1]} = \frac1m \sum_{i=1}^m dZ^{[1](i)}$$ %% proved
== a wrong sign among them
$$dZ^{[2]} = Y - A^{[2]}$$ %% refuted
$$dW^{[2]} = \frac1m dZ^{[2]} A^{[1]T}$$ %% proved
$$dW^{[1]} = \frac1m dZ^{[1]} X^T$$ %% proved
== the mean is taken twice
$$dZ^{[2]} = \frac1m (A^{[2]} - Y)$$ %% proved
$$dW^{[2]} = \frac1m dZ^{[2]} A^{[1]T}$$ %% refuted
== the mean is never taken
$$dZ^{[2]} = A^{[2]} - Y$$ %% refuted
$$dW^{[2]} = dZ^{[2]} A^{[1]T}$$ %% proved
"""

ONE_OUTPUT = r"""$$h = \tanh(U x), \quad p = V h, \quad L = (p - y)^2$$
== a loss with no sum over its outputs
$$\pdv{L}{V} = 2 (p - y) h^T$$ %% proved
$$\pdv{L}{p} = p - y$$ %% refuted
== a step that needs a single output
$$\pdv{L}{p} = 2 (p - y) (p - y)^T (p - y) / L$$ %% proved
$$L = (p - y)^T \mathbf{1} \mathbf{1}^T (p - y)$$ %% undecided
"""

IN_WORDS = r"""
== a normaliser with no formula is no constant
$$p_i = \frac{e^{z_i}}{Z}$$
where $Z$ is a normalising constant.
$$\pdv{\log p_i}{z_i} = 1$$ %% undecided | only in words
$$\pdv{p_i}{z_i} = p_i (1 - p_i)$$ %% undecided
== nor is a batch's mean
$$u_i = x_i - \mu, \quad L = \sum_i u_i^2$$
其中 $\mu$ 是均值。
$$\pdv{L}{x_i} = 2 u_i, \quad \pdv{L}{u_i} = 2 u_i$$ %% undecided proved
== but a Gaussian's is a parameter
$$L = (x - \mu)^2$$
where $\mu$ is the mean of the Gaussian.
$$\pdv{L}{x} = 2 (x - \mu)$$ %% proved
== the old loss after a change
$$L = \frac12 (w x - y)^2$$
Adding weight decay, $$L = \frac12 (w x - y)^2 + w^2$$ %% undecided
$$\pdv{L}{w} = (w x - y) x, \quad \pdv{L}{w} = (w x - y) x + 2 w$$ %% undecided proved
== also where the new loss is not read
$$L = \frac12 (w x - y)^2$$
Adding a penalty, $$L = \frac12 (w x - y)^2 + \int_0^w u \, du$$ %% unread
$$\pdv{L}{w} = (w x - y) x$$ %% undecided
== a loss that is only an option
$$L = \frac12 (w x - y)^2$$
One could also use $L = (w x - y)^4$. %% undecided
$$\pdv{L}{w} = 4 (w x - y)^3 x$$ %% undecided
== a property that is taken back
Let $A$ be symmetric, and $f = x^T A x$.
$$\nabla_x f = 2 A x$$ %% proved
# More
$$\nabla_x f = 2 A^T x$$ %% proved
# In general
Now $A$ is an arbitrary matrix.
$$\nabla_x f = 2 A x$$ %% undecided | another section
== dot products
Let $u, v \in \mathbb{R}^n$.
$$(u \cdot v)^2 = (u \cdot u)(v \cdot v)$$ %% undecided
== a second head
$$h = w x, \quad a = u h, \quad c = v h$$
$$\pdv{L}{h} = \pdv{L}{a} u$$ %% undecided
== a condition that is denied
$$p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}$$
Not just for $i \neq j$, we have $$\pdv{p_i}{z_j} = -p_i p_j$$ %% undecided
== an activation of the past
Older networks used the sigmoid as the activation function $f$. $$a = f(z)$$
$$\pdv{a}{z} = a (1 - a)$$ %% undecided
== a layer that only the words add
$$o = w x, \quad L = \frac12 (o - y)^2$$
# Logistic regression
Now we pass the output through a sigmoid.
$$\pdv{L}{w} = (o - y) x$$ %% undecided | change the network
== a bare delta for the next layer
$$h = \tanh(w x), \quad o = v h, \quad E = o^2, \quad \delta = \pdv{E}{o}$$
$$\delta = \pdv{E}{h}$$ %% undecided
$$\pdv{E}{w} = \delta (1 - h^2) x$$ %% proved
== a layer by itself, before the network
Let $Y = X W$, and let $L$ be some function of $Y$.
$$\pdv{L}{X} = \pdv{L}{Y} W^T$$ %% proved
# The network
$$\hat Y = \tanh(X U), \quad L = \|\hat Y - Y\|^2$$
== a first guess excuses nothing
We initialise $b = 0$. $$L = \frac12 (w x + b)^2$$
$$\pdv{L}{w} = w x^2$$ %% refuted
== a solution does not define its parameter
$$L = \sum_{i=1}^n (a + b x_i - y_i)^2$$
$$\pdv{L}{b} = 2 \sum_{i=1}^n (a + b x_i - y_i) x_i$$ %% proved
At the minimum, $a = \frac1n \sum_{i=1}^n (y_i - b x_i)$. %% undecided
# Another loss
$$L = \sum_{i=1}^n e^{a + b x_i}$$
$$\pdv{L}{b} = \sum_{i=1}^n x_i e^{a + b x_i}$$ %% proved
== a step function, before its letter is given to the sigmoid
It computes $o = f(w x)$ with $f$ the step function, so $f(0.5) = 1$. %% proved
# Smooth units
$$f(x) = \frac{1}{1 + e^{-x}}$$
== one of several activations, with a slope that is not defined
$$g(z) = \tanh(z), \quad g'(z) = 1 - g(z)^2$$ %% proved
Or $g(z) = \log(1 + e^z)$, with $g'(z) = \sigma(z)$. %% undecided undecided
== a remark does not excuse the formula before it
$$a = \tanh(z)$$
$$\pdv{a}{z} = 1 - z^2$$ %% refuted
(With the sigmoid it would be $\pdv{a}{z} = a (1 - a)$.) %% undecided
== words for factors
$$L = (w x)^2, \quad g = 误差 \times 输入$$ %% undecided
$$g = 2 w x^2$$
$$\pdv{L}{w} = g$$ %% proved
"""

TOTAL = r"""$$b_h = \tanh(\sum_i v_{ih} x_i), \quad s_j = \sum_h w_{hj} b_h, \quad \hat y_j^k = \tanh(s_j)$$
$$E_k = \frac12 \sum_j (\hat y_j^k - y_j^k)^2, \quad g_j = -\pdv{E_k}{s_j}$$
$$E = \frac1m \sum_{k=1}^m E_k$$
== a total over samples, where the pass is one sample's
$$\pdv{E}{w_{hj}} = \frac1m \sum_{k=1}^m \pdv{E_k}{w_{hj}}$$ %% proved
$$= -\frac1m \sum_{k=1}^m g_j^k b_h^k$$ %% proved
$$\pdv{E}{w_{hj}} = -\sum_{k=1}^m g_j^k b_h^k$$ %% refuted | \frac{1}{m}
$$\pdv{E_k}{w_{hj}} = g_j b_h$$ %% refuted
== a sample's value cannot leave the sum
$$\sum_{k=1}^m g_j^k y_j^k = m g_j^k y_j^k$$ %% refuted
== an update by the total
We use gradient descent.
$$\Delta w_{hj} = \eta g_j b_h$$ %% proved
$$\Delta w_{hj} = \frac{\eta}{m} \sum_{k=1}^m g_j^k b_h^k$$ %% proved
"""

ORDER = r"""Let $x \in \mathbb{R}^n$. $$z = W x, \quad h = V \tanh(z), \quad L = \|h\|^2$$
== Jacobians do not commute
$$\pdv{L}{x} = \pdv{L}{z} \pdv{z}{x}, \quad \pdv{L}{x} = \pdv{z}{x} \pdv{L}{z}$$ %% proved undecided
$$\pdv{L}{z} \pdv{z}{x} = \pdv{z}{x} \pdv{L}{z}$$ %% undecided | order
$$\pdv{h}{x} = \pdv{h}{z} \pdv{z}{x}, \quad \pdv{h}{x} = \pdv{z}{x} \pdv{h}{z}$$ %% proved undecided
== a section that keeps to the other order
$$\pdv{L}{x} = \pdv{z}{x} \pdv{L}{z}, \quad \pdv{L}{z} = \pdv{h}{z} \pdv{L}{h}$$ %% proved proved
== a stated layout fixes the order
We use the denominator layout.
$$\pdv{L}{x} = \pdv{z}{x} \pdv{L}{z}, \quad \pdv{L}{x} = \pdv{L}{z} \pdv{z}{x}$$ %% proved undecided
$$\pdv{h}{x} = \pdv{z}{x} \pdv{h}{z}$$ %% proved
"""

NAMES = r"""
== a prime that the words call a derivative
$$y = \frac{1}{1 + e^{-x}}$$
Its derivative is $y' = y (1 + y)$. %% refuted
== a prime that names another quantity
$$y = \tanh(x), \quad y' = 2 y$$
== gradients that are explained by small changes
$$z = W x + b, \quad L = \frac12 \|z - y\|^2$$
Each tells what a small change in $W$ does to the loss.
$$dz = z - y, \quad dW = dz x^T, \quad db = -dz$$ %% proved proved refuted
== the norm of a sample's column
$$Z = W X, \quad J = \frac12 \sum_{i=1}^m \|z^{(i)} - y^{(i)}\|^2$$
$$dZ = Z - Y$$ %% proved
== a primed name before a bracket
$$y'_j = \tanh(s_j), \quad E = \frac12 \sum_j (y'_j - y_j)^2, \quad u_j = y'_j(y'_j - y_j)$$
$$y'_j \pdv{E}{y'_j} = u_j$$ %% proved
== e with an index and a sample label
$$s^k_h = w_h x^k, \quad E = \sum_k \sum_h (s^k_h)^2, \quad e^k_h = 2 s^k_h$$
$$\pdv{E}{w_h} = \sum_k e^k_h x^k$$ %% proved
== declared vectors with an index
Let $g, v_j \in \mathbb{R}^d$. $$o = \sum_{j=1}^n a_j v_j, \quad L = g^T o$$
$$\pdv{L}{a_j} = g^T v_j$$ %% proved
== a bias numbered 0
$$y = \sum_j w_j x_j + w_0, \quad E = y^2$$
$$\pdv{E}{w_j} = 2 y x_j, \quad \pdv{E}{w_0} = y$$ %% proved refuted
== the index letter names the layer
$$s_h = \sum_i v_{ih} x_i, \quad H_h = \tanh(s_h), \quad s_j = \sum_h w_{hj} H_h, \quad E = \sum_j s_j^2$$
$$\pdv{E}{s_h} = (1 - H_h^2) \sum_j 2 s_j w_{hj}$$ %% proved
$$\pdv{E}{w_{hj}} = 2 s_j s_h$$ %% refuted
== delta marks a gradient
$$u = a \odot b, \quad L = \|u\|^2$$
$$\delta a = \delta u \odot b, \quad \delta b = \delta u \odot b$$ %% proved refuted
== the mark is explained
$$u = a \odot b, \quad L = \|u\|^2$$
We write $dv = \partial L / \partial v$.
$$da = du \odot b$$ %% proved
== rho is a function of two vectors
$$\rho(\mathbf x, \mathbf c_i) = e^{-\|\mathbf x - \mathbf c_i\|^2}$$
$$E = \sum_i w_i \rho(\mathbf x, \mathbf c_i)$$
$$\pdv{E}{w_i} = \rho(\mathbf x, \mathbf c_i)$$ %% proved
== numbered entries of a general error term
$$z_{11} = a w_1 + b w_2, \quad z_{12} = b w_1 + c w_2$$
$J$ is some function of $z$, and $\delta_{ij} = \pdv{J}{z_{ij}}$.
$$\pdv{J}{b} = \delta_{11} w_2 + \delta_{12} w_1$$ %% proved
$$\pdv{J}{w_1} = \delta_{11} a + \delta_{12} c$$ %% refuted
== a name for part of a formula
$$y = \tanh(\sum_{i=1}^n w_i x_i + b), \quad E = y^2$$
Let $u = \sum_{k=1}^n w_k x_k$ and $z = \sum_{k=1}^n w_k x_k + b$.
$$\pdv{E}{w_i} = \pdv{E}{z} \pdv{z}{u} \pdv{u}{w_i}$$ %% proved
$$\pdv{E}{z} = 2 y$$ %% refuted
== a name for some terms, with their signs turned
$$E = \sum_j (t_j - w_j x - b_j)^2, \quad z_k = w_k x + b_k$$
$$\pdv{E}{z_j} = 2 (z_j - t_j)$$ %% proved
== a part that also stands in another form
$$E = (w x)^2 + x w, \quad z = w x$$
$$\pdv{E}{z} = 2 z$$ %% undecided
== a slip in an index, and its copies
$$s_j = w_j x, \quad E = \sum_j s_j^2$$
$$g_i = \pdv{E}{s_j}, \quad u = \sum_i v_i$$ %% slip
$$\pdv{E}{w_j} = g_i x$$ %% proved slip
== a slip does not spread to a second index
$$p_i = e^{z_j} / \sum_k e^{z_k}$$ %% slip
$$\pdv{p_i}{z_j} = -p_i p_j \quad (i \neq j)$$ %% proved
== a conditional probability is not the joint one
$$P(\mathbf v, \mathbf h) = e^{\mathbf v^T \mathbf h}$$
$$P(\mathbf h | \mathbf v) = \prod_{j=1}^q P(h_j | \mathbf v)$$ %% definition
== a joint probability in either order
$$P(v, h) = e^{a v + b h}$$
$$\log P(h, v) = a v + b h$$ %% proved
== but any other P takes its arguments in order
$$P(a, b) = a - b$$
$$2 P(z, c) = 2 z - 2 c, \quad 2 P(b, a) = 2 a - 2 b$$ %% proved refuted
== a definition beside an exponent that has its letter
$$z = w x + b, \quad a = \frac{1}{1 + e^{-z}}$$
$$\pdv{a}{w} = a (1 - a) x$$ %% proved
== algebra alone does not shorten an axis
Let $p, t \in \mathbb{R}^n$.
$$2 p_i = 2 \mathbb{1}[1 = i] t_1 + 2 \sum_{j=2}^n \mathbb{1}[j = i] p_j$$ %% undecided
== arguments with dots
$$L(x_1, \dots, x_n) = \sum_{i=1}^n x_i^2$$
$$\pdv{L}{x_i} = 2 x_i$$ %% proved
== a lost underscore after a command
$$\beta_j = w_j x, \quad E = \sum_j \beta_j^2$$
$$\pdv{E}{\beta j} = 2 \beta_j$$ %% proved slip
== a width as the last index of a column
$$z^{[l]}_j = \sum_{k=1}^{n^{[l-1]}} w^{[l]}_{jk} a^{[l-1]}_k, \quad a^{[l]}_j = \tanh(z^{[l]}_j)$$
$$(a^{[l]}_1, \dots, a^{[l]}_{n^{[l]}}) = (\tanh(z^{[l]}_1), \dots, \tanh(z^{[l]}_{n^{[l]}}))$$ %% proved
"""

IGNORANCE = r"""
== algebra needs no definitions
$$y = \arg\max_k s_k$$
$$-\eta (p_i - y_i) x_i = \eta (y_i - p_i) x_i$$ %% proved | algebra
$$-\eta (p_i - y_i) x_i = \eta (p_i - y_i) x_i$$ %% unread
== matrices do not commute for want of a definition
$$B = A^{-1} W x, \quad L = \|B\|^2$$
$$\pdv{L}{A} P Q = \pdv{L}{A} Q P$$ %% undecided
== an undefined function of a whole vector
$$\mathbf u = \mathbf x + \mathbf r, \quad \mathbf v = \mathrm{mix}(\mathbf u)$$
$$2 \mathbf v = \mathrm{mix}(\mathbf r + \mathbf x) + \mathbf v$$ %% proved
$$2 \mathbf v = \mathrm{mix}(2 \mathbf u)$$ %% undecided
== a loss that is said to depend on the weights
$$z = W x$$
We think of $J$ as a function of $W$.
$$\pdv{J}{W} = \pdv{J}{z} x^T$$ %% proved
== another author's sign
$$E = (w x - t)^2, \quad \delta = 2 (w x - t)$$
Some books write it as $\pdv{E}{w} = -\delta x$. %% undecided
"""

CHAINS = r"""
== a chain through the wrong unit
$$h = \tanh(u x), \quad o = w h, \quad E = o^2$$
$$\pdv{E}{w} = \pdv{E}{h} \pdv{h}{w}$$ %% refuted | does not depend
== a broken link between vectors
With $W \in \mathbb{R}^{h \times d}$ and $U \in \mathbb{R}^{c \times h}$:
$$z = W x + b, \quad s = U \tanh(z), \quad J = \|s\|^2$$
$$\pdv{J}{b} = \pdv{J}{s} \pdv{z}{b}$$ %% refuted | in the next
== a vague statement before the full one
$$E = \sum (\text{out} - \text{target})^2$$
$$E_a = (u - s)^2, \quad E = E_a + E_b$$ %% undecided
$$E = (u - s)^2 + (v - t)^2$$
$$\pdv{E}{u} = u - s$$ %% refuted
== an identity layer, and then another
$$\mathbf z = \mathbf x$$
$$\frac{\partial z_i}{\partial x_j} = \delta_{ij}$$ %% proved
# Scaling
$$\mathbf z = 2 \mathbf x$$
$$\frac{\partial z_i}{\partial x_j} = 2 \delta_{ij}$$ %% proved
"""

BORROWED = r"""
$$\sigma^2 = \frac1m \sum_{i=1}^m (x_i - \mu)^2$$
$$\hat x_i = \frac{x_i - \mu}{\sqrt{\sigma^2 + \epsilon}}$$
== the rest of the layer is in a picture
$$\pdv{L}{\gamma} = \sum_{i=1}^m \pdv{L}{y_i} \hat x_i$$ %% proved
$$\pdv{L}{\beta} = \frac1m \sum_{i=1}^m \pdv{L}{y_i}$$ %% refuted
== another size is another layer
$$\pdv{L}{\gamma} = \sum_{i=1}^N \pdv{L}{y_i} \hat x_i$$ %% undecided
$$\pdv{L}{\beta} = \sum_{i=1}^N \pdv{L}{y_i}$$ %% undecided
"""

RESTATED = r"""
== a name in the middle of a chain
For two classes $\xi = -t_c \log y_c - (1 - t_c) \log(1 - y_c)$. In general,
$$-\log \mathcal{P} = \xi = -\sum_c t_c \log y_c$$ %% undecided definition
$$\pdv{\xi}{y_k} = -t_k / y_k$$ %% proved
== the values of a step function
Let $f$ be the step function.
$$h = f(0 - 1 - 0.5) = 0$$ %% definition proved
$$f(1 - 0.5) = 0$$ %% undecided
"""


COURSES = r"""
== a dropped sample label is not captured by a product
$$h(x) = \theta^T x = \sum_{j=0}^n \theta_j x_j$$ %% definition proved
$$J = \sum_{i=1}^m (h(x^{(i)}) - y^{(i)})^2$$
== a general error term over numbered layers
$$z^{(2)} = U x, \quad a^{(2)} = \tanh(z^{(2)}), \quad z^{(3)} = V a^{(2)}, \quad J = \|z^{(3)} - y\|^2$$
$$\delta^{(l)}_j = \pdv{J}{z^{(l)}_j}$$
$$\delta^{(3)} = y - z^{(3)}$$ %% refuted
$$\pdv{J}{U} = \delta^{(2)} x^T$$ %% proved
== a general error term does not override the numbered ones before it
$$z^{(2)} = u x, \quad z^{(3)} = v z^{(2)}, \quad J = (z^{(3)} - y)^2$$
$$\delta^{(3)} = \pdv{J}{z^{(3)}}$$
$$\delta^{(l)} = 2 \pdv{J}{z^{(l)}}$$
$$\delta^{(3)} = 2 (z^{(3)} - y)$$ %% proved
$$\delta^{(3)} = 4 (z^{(3)} - y)$$ %% refuted
== nor that of another model
$$z^{(2)} = u x, \quad z^{(3)} = v z^{(2)}, \quad J = (z^{(3)} - y)^2$$
$$\delta^{(l)} = \pdv{J}{z^{(l)}}$$
# A steeper loss
$$z^{(2)} = u x, \quad z^{(3)} = v z^{(2)}, \quad J = (z^{(3)} - y)^4$$
$$\delta^{(3)} = -\pdv{J}{z^{(3)}}$$
$$\delta^{(3)} = -4 (z^{(3)} - y)^3$$ %% proved
$$\delta^{(3)} = 4 (z^{(3)} - y)^3$$ %% refuted
== the last layer is n_l
$$z^{(l+1)} = W^{(l)} a^{(l)}, \quad a^{(l+1)} = f(z^{(l+1)}), \quad J = \frac12 \|a^{(n_l)} - y\|^2$$
$$\delta^{(l)} = \pdv{J}{z^{(l)}}$$
$$\delta^{(n_l)}_i = (a^{(n_l)}_i - y_i) f'(z^{(n_l)}_i)$$ %% proved
$$\delta^{(l)}_i = f'(z^{(l)}_i) \sum_{j=1}^{s_{l+1}} W^{(l)}_{ji} \delta^{(l+1)}_j$$ %% proved
== a class as an index
$$p_{ij} = \frac{e^{s_{ij}}}{\sum_k e^{s_{ik}}}, \quad L = -\sum_i \log p_{i, y_i}$$
$$\pdv{L}{s_{ij}} = p_{ij} - \mathbb{1}[j = y_i]$$ %% proved
$$\pdv{L}{s_{ij}} = p_{ij}$$ %% refuted
== a gate's gradient needs no loss
$$g_t = \tanh(W h_{t-1}), \quad h_t = g_t \odot h_{t-1} + x_t$$
$$\pdv{L}{g_t} = \pdv{L}{h_t} \odot h_t$$ %% refuted
$$\pdv{L}{W} = (\pdv{L}{g_t} \odot (1 - g_t^2)) h_{t-1}^T$$ %% undecided
== a name for an argument
$$h = \tanh(z) = \tanh(w x + b)$$ %% definition definition
$$\pdv{h}{w} = (1 - h^2) \pdv{z}{w}$$ %% proved
== a loss whose arguments are never defined
$$z = W x, \quad a = \tanh(z)$$
$$\pdv{L(y, \hat y)}{z} = \pdv{L(y, \hat y)}{a} \odot (1 - a^2)$$ %% proved
== two strides along one axis
$$y_i = x_{2i} x_{2i-1}, \quad L = \sum_{i=1}^n y_i^2$$
$$\pdv{L}{y_i} = 2 y_i$$ %% proved
== a gradient is named as its author names it
With $Q, K \in \mathbb{R}^{n \times d}$: $$S = Q K^T, \quad L = \|S\|^2$$
$$dK = dS Q$$ %% refuted | dS
== one word of a vocabulary
$$J = \exp(u_o^T v)$$
$$\pdv{J}{v} = -J u_o$$ %% refuted
== a worked example with matrices
$$W = \begin{pmatrix} 1 & 2 \\ 0 & 3 \end{pmatrix}, \quad x = \begin{pmatrix} 1 \\ 1 \end{pmatrix}$$
$$y = W x = \begin{pmatrix} 3 \\ 3 \end{pmatrix}$$ %% definition proved
$$W^T x = \begin{pmatrix} 3 \\ 3 \end{pmatrix}$$ %% refuted
== an excerpt in the textbook's letters
$$\pdv{E_k}{\theta_j} = -(\hat y_j - y_j) f'(\beta_j - \theta_j) = g_j$$ %% proved proved
== two things unsaid at once
$$Z = W X, \quad A = \sigma(Z), \quad J = -\frac1m \sum_{i=1}^m \log a^{(i)}$$
$$dZ = A - 1$$ %% undecided | sigmoid
"""


DOUBTS = r"""
== differentials with the data held constant
$$E = X W - Y, \quad L = \mathrm{tr}(E^T E)$$
$$dE = X dW, \quad dL = 2 \mathrm{tr}(E^T dE)$$ %% proved proved
== small changes are no gradients
$$y = 3 x, \quad L = y^2$$
Make a small change $\delta x$.
$$\delta y = 3 \delta x, \quad \delta x = 3 \delta y$$ %% proved undecided
== an input that is said to move
$$z = x y$$
Take small changes $\delta x$ and $\delta y$.
$$\delta z = y \delta x$$ %% undecided
== capitals that may be matrices
$$h = W_1 x, \quad y = W_2 h$$
$$\pdv{y}{x} = W_2 W_1, \quad \pdv{y}{x} = W_1 W_2$$ %% proved undecided
== the square of a matrix of no stated shape
Let $A$ and $B$ be matrices. $$(A + B)^2 = A^2 + A B + B A + B^2$$ %% undecided
== a block may mix entries
$$y = x + F(x), \quad L = \frac12 \|y\|^2$$
$$\pdv{L}{x_i} = y_i \pdv{y_i}{x_i}$$ %% undecided
== the textbook network, changed in words
Take the textbook network, but with tanh in the hidden layer.
$$\pdv{E_k}{w_{hj}} = -g_j b_h, \quad \pdv{\beta_j}{b_h} = w_{hj}$$ %% undecided undecided
$$\pdv{b_h}{\alpha_h} = 1 - b_h^2, \quad \pdv{\alpha_h}{v_{ih}} = x_i$$ %% undecided undecided
== an inherited loss is restated
$$p = w x, \quad L = (p - y)^2$$
$$\pdv{L}{w} = 2 (p - y) x$$ %% proved
# Another output
$$p = w^2 x$$
$$\pdv{L}{w} = 4 (p - y) w x$$ %% proved
# Another loss
$$L = p y$$
$$\pdv{L}{w} = 2 w x y$$ %% proved
== a heading that goes back
$$p = w x$$
$$\pdv{p}{w} = x$$ %% proved
# Squared
$$p = w^2 x$$
$$\pdv{p}{w} = x$$ %% refuted
# Back to the line
$$\pdv{p}{w} = x$$ %% undecided
== a mean at one weight and not the other, with no loss
$$Z = W A + b$$
$$dW = \frac1m dZ A^T$$ %% undecided
$$db = \sum_i dZ^{(i)}$$ %% proved
== an index that is also a vector
$$\mathbf i = \tanh(W \mathbf x), \quad L = \|\mathbf i\|^2$$
$$\pdv{L}{x_j} = \sum_{k \neq i} x_k$$ %% unread
== a gradient that a loop adds to
$$c_t = f_t \odot c_{t-1}, \quad h_t = \tanh(c_t), \quad L = \sum_t \|h_t\|^2$$
$$dc_t \mathrel{+}= dh_t \odot (1 - h_t^2)$$
$$dc_{t-1} = dc_t \odot f_t$$ %% undecided
== a word that may be among those summed over
$$J = u_o^T v + \sum_{k=1}^K (u_k^T v)^2$$
$$\pdv{J}{u_o} = v$$ %% undecided
"""


@table(
    DOUBTS, COURSES, BORROWED, RESTATED, BATCH, ONE_OUTPUT, IN_WORDS, TOTAL, ORDER, NAMES, IGNORANCE, CHAINS
)
def test_styles(notes):
    judged(notes)


def test_a_repair_is_offered_for_deeply_nested_functions():
    nested = r"\tanh(" * 14 + "x" + ")" * 14
    report = judged(rf"$y = x^2$, so $\pdv{{y}}{{x}} = {nested}$ %% refuted")
    assert report.steps[-1].suggestion == "2 x"


def test_a_letter_that_is_both_a_function_and_a_result_is_no_crash():
    judged(r"""$$L(w) \leftarrow L(w) - w$$
$$\pdv{L}{w} = x$$ %% undecided
$$z = u a, \quad \pdv{J}{u} = \pdv{J}{z} a, \quad \pdv{J}{a} = \pdv{J}{z} u$$ %% proved proved
$$\pdv{}{w} L(w) = w$$ %% undecided""")
