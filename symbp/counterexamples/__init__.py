"""Counterexamples: both sides of a claim, as written, at concrete sizes, in ball arithmetic.

Nothing here uses the kernel or SymPy's `diff`.
"""

from symbp.counterexamples.balls import Undefined
from symbp.counterexamples.point import Point
from symbp.counterexamples.search import Counterexample, Search

__all__ = ["Counterexample", "Point", "Search", "Undefined"]
