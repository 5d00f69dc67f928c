"""A derivation as it stands on the page, whatever the format."""

from dataclasses import dataclass, field

from symbp.network import Network


@dataclass(frozen=True)
class Math:
    tex: str


# A plain string is text, and each format escapes it.
Words = tuple[str | Math, ...]


@dataclass(frozen=True)
class Heading:
    level: int
    words: Words


@dataclass(frozen=True)
class Paragraph:
    words: Words


@dataclass(frozen=True)
class Items:
    items: tuple[Words, ...]


@dataclass(frozen=True)
class Equation:
    """Sides joined by `=`, and what is said of the indices after them."""

    sides: tuple[str, ...]
    remark: str = ""


@dataclass(frozen=True)
class Display:
    """Equations aligned at their `=`."""

    equations: tuple[Equation, ...]


@dataclass(frozen=True)
class Figure:
    """The network's graph, with the paths from `source` marked. Only HTML draws it."""

    network: Network
    source: str | None
    caption: str


Block = Heading | Paragraph | Items | Display | Figure


@dataclass(frozen=True)
class Document:
    """A `fragment` is for pasting; `givens` are the definitions that it carries in comments."""

    title: str
    lang: str
    blocks: list[Block]
    fragment: bool = False
    givens: list[str] = field(default_factory=list)
