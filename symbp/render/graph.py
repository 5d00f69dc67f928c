"""A network's graph as SVG, from left to right, with the paths from one quantity to the loss marked."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean

from symbp.network import Network
from symbp.printing.matrix import whole_tex
from symbp.render.derivation.layout import width
from symbp.render.html_math import mathml, text

GRAPH_STYLE = """figure { margin: 1rem 0; overflow-x: auto; }
svg path { fill: none; stroke: var(--faint); stroke-width: 1.2; }
svg .head { fill: var(--faint); stroke: none; }
svg .back { stroke-dasharray: 5 4; }
svg rect { fill: var(--box); stroke: var(--faint); }
svg .parameter rect { fill: var(--weight); }
svg .on path, svg .on rect { stroke: var(--mark); stroke-width: 2.2; }
svg .on .head { fill: var(--mark); stroke: none; }
svg .off { opacity: .45; }
svg div { height: 100%; display: flex; align-items: center; justify-content: center; white-space: nowrap; }
"""
_HEIGHT, _ROW, _LANE, _GAP, _MARGIN = 32, 44, 16, 38, 6
_NEARBY = 6  # columns; in a very deep network, a parameter's figure shows this much of its way
_MANY_COLUMNS = 24


@dataclass(eq=False)
class _Spot:
    """A quantity's box, or a point that a long arrow passes through."""

    column: int
    name: str | None = None
    width: float = 0
    x: float = 0
    y: float = 0
    after: list[_Spot] = field(default_factory=list)


class Drawing:
    """The layout: each quantity as late as it can stand, and rows ordered to keep arrows short."""

    def __init__(self, network: Network) -> None:
        self.network, graph = network, network.graph
        assert network.loss_name is not None
        names = [name for name in graph.order if graph.reaches(name, network.loss_name)]
        self.labels = {name: whole_tex(network, network.quantities[name].entry) for name in names}
        self.boxes: dict[str, _Spot] = {}
        self.arrows: dict[tuple[str, str], list[_Spot]] = {}
        self.back: list[tuple[str, str]] = []
        for name in reversed(names):
            self._place(name)
        spots = [*self.boxes.values(), *(spot for way in self.arrows.values() for spot in way[1:-1])]
        self.columns = [[s for s in spots if s.column == n] for n in range(max(s.column for s in spots) + 1)]
        self._arrange()

    def _place(self, name: str) -> None:
        readers = [reader for reader in self.network.graph.readers[name] if reader in self.labels]
        later = [self.boxes[reader] for reader in readers if reader in self.boxes]
        self.back += [(name, reader) for reader in readers if reader not in self.boxes]
        column = max((box.column + 1 for box in later), default=int(name != self.network.loss_name))
        self.boxes[name] = box = _Spot(column, name, max(34, 18 + 9.5 * width(self.labels[name])))
        for reader in later:
            way = [box, *(_Spot(n) for n in range(column - 1, reader.column, -1)), reader]
            for spot, following in pairwise(way):
                spot.after.append(following)
            self.arrows[name, str(reader.name)] = way

    def _arrange(self) -> None:
        right = 0.0
        for column in self.columns:
            wish = {spot: fmean([s.y for s in spot.after] or [0]) for spot in column}
            column.sort(key=lambda spot: (wish[spot], self._side(spot)))
            heights = [_ROW if spot.name else _LANE for spot in column]
            top = fmean(wish.values()) - sum(heights) / 2
            widest = max(spot.width for spot in column)
            for spot, height in zip(column, heights, strict=True):
                spot.x, spot.y, top = right - widest / 2, top + height / 2, top + height
                spot.width = spot.width or widest
            right -= widest + _GAP

    def _side(self, spot: _Spot) -> int:
        """Parameters above the way of the data, and labels below it."""
        role = self.network.quantities[spot.name].role if spot.name else ""
        return {"parameter": -1, "defined": 0, "input": 1}.get(role, 2)

    def svg(self, source: str | None, caption: str) -> str:
        graph, shown = self.network.graph, set(self.boxes)
        if source in self.boxes and len(self.columns) > _MANY_COLUMNS:
            start = self.boxes[str(source)].column
            shown = {name for name, box in self.boxes.items() if 0 <= start - box.column < _NEARBY}
        marked = {name for name in shown if source is not None and graph.reaches(source, name)}

        def state(*names: str) -> str:
            return "" if source is None else "on" if marked.issuperset(names) else "off"

        ways = {ends: way for ends, way in self.arrows.items() if shown.issuperset(ends)}
        loops = [ends for ends in self.back if shown.issuperset(ends)]
        parts = [_arrow(way, state(*ends)) for ends, way in ways.items()]
        parts += [_loop(self.boxes[a], self.boxes[b], state(a, b)) for a, b in loops]
        parts += [self._box(name, state(name)) for name in self.boxes if name in shown]
        spots = [self.boxes[name] for name in shown] + [spot for way in ways.values() for spot in way]
        left, right = min(s.x - s.width / 2 for s in spots) - _MARGIN, max(s.x + s.width / 2 for s in spots)
        top, bottom = (
            min(s.y for s in spots) - _ROW / 2,
            max(s.y for s in spots) + _ROW / 2 + 30 * bool(loops),
        )
        size = f'width="{right + _MARGIN - left:.0f}" height="{bottom - top:.0f}"'
        box = f"{left:.0f} {top:.0f} {right + _MARGIN - left:.0f} {bottom - top:.0f}"
        fit = ' style="max-width:100%;height:auto"' * (right - left < 1200)
        title = f"<title>{text(caption)}</title>"
        return f'<svg {size} viewBox="{box}"{fit} role="img">{title}{"".join(parts)}</svg>'

    def _box(self, name: str, state: str) -> str:
        box = self.boxes[name]
        x, y = box.x - box.width / 2, box.y - _HEIGHT / 2
        frame = f'x="{x:.0f}" y="{y:.0f}" width="{box.width:.0f}" height="{_HEIGHT}"'
        role = self.network.quantities[name].role
        return (
            f'<g class="{role} {state}"><rect {frame} rx="{16 if role == "defined" else 4}"/>'
            f"<foreignObject {frame}><div>{mathml(self.labels[name])}</div></foreignObject></g>"
        )


def _arrow(way: list[_Spot], state: str) -> str:
    path = f"M{way[0].x + way[0].width / 2:.0f} {way[0].y:.0f}"
    for a, b in pairwise(way):
        start, end = a.x + a.width / 2, b.x - b.width / 2 - 7 * bool(b.name)
        path += f"C{(start + end) / 2:.0f} {a.y:.0f} {(start + end) / 2:.0f} {b.y:.0f} {end:.0f} {b.y:.0f}"
        path += "" if b.name else f"h{b.width:.0f}"
    head = f"M{way[-1].x - way[-1].width / 2:.0f} {way[-1].y:.0f}l-8 -4v8z"
    return f'<g class="{state}"><path d="{path}"/><path class="head" d="{head}"/></g>'


def _loop(a: _Spot, b: _Spot, state: str) -> str:
    """From a step of a recurrence to the next, dashed, under the boxes."""
    start, end, low = a.y + _HEIGHT / 2, b.y + _HEIGHT / 2, max(a.y, b.y) + _HEIGHT / 2 + 36
    x, to = a.x + 8, b.x - 8 * (a is b)
    path = f"M{x:.0f} {start:.0f}C{x:.0f} {low:.0f} {to:.0f} {low:.0f} {to:.0f} {end + 7:.0f}"
    head = f"M{to:.0f} {end:.0f}l-4 8h8z"
    return f'<g class="{state}"><path class="back" d="{path}"/><path class="head" d="{head}"/></g>'
