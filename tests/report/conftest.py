"""Reports made by hand, so that the renderers are tested apart from the checker."""

import pytest

from symbp.results import Assumed, FileReport, Place, Side, Slip, Step, Witness

WITNESS = Witness("0.25", "-0.25", {"n": 2}, {"i": 1}, {"x_{1}": "1/2", "w_{1}": "-3"})
SIGMOID = Assumed(r"f(u) = \frac{1}{1 + e^{-u}}", "from the network watermelon")


class Notes:
    """A text in which steps are pointed out by their sides."""

    def __init__(self, text, path="notes.md", cell=None):
        self.text, self.path, self.cell = text, path, cell

    def at(self, start, length):
        def spot(n):
            return self.text.count("\n", 0, n) + 1, n - self.text.rfind("\n", 0, n)

        return Place(*spot(start), *spot(start + length), self.cell)

    def find(self, part):
        return self.at(self.text.index(part), len(part))

    def step(self, left, right, verdict, **fields):
        start = self.text.index(right, self.text.index(left) + len(left))
        sign = self.at(self.text.rindex("=", 0, start), 1)
        return Step(
            sign, verdict, Side(left, self.find(left)), Side(right, self.at(start, len(right))), **fields
        )

    def report(self, *steps, **fields):
        return FileReport(self.path, steps, sources={self.cell: self.text}, **fields)


@pytest.fixture
def notes():
    return Notes


@pytest.fixture
def story():
    """An error that cancels, one that is inherited, two unsettled steps with one cause, and a slip."""
    notes = Notes(
        "Let $z = w_1 x_1$.\n"
        r"$$\frac{\partial E}{\partial b} = -(y - a) \\ = (y - a) \cdot 1 \\ = a - y \tag{3}$$" + "\n"
        r"$$\frac{\partial E}{\partial w_i} = g x_i \tag{4}$$" + "\n"
        r"$$\Delta w_i = -\eta g x_i \tag{5}$$" + "\n"
        "$p = q_1$ and $r = q_2$, with $v_ih$.\n"
    )
    wrong = {"reason": "the sides differ by a factor $-1$", "counterexample": WITNESS, "kind": "sign"}
    chain = {"tag": "3", "chain": 1, "end_right": True}
    open_ = {"reason": "$q$ is never defined", "advice": "define $q$"}
    return notes.report(
        notes.step("z", "w_1 x_1", "definition"),
        notes.step(r"\frac{\partial E}{\partial b}", "-(y - a)", "proved", row=1, **chain),
        notes.step("-(y - a)", r"(y - a) \cdot 1", "refuted", row=2, suggestion="a - y", **chain, **wrong),
        notes.step(r"(y - a) \cdot 1", "a - y", "refuted", row=3, cancels=2, **chain, **wrong),
        notes.step(
            r"\frac{\partial E}{\partial w_i}", "g x_i", "refuted",
            tag="4", chain=2, suggestion="-g x_i", rests_on=(SIGMOID,), **wrong,
        ),
        notes.step(
            r"\Delta w_i", r"-\eta g x_i", "refuted",
            tag="5", chain=3, suggestion=r"\eta g x_i", follows=4, rests_on=(SIGMOID,), **wrong,
        ),
        notes.step("p ", "q_1", "undecided", chain=4, **open_),
        notes.step("r ", "q_2", "undecided", chain=5, **open_),
        slips=(Slip(notes.find("v_ih"), "only the first letter is a subscript", "v_{ih}"),),
        assumptions=(SIGMOID,),
        skipped=1,
    )  # fmt: skip
