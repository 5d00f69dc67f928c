"""What training shows: a progress bar, and a plot of the losses."""

import sys
from collections.abc import Sequence
from typing import Any

from symbp.errors import InputError
from symbp.training.epochs import Run


def run_with_progress(run: Run, epochs: int, wanted: bool | None) -> None:
    """With `wanted` None, the bar shows on a terminal, and only once a second has passed."""
    if not (wanted or (wanted is None and sys.stderr is not None and sys.stderr.isatty())):
        for _ in run.epochs(epochs):
            pass
        return
    from tqdm import tqdm

    with tqdm(total=epochs, unit="epoch", delay=0 if wanted else 1) as bar:
        for done in run.epochs(epochs):
            bar.set_postfix_str(f"loss {run.losses[-1]:.4g}", refresh=False)
            bar.update(done - bar.n)


def plot_losses(ax: Any, label: str, losses: Sequence[float], validation: Sequence[float]) -> Any:
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise InputError("plot_loss needs Matplotlib: pip install matplotlib") from error
        ax = pyplot.subplots(layout="constrained")[1]
    (line,) = ax.plot(range(1, len(losses) + 1), losses, label=label)
    if validation:
        name = "validation" if label == "training" else f"{label}, validation"
        ax.plot(range(1, len(validation) + 1), validation, "--", color=line.get_color(), label=name)
    positive = min([*losses, *validation], default=0) > 0
    ax.set(xlabel="epoch", ylabel="mean loss", yscale="log" if positive else "linear")
    ax.legend()
    return ax
