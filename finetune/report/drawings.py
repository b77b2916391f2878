"""Inline SVG. Names stay in the HTML around it, where they wrap and any script has a font."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from causalbert.finetune.report.blocks import Chart, Whisker
from causalbert.finetune.report.elements import element
from causalbert.finetune.report.wording import short

_WIDTH, _HEIGHT = 420, 270
_LEFT, _RIGHT, _TOP, _BOTTOM = 40, 404, 10, 228
_COLOURS = 7
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")


def whisker(cell: Whisker) -> Element:
    def x(value: float) -> str:
        return f"{50 + 47 * value:.1f}%"

    def bar(name: str, ends: tuple[float, float]) -> Element:
        return element(f"line.{name}", x1=x(ends[0]), x2=x(ends[1]), y1="50%", y2="50%")

    return element(
        "svg.whisker" if cell.outer[0] <= 0 <= cell.outer[1] else "svg.whisker.differs",
        element("title", "The thin line is the corrected interval, the thick one is uncorrected, and zero is upright."),
        element("line.zero", x1="50%", x2="50%", y1=0, y2="100%"),
        bar("outer", cell.outer),
        bar("inner", cell.inner),
        element("circle", cx=x(cell.value), cy="50%", r=4.5),
        role="img",
    )


def legend(labels: Sequence[str]) -> Element:
    keys = (element("svg", _stroke(number, "0,5 22,5"), width=22, height=10) for number in range(len(labels)))
    return element("ul.legend", *(element("li", key, label) for key, label in zip(keys, labels, strict=True)))


def plot(chart: Chart, labels: Sequence[str]) -> Element:
    """A line has the colour of its place in `labels`."""
    xs, ys = zip(*(point for line in chart.lines for point in line.points), strict=True)
    across, up = _ticks(0, max(xs)), _ticks(min(ys) if chart.chance is None else 0, max(ys))

    def x(value: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * value / across[-1]

    def y(value: float) -> float:
        return _BOTTOM + (_TOP - _BOTTOM) * (value - up[0]) / (up[-1] - up[0])

    def level(name: str, value: float) -> Element:
        return element(f"line.{name}", x1=_LEFT, x2=_RIGHT, y1=y(value), y2=y(value))

    parts = [level("grid", tick) for tick in up]
    parts += [element("text", f"{tick:.5g}", x=_LEFT - 7, y=y(tick) + 4, text_anchor="end") for tick in up]
    parts += [element("text", short(tick), x=x(tick), y=_BOTTOM + 18, text_anchor="middle") for tick in across]
    parts.append(element("text", chart.x_label, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 4, text_anchor="middle"))
    if chart.chance is not None:
        parts.append(level("chance", chart.chance))
    for line in chart.lines:
        # The first point is doubled, so that a lone one shows as a dot.
        points = " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in (*line.points[:1], *line.points))
        parts.append(_stroke(labels.index(line.label), points, element("title", line.label)))
    description = f"{chart.title} by {chart.x_label.lower()}"
    return element("svg.plot", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=description)


def _stroke(number: int, points: str, *children: Element) -> Element:
    dashes = _DASHES[number // _COLOURS % len(_DASHES)]
    return element(f"polyline.colour-{number % _COLOURS}", *children, points=points, stroke_dasharray=dashes)


def _ticks(low: float, high: float) -> list[float]:
    """A few round values that reach from `low` to `high`."""
    high = max(high, low + 0.01)
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if 5 * unit * times >= high - low - 1e-9)
    return [step * number for number in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)]
