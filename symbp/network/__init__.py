"""Networks as SymPy expressions: axes, indexed quantities, definitions, assumptions and claims."""

from symbp.network.arrays import Array, D, diag, identity, norm, outer, trace
from symbp.network.expressions import (
    Apply,
    Binder,
    Cases,
    Derivative,
    Direct,
    Each,
    Entry,
    Index,
    Indicator,
    Partial,
    Product,
    Range,
    Size,
    Sum,
)
from symbp.network.functions import Function, exp, log, relu, sigmoid, softmax, softplus, sqrt, tanh
from symbp.network.model import Assumption, Claim, Quantity
from symbp.network.network import Network

__all__ = [
    "Apply", "Array", "Assumption", "Binder", "Cases", "Claim", "D", "Derivative", "Direct", "Each", "Entry",
    "Function", "Index", "Indicator", "Network", "Partial", "Product", "Quantity", "Range", "Size", "Sum",
    "diag", "exp", "identity", "log", "norm", "outer", "relu", "sigmoid", "softmax", "softplus", "sqrt",
    "tanh", "trace",
]  # fmt: skip
