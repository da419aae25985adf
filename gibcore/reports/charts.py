"""Small charts of lines and dots. This places them in pixels, and `templates/chart.svg` draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")


class Series(NamedTuple):
    name: str  # in the legend, unless it is empty
    x: Any
    y: Any
    colour: str = COLOURS[0]
    style: str = "line"  # or dotted, dots or area


class Axis(NamedTuple):
    title: str
    ticks: Sequence[float] = ()  # they span the axis; by default, round numbers around the values
    log: bool = False
    numbered: bool = True

    def spanning(self, values: np.ndarray) -> "Axis":
        if len(self.ticks):
            return self
        low, high = values.min(), values.max()
        rough = (high - low or 1) / 5
        steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
        step = max(steps[steps >= rough][0], np.issubdtype(values.dtype, np.integer))
        first = np.floor(low / step)
        return self._replace(ticks=list(np.arange(first, max(np.ceil(high / step), first + 1) + 1) * step))

    def pixels(self, values: Any, start: float, end: float) -> np.ndarray:
        scale = np.log if self.log else np.asarray
        return np.interp(scale(values), scale([self.ticks[0], self.ticks[-1]]), [start, end]).round(1)


@dataclass(frozen=True)
class Chart:
    title: str
    about: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    width, height = 420, 270
    left, right, top, bottom = 66, 404, 10, 226  # of the area within the axes

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        x = self.x.spanning(np.concatenate([each.x for each in self.series]))
        return x, self.y.spanning(np.concatenate([each.y for each in self.series]))

    def x_ticks(self) -> list[tuple[float, float]]:
        """Each tick's value and place."""
        axis = self.axes[0]
        return [(tick, float(axis.pixels(tick, self.left, self.right))) for tick in axis.ticks]

    def y_ticks(self) -> list[tuple[float, float]]:
        axis = self.axes[1]
        return [(tick, float(axis.pixels(tick, self.bottom, self.top))) for tick in axis.ticks]

    def path(self, series: Series) -> str:
        xs = self.axes[0].pixels(series.x, self.left, self.right)
        ys = self.axes[1].pixels(series.y, self.bottom, self.top)
        points = [f"{x:g} {y:g}" for x, y in zip(xs, ys, strict=True)]
        if series.style == "dots":  # a line without length shows as its round cap
            return "".join(f"M{point}h0" for point in dict.fromkeys(points))
        return "M" + "L".join(points)
