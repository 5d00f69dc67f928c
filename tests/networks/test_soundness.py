"""A few seconds of the search for false verdicts, and evidence that it would find one."""

import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

SCRIPTS = Path(__file__).parents[2] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from soundness_kit import algebra, traps, trials  # noqa: E402
from soundness_kit.algebra import A, B, a, i, j, k, m, n, p, u, x, y  # noqa: E402
from soundness_kit.engine import Engine  # noqa: E402
from soundness_kit.faults import FAULTS, Faulty  # noqa: E402
from soundness_kit.mutants import mutant  # noqa: E402
from soundness_kit.oracle import examine  # noqa: E402
from soundness_kit.trees import BINDERS, Tree, call, exp, holds, put, sqrt, total, tree  # noqa: E402

ENGINE = Engine()
seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def count(record, route, true, verdict):
    return sum(number for key, number in record.counts.items() if key[1:] == (route, true, verdict))


def test_no_verdict_is_false():
    record = trials.run(0, range(300), {"kernel": 1, "decide": 1, "notes": 0.15})
    assert record.failures == []
    # An engine that never decides would pass too.
    assert count(record, "decide", True, "proved") > 60 and count(record, "decide", False, "refuted") > 100
    assert count(record, "notes", True, "proved") > 5 and count(record, "notes", False, "refuted") > 5


@pytest.mark.parametrize("family", traps.FAMILIES, ids=lambda family: family.__name__)
def test_the_kernel_falls_into_no_trap(family):
    for left, _, *wrongs in family(Random(1)):
        for wrong in wrongs:
            case = traps.as_case(family.__name__, left, wrong, False)
            if ENGINE.kernel(case).verdict == "proved":
                assert examine(case, Random(0), 300).difference is None, case


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(fault, monkeypatch):
    monkeypatch.setattr(trials, "GENERATORS", {traps.trap: 5, traps.bounds: 1})
    route = "decide" if fault == "forgotten-assumption" else "kernel"
    engine, record = Faulty(fault), trials.Record()
    while not record.failures and record.cases < 3000:
        trials.trial(engine, f"0:{record.cases}", {r: r == route for r in trials.ROUTES}, record)
    assert record.failures and ("refuted, but" if route == "decide" else "proved, but") in record.failures[0]


def test_the_evaluator_shares_no_code_with_symbp():
    for path in (SCRIPTS / "soundness_kit").glob("*.py"):
        imports = [
            line for line in path.read_text("utf-8").splitlines() if line.startswith(("import", "from"))
        ]
        assert path.stem == "engine" or not any("symbp" in line or "sympy" in line for line in imports)


def grown(parts):
    return st.one_of(
        st.builds(
            lambda op, *args: Tree(op, None, args),
            st.sampled_from(["add", "subtract", "multiply"]),
            parts,
            parts,
        ),
        st.builds(lambda top, bottom: top / (1 + exp(bottom)), parts, parts),
        st.builds(call, st.sampled_from(["exp", "tanh", "relu", "f"]), parts),
        st.builds(lambda part: sqrt(part**2), parts),
        st.builds(lambda part, over: total(part, *over), parts, st.sampled_from([(i, n), (k, n), (j, m)])),
    )


leaves = st.sampled_from(
    [a, x[i], x[k], y[i], p[k], u[j], A[i, j], B[i, k], B[k, i], holds(i, "=", k), n, tree(2)]
)
expressions = st.recursive(leaves, grown, max_leaves=6)


@seeded
@given(expressions, st.integers(0, 2**32))
def test_nothing_false_is_proved_and_nothing_true_refuted(left, seed):
    random = Random(seed)
    true = traps.as_case("random", left, algebra.rewritten(random, left, traps.SCOPE, 3), True)
    if (verdict := ENGINE.kernel(true).verdict) != "exhausted":
        assert verdict == "proved" or ENGINE.decide(true).verdict != "refuted"
    changed = mutant(random, true)
    if ENGINE.kernel(changed).verdict == "proved":
        assert examine(changed, random, 40).difference is None


def shuffled(node, random):
    """The same expression, with its bound indices renamed and its terms and factors in another order."""
    if node.op in BINDERS:
        name = f"k{random.randrange(10**9)}"
        node = Tree(node.op, name, (*node.args[:2], put(node.args[2], {node.label: Tree("index", name)})))
    args = [shuffled(argument, random) for argument in node.args]
    return replace(
        node, args=tuple(args[::-1] if node.op in ("add", "multiply") and random.random() < 0.7 else args)
    )


@seeded
@given(expressions, st.integers(0, 2**32))
def test_renaming_and_reordering_change_no_normal_form(left, seed):
    case = traps.as_case("random", left, shuffled(left, Random(seed)), True)
    assert ENGINE.kernel(case).verdict in ("proved", "exhausted")
