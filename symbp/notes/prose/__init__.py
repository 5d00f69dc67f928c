"""Plain statements in English and Chinese prose, as typed facts and as conditions on formulas."""

from symbp.notes.prose.conditions import Conditions, read_conditions
from symbp.notes.prose.facts import Fact, FactKind, read_facts

__all__ = ["Conditions", "Fact", "FactKind", "read_conditions", "read_facts"]
