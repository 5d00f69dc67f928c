"""What a check says beside its verdicts: repairs, assumptions, slips and the story of the mistakes."""

import pytest
from notes_kit import judged

from symbp import InputError, check

BOOK = r"""
$$g_j = -\frac{\partial E_k}{\partial \beta_j} = \hat y_j (1 - \hat y_j)(y_j - \hat y_j)$$ %% proved
$$e_h = -\frac{\partial E_k}{\partial \alpha_h} = b_h (1 - b_h) \sum_j w_{hj} g_j$$ %% proved
$$\Delta v_{ih} = \eta e_h x_i$$ %% proved
$$\Delta \theta_j = \eta g_j$$ %% refuted
"""
UNIT = r"""
$$z = w x, \quad a = f(z), \quad E = (a - t)^2$$
$$\frac{\partial a}{\partial z} = 1 - a^2$$ %% VERDICT
"""


def test_a_built_in_network_fills_the_gaps_and_says_so():
    report = judged(BOOK)
    assert any(str(item).endswith("from the network watermelon") for item in report.assumptions)


def test_no_network_leaves_the_gaps_open():
    report = check("\n".join(line.partition(" %% ")[0] for line in BOOK.split("\n")), network="none")
    assert not report.counts["refuted"]
    assert report.counts["undecided"] >= 2


def test_a_shared_letter_or_two_is_no_match():
    report = check(r"$$\frac{\partial E_k}{\partial w_{hj}} = b_h$$")
    assert [step.verdict for step in report.steps] == ["undecided"]
    assert not report.assumptions


def test_the_notes_win_over_the_network():
    judged(r"$$\hat y_j = f(\beta_j + \theta_j)$$" + BOOK.replace("%% refuted", "%% proved"))


@pytest.mark.parametrize(
    ("given", "verdict"),
    [((), "undecided"), (r"f(u) = \tanh(u)", "proved"), (["f is the sigmoid"], "refuted")],
)
def test_given(given, verdict):
    judged(UNIT.replace("VERDICT", verdict), given=given)


def test_the_advice_names_the_option_that_would_settle_a_step():
    assert "--given" in judged(UNIT.replace("VERDICT", "undecided")).steps[-1].advice


@pytest.mark.parametrize("given", [r"\frac{a}", "hello there"])
def test_a_given_that_is_not_understood_is_an_error(given):
    with pytest.raises(InputError, match="--given"):
        check("$$a = b$$", given=given)


def test_a_skipped_formula_is_counted_and_not_judged():
    report = check("$$y = x^2$$\n<!-- symbp: skip -->\n$$\\frac{dy}{dx} = x$$\n")
    assert (report.skipped, report.counts["refuted"]) == (1, 0)


def test_a_lost_index_is_a_slip():
    report = judged(r"""
$$z = \sum_i w_{ji} x_i$$ %% slip
$$\frac{\partial z_j}{\partial x_i} = w_{ji}$$ %% proved""")
    assert [(slip.place.line, slip.repair) for slip in report.slips] == [(1, "z_{j}")]


def test_a_shape_error_gives_both_shapes_and_a_repair_that_is_proved():
    notes = r"""
Vectors are columns, $W \in \mathbb{R}^{m \times n}$, $z = W x$ and $L = \|z\|^2$.
$$\nabla_x L = RIGHT$$ %% """
    (step,) = judged(notes.replace("RIGHT", "2 W z") + "refuted").with_verdict("refuted")
    assert all(words in step.reason for words in (r"m \times n", r"m \times 1", "transpose"))
    judged(notes.replace("RIGHT", step.suggestion) + "proved")


def test_an_error_that_cancels_and_one_that_follows():
    report = judged(r"""
$$z = 3 w, \quad E = z^2$$
$$\frac{\partial E}{\partial z} = -2 z = 2 z$$ %% refuted refuted
$$\frac{\partial z}{\partial w} = 4$$ %% refuted
$$\frac{\partial E}{\partial z} \frac{\partial z}{\partial w} = 8 z$$ %% refuted""")
    enters, cancels, cause, consequence = report.with_verdict("refuted")
    assert enters.end_right
    assert report.steps[cancels.cancels] == enters
    assert report.steps[consequence.follows] == cause
