"""Standard against accumulated BP on scikit-learn's handwritten digits: python scripts/digits.py [-o PLOT]

Both train the textbook network from the same weights. Needs scikit-learn and Matplotlib.
"""

import argparse
import time

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from symbp import Trainer

# An accumulated step is a mean over all samples, so it can bear a far higher rate.
METHODS = {
    "standard BP": {"batch_size": 1, "learning_rate": 0.5},
    "accumulated BP": {"batch_size": None, "learning_rate": 5.0},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-o", "--output", default="digits.png", help="the plot (default: %(default)s)")
    parser.add_argument("--epochs", type=int, default=300)
    args = parser.parse_args()
    if args.epochs < 1:
        parser.error("--epochs is a whole number from 1 up")

    images, labels = load_digits(return_X_y=True)
    X, X_held, y, y_held = train_test_split(images / 16, labels, random_state=0, stratify=labels)
    Y = np.eye(10)[y]
    marks = np.unique(np.geomspace(1, args.epochs, 40).round().astype(int))

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, settings in METHODS.items():
        trainer = Trainer("watermelon", hidden=32, random_state=0, **settings)
        start, accuracy = time.perf_counter(), []
        for epochs in np.diff(marks, prepend=0):
            trainer.partial_fit(X, Y, epochs=epochs)
            accuracy.append(100 * np.mean(trainer.predict(X_held).argmax(1) == y_held))
        seconds = time.perf_counter() - start
        print(
            f"{name:15} loss {trainer.loss(X, Y):.4f}  held-out accuracy {accuracy[-1]:.1f}%  {seconds:.1f} s"
        )
        trainer.plot_loss(left, label=f"{name}, rate {settings['learning_rate']:g}")
        right.plot(marks, accuracy)
    left.set(title=f"Training on {len(X)} digits", xscale="log")
    right.set(title=f"{len(X_held)} held-out digits", xscale="log", xlabel="epoch", ylabel="accuracy (%)")
    figure.savefig(args.output, dpi=120)
    print(f"wrote {args.output}")


if __name__ == "__main__":
    main()
