"""What the generated code needs to know of the processor."""

from dataclasses import dataclass

# Bytes in a line of the cache.
LINE = 64


@dataclass(frozen=True)
class Vectors:
    """`registers` vector registers, each of `lanes` floats of `itemsize` bytes."""

    itemsize: int
    lanes: int
    registers: int

    @staticmethod
    def of(triple: str, features: str, itemsize: int) -> Vectors:
        """From LLVM's names for the architecture and its features."""
        present = features.split(",")
        width = 64 if "+avx512f" in present else 32 if "+avx" in present else 16
        return Vectors(itemsize, width // itemsize, 16 if triple.startswith("x86") and width < 64 else 32)

    def count(self, length: int) -> int:
        """How many vectors hold `length` floats."""
        return -(-length // self.lanes)
