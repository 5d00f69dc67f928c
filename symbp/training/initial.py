"""Starting values, by what each parameter is in the plan: a weight, a bias, a gain, a centre or a width."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import inf, prod, sqrt
from typing import Any, Literal

import numpy as np
from sympy import Add, Pow

from symbp.network import Apply
from symbp.training.backend import Arrays, Floats
from symbp.training.plan import Contract, Map, Operation, Plan, Ref, operand, operations


@dataclass(frozen=True)
class Use:
    """`summed` are the axes along which a weight takes its inputs, `source` is the input that a centre is
    compared with, and `power` is that to which a gain is raised."""

    kind: Literal["weight", "bias", "gain", "centre"]
    summed: tuple[int, ...] = ()
    source: str = ""
    power: float = 1.0


def starting_values(
    plan: Plan, sizes: Mapping[str, int], data: Arrays, dtype: np.dtype[Any], rng: np.random.Generator
) -> dict[str, Floats]:
    uses = _uses(plan)
    values = {n: _centres(plan.shape(n, sizes), u, data, rng) for n, u in uses.items() if u.kind == "centre"}
    # Radial units should overlap, whatever the scale of the data.
    spread = next((float(data[u.source][:1024].var(0).sum()) for u in uses.values() if u.source), 0) / 2 or 1
    for name, use in uses.items():
        shape = plan.shape(name, sizes)
        if use.kind == "weight":
            inputs = prod(shape[axis] for axis in use.summed)
            # Glorot's bound, doubled for sigmoids since they are flatter.
            bound = (1 + _has_sigmoid(plan)) * sqrt(6 / (inputs + prod(shape) // inputs))
            values[name] = rng.uniform(-bound, bound, shape) / (1 if shape else 3)
        elif use.kind == "gain":
            values[name] = np.full(shape, spread ** (-1 / use.power))
        elif use.kind == "bias":
            values[name] = np.zeros(shape)
    values |= _output_bias(plan, values, data)
    for assumption in plan.assumptions:
        if (value := values.get(assumption.name)) is not None:
            if assumption.property == "symmetric":
                values[assumption.name] = (value + value.swapaxes(-1, -2)) / 2
            elif assumption.property == "positive":
                values[assumption.name] = np.where(value == 0, 1, abs(value))
    return {name: np.array(values[name], dtype, order="C") for name in plan.parameters}


def _output_bias(plan: Plan, values: Arrays, data: Arrays) -> dict[str, Floats]:
    """A linear output starts at the mean of large targets, which hidden units would saturate to reach."""
    step = next((s for s in operations(plan.prediction_steps) if s.out.name == plan.output), None)
    targets = [name for name in plan.targets if plan.shapes[name] == plan.shapes.get(plan.output or "")]
    if not isinstance(step, Map) or len(targets) != 1:
        return {}
    for n, array in enumerate(step.operands):
        for sign in (1, -1):
            if array.name in values and sign * operand(n) in Add.make_args(step.formula):
                others = tuple(k for k, axis in enumerate(step.out.axes) if axis not in array.axes)
                mean = data[targets[0]].mean(others, dtype=float)
                if _uses(plan)[array.name].kind == "bias" and np.abs(mean).max() > 1:
                    return {array.name: sign * mean}
    return {}


def default_rate(plan: Plan, starting_loss: Callable[[], float]) -> float:
    """A sigmoid at the output flattens a squared error, which then wants ten times the usual rate.

    Large targets want less, or the hidden units saturate for good. The curvature grows like the loss, and
    the way to go like its root; the power is between the two.
    """
    steps = {step.out.name: step for step in operations(plan.training_steps)}
    logarithms = any("softplus" in _calls(step) for step in steps.values())
    if plan.output in steps and "sigmoid" in _calls(steps[plan.output]) and not logarithms:
        return 0.5
    loss = abs(starting_loss())
    return 0.05 * (loss**-0.75 if 1 < loss < inf else 1)


def _calls(step: Operation) -> set[str]:
    return {call.name for call in step.formula.atoms(Apply)} if isinstance(step, Map) else set()


@lru_cache(maxsize=64)
def _has_sigmoid(plan: Plan) -> bool:
    return any("sigmoid" in _calls(step) for step in operations(plan.prediction_steps))


def _centres(shape: tuple[int, ...], use: Use, data: Arrays, rng: np.random.Generator) -> Floats:
    """Samples, moved a little so that no two centres are the same."""
    samples, (along,) = data[use.source], use.summed
    count = shape[1 - along]
    chosen = samples[np.resize(rng.choice(len(samples), min(count, len(samples)), replace=False), count)]
    chosen = chosen + rng.normal(0, 0.1, chosen.shape) * (chosen.std(0) + 1e-3)
    return np.asarray(chosen if along else chosen.T)


@lru_cache(maxsize=64)
def _uses(plan: Plan) -> dict[str, Use]:
    """By the first step that reads each parameter."""
    found: dict[str, Use] = {}
    for step in operations([*plan.prediction_steps, *plan.steps]):
        for position, array in enumerate(step.operands):
            if array.name in plan.parameters and array.name not in found:
                found[array.name] = _use(plan, step, position, array)
    return {
        name: found.get(name, Use("weight", (0,) if plan.shapes[name] else ())) for name in plan.parameters
    }


def _use(plan: Plan, step: Operation, position: int, array: Ref) -> Use:
    if not isinstance(step, Map):
        summed = tuple(n for n, axis in enumerate(array.axes) if axis not in step.out.axes)
        return Use("weight", summed if isinstance(step, Contract) else ())
    symbol, others = operand(position), [r for r in step.operands if r.name not in plan.parameters]
    if any(symbol in total.args or -symbol in total.args for total in step.formula.atoms(Add)):
        if len(array.axes) < 2:
            return Use("bias")
        for other in others:
            if (
                other.name in plan.inputs
                and len(other.axes) == len(array.axes) == 2
                and other.axes[1] in array.axes
            ):
                return Use("centre", (array.axes.index(other.axes[1]),), other.name)
        return Use("weight", (0,))
    powers = [float(p.exp) for p in step.formula.atoms(Pow) if p.base == symbol and p.exp.is_Rational]
    scales = len(array.axes) == 1 and any(array.axes[0] in other.axes for other in others)
    if len(array.axes) < 2 and (scales or powers or not others):
        return Use("gain", power=powers[0] if powers else 1.0)
    return Use("weight", (0,) if len(array.axes) > 1 else ())
