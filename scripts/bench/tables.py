"""The benchmarks print Markdown tables, row by row."""


def table(title: str, *header: str) -> None:
    print(f"\n{title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def verdict(ratio: float, met: bool) -> str:
    return f"{ratio:.2f}{'' if met else ' (missed)'}"
