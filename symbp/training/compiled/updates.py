"""The update of a parameter, as nests."""

from dataclasses import dataclass

from symbp.training.compiled.nests import Nest, Read, Term, op

# Scalars that the kernel sets. DECAY is −learning_rate · weight_decay.
MOMENTUM, DECAY = Read("#momentum"), Read("#decay")


@dataclass(frozen=True)
class Method:
    """What the code depends on in a `Descent`. A batch of None is any that is larger than a block."""

    batch: int | None
    momentum: bool = False
    decay: bool = False

    def update(self, parameter: Read, step: Term) -> list[Nest]:
        """`step` is −learning_rate times the mean gradient."""
        if self.decay:
            step = op("add", step, op("multiply", DECAY, parameter))
        if not self.momentum:
            return [Nest(parameter, op("add", parameter, step))]
        moving = Read(velocity(parameter.array), parameter.axes)
        return [
            Nest(moving, op("add", op("multiply", MOMENTUM, moving), step)),
            Nest(parameter, op("add", parameter, moving)),
        ]


def velocity(parameter: str) -> str:
    return f"#velocity {parameter}"


def pending(parameter: str) -> str:
    """The array in which a large batch's blocks add up their steps."""
    return f"#pending {parameter}"


def carried(name: str) -> str:
    """The array for what a delayed parameter, or its velocity, carries over from before a block."""
    return f"#carried {name}"


def companions(parameter: str) -> list[str]:
    """The arrays that are combined with a parameter entry by entry, and so are laid out like it."""
    return [velocity(parameter), pending(parameter), carried(parameter), carried(velocity(parameter))]
