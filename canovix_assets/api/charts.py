"""Drawing a chart as SVG or PNG, with Matplotlib. The picture carries its own title, unit, source and caveats."""

import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import pairwise
from math import ceil, isnan, nan
from threading import Lock
from typing import TYPE_CHECKING, Any, Literal

from canovix_assets.languages import localise_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ChartKind = Literal["bars", "line", "map"]
Number = Decimal | int | float | None
MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
MOST_SERIES = 8

#: Each county's tile, roughly where it lies. North is up.
_TILE_ROWS = """
    .  .  SM MM BN SV BT .  .
    .  BH SJ CJ MS HR NT IS .
    .  AR AB SB BV CV BC VS .
    TM HD VL AG PH BZ VN GL .
    .  CS GJ OT DB IF IL BR TL
    .  MH DJ TR GR B  CL CT .
"""
_MARGIN_INCHES = 0.18
#: The widest that an average letter of the font is, as a share of its size.
_LETTER_WIDTH = 0.57
_MARKERS = "osD^v<>p"
#: Matplotlib's settings are global.
_drawing = Lock()


@dataclass(frozen=True)
class ChartSeries:
    name: str
    #: One for each of the chart's labels. None is a gap.
    values: tuple[Number, ...]

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """The places of the two values on either side of each gap."""
        known = [place for place, value in enumerate(self.values) if value is not None]
        return [(before, after) for before, after in pairwise(known) if after - before > 1]


@dataclass(frozen=True)
class Chart:
    """All that a picture shows, already in its language."""

    kind: ChartKind
    title: str
    #: The unit, the release and the filters.
    subtitle: str
    #: The bars' names, the periods in order, or the counties' plate codes.
    labels: tuple[str, ...]
    series: tuple[ChartSeries, ...]
    #: The caveats, the source and the licence.
    notes: tuple[str, ...]
    language: str


@dataclass(frozen=True)
class _Theme:
    paper: str
    ink: str
    quiet: str
    grid: str
    #: Okabe and Ito's colours, which colour-blind readers can tell apart.
    colours: Sequence[str]
    #: The map's lowest and highest values.
    ramp: Sequence[str]


_COLOURS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c7b6b")
_LIGHT = _Theme("#ffffff", "#1d232b", "#616872", "#e5e0d6", ("#0072b2", *_COLOURS, "#1d232b"), ("#e3eef7", "#0b4a7a"))
_DARK = _Theme("#1d2126", "#e9e7e2", "#a0a7b1", "#323841", ("#5e93c2", *_COLOURS, "#f0e442"), ("#24384b", "#a9d3f7"))


def draw(chart: Chart, format: str, is_dark: bool = False, is_narrow: bool = False) -> bytes:
    """The chart as a file in one of MEDIA_TYPES. `is_narrow` lays it out for a phone."""
    import matplotlib
    from matplotlib.figure import Figure

    theme = _DARK if is_dark else _LIGHT
    width = 4.0 if is_narrow else 9.0
    with _drawing, matplotlib.rc_context(_style(theme)):
        figure = Figure(figsize=(width, 1))
        axes = _lay_out(figure, chart, theme, _plot_height(chart, width))
        _PLOTS[chart.kind](axes, chart, theme, width)
        saved = io.BytesIO()
        metadata = {"Title": chart.title, "Description": " ".join([chart.subtitle, *chart.notes])}
        figure.savefig(saved, format=format, dpi=200, metadata=metadata | ({"Date": None} if format == "svg" else {}))
    return saved.getvalue()


def _style(theme: _Theme) -> dict[Any, Any]:
    return {
        "figure.facecolor": theme.paper,
        "axes.facecolor": theme.paper,
        "axes.edgecolor": theme.quiet,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": theme.grid,
        "text.color": theme.ink,
        "xtick.color": theme.quiet,
        "ytick.color": theme.quiet,
        "font.size": 9,
        "font.sans-serif": ["DejaVu Sans", "Arial"],
        # A `$` in a cell is a dollar, and text in an SVG stays text that can be edited.
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "canovix",
    }


def _plot_height(chart: Chart, width: float) -> float:
    """In inches, with room for the legend."""
    if chart.kind == "map":
        return min(width, 7.5) * 0.74
    legend = 0.22 * ceil(len(chart.series) / _legend_columns(chart, width)) if len(chart.series) > 1 else 0
    if chart.kind == "line":
        return 2.6 + width / 8 + legend
    return 0.5 + len(chart.labels) * (0.08 + 0.15 * len(chart.series)) + legend


def _lay_out(figure: "Figure", chart: Chart, theme: _Theme, plot_height: float) -> "Axes":
    """Write the heading and the notes, make the figure tall enough for them, and give the room between to a plot."""
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    width = figure.get_figwidth()

    # A release such as 2024-03, or a licence's name, stays on one line.
    wrap = partial(textwrap.wrap, break_on_hyphens=False)

    def wrapped(paragraphs: Sequence[str], points: float) -> tuple[str, float]:
        letters = int((width - 2 * _MARGIN_INCHES) * 72 / (points * _LETTER_WIDTH))
        lines = [line for paragraph in paragraphs for line in wrap(_printable(paragraph), letters)]
        return "\n".join(lines), len(lines) * points * 1.3 / 72 + 0.06

    # Bold letters are wider.
    title, title_height = wrapped([chart.title], 14)
    subtitle, subtitle_height = wrapped([chart.subtitle], 9)
    notes, notes_height = wrapped(chart.notes, 7.5)
    top = _MARGIN_INCHES + title_height + subtitle_height
    bottom = _MARGIN_INCHES + notes_height
    height = top + plot_height + bottom
    figure.set_figheight(height)
    left = _MARGIN_INCHES / width
    text: dict[str, Any] = {"verticalalignment": "top", "linespacing": 1.3}
    figure.text(left, 1 - _MARGIN_INCHES / height, title, size=12, weight="bold", **text)
    figure.text(left, 1 - (_MARGIN_INCHES + title_height) / height, subtitle, color=theme.quiet, **text)
    figure.text(left, (bottom - 0.06) / height, notes, size=7.5, color=theme.quiet, **text)
    figure.set_layout_engine(ConstrainedLayoutEngine(rect=(left, bottom / height, 1 - 2 * left, plot_height / height)))
    return figure.add_subplot()


def _plot_lines(axes: "Axes", chart: Chart, theme: _Theme, width: float) -> None:
    """A line for each series. Every point has a marker, so that one between two gaps is still seen."""
    from matplotlib.collections import LineCollection

    count = len(chart.labels)
    points = max((sum(value is not None for value in series.values) for series in chart.series), default=0)
    marker_size = 4 if points <= 5 * width else 2.2
    lines = []
    for series, colour, marker in zip(chart.series, theme.colours, _MARKERS, strict=False):
        values = _floats(series)
        lines += axes.plot(values, color=colour, marker=marker, markersize=marker_size, linewidth=1.8)
        crossings = [[(place, values[place]) for place in gap] for gap in series.gaps]
        axes.add_collection(LineCollection(crossings, colors=colour, linestyles=":", linewidths=1), autolim=False)
    longest = max(map(len, chart.labels), default=1)
    step = max(ceil(count * (longest + 3) * 9 * _LETTER_WIDTH / 72 / (width - 1)), 1)
    # Steps of a quarter or a year are easier to follow than steps of five months.
    step = next((regular for regular in (1, 2, 3, 4, 6) if regular >= step), 12 * ceil(step / 12))
    # Counted back from the end, so that the newest period is always named.
    ticks = range(count - 1, -1, -step)
    axes.set_xticks(ticks, [_shortened(chart.labels[tick], 24) for tick in ticks])
    axes.set_xlim(-0.5, max(count, 1) - 0.5)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view(scalex=False)
    if all(value >= 0 for series in chart.series for value in _floats(series) if not isnan(value)):
        axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(_tick_formatter(chart))
    axes.grid(axis="y")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    _add_legend(axes, lines, chart, width)


def _plot_bars(axes: "Axes", chart: Chart, theme: _Theme, width: float) -> None:
    """Bars that lie flat, so that long names can be read. Each has its value at its end."""
    thickness = 0.78 / max(len(chart.series), 1)
    for index, (series, colour) in enumerate(zip(chart.series, theme.colours, strict=False)):
        offset = (index + 0.5) * thickness - 0.39
        places = [place + offset for place in range(len(chart.labels))]
        bars = axes.barh(places, [float(value or 0) for value in series.values], thickness, color=colour)
        axes.bar_label(bars, [_number(value, chart.language) for value in series.values], padding=3, size=8)
    axes.set_yticks(range(len(chart.labels)), [_shortened(label, int(width * 5)) for label in chart.labels])
    axes.set_ylim(max(len(chart.labels), 1) - 0.4, -0.6)
    axes.set_xticks([])
    axes.margins(x=0.12)
    axes.axvline(0, color=theme.quiet, linewidth=0.8)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.tick_params(axis="y", length=0, labelcolor=theme.ink)
    _add_legend(axes, axes.containers, chart, width)


def _plot_map(axes: "Axes", chart: Chart, theme: _Theme, width: float) -> None:
    """A tile of the same size for each county, shaded by its value. A county with none is only outlined."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize
    from matplotlib.patches import Rectangle

    values = dict(zip(chart.labels, chart.series[0].values, strict=True))
    known = [float(value) for value in values.values() if value is not None] or [0]
    shades = ScalarMappable(Normalize(min(known), max(known)), LinearSegmentedColormap.from_list("ramp", theme.ramp))
    size = min(width, 7.5) * 1.15 + 1
    for y, line in enumerate(_TILE_ROWS.strip().splitlines()):
        for x, plate in enumerate(line.split()):
            if plate == ".":
                continue
            value = values.get(plate)
            style: dict[str, Any] = {"facecolor": "none", "edgecolor": theme.quiet, "linestyle": ":"}
            ink = theme.quiet
            if value is not None:
                share = (float(value) - min(known)) / (max(known) - min(known) or 1)
                style = {"facecolor": shades.get_cmap()(share)}
                ink = theme.paper if share > 0.55 else theme.ink
            axes.add_patch(Rectangle((x + 0.03, y + 0.03), 0.94, 0.94, **style))
            number = _number(value, chart.language)
            axes.text(x + 0.5, y + 0.36, plate, size=size + 1, weight="bold", color=ink, ha="center", va="center")
            fitted = size * min(1, 8 / len(number))
            axes.text(x + 0.5, y + 0.68, number, size=fitted, color=ink, ha="center", va="center")
    axes.set(xlim=(0, 9), ylim=(6, 0), aspect="equal")
    axes.set_axis_off()
    if min(known) < max(known):
        scale = axes.figure.colorbar(shades, ax=axes, location="bottom", shrink=0.5, aspect=35, pad=0.02)
        scale.set_ticks([min(known), max(known)], labels=[_number(end, chart.language) for end in _ends(values)])
        scale.ax.spines[:].set_visible(False)


def _ends(values: dict[str, Number]) -> list[Number]:
    known = [value for value in values.values() if value is not None]
    return [min(known), max(known)]


_PLOTS = {"line": _plot_lines, "bars": _plot_bars, "map": _plot_map}


def _add_legend(axes: "Axes", handles: Sequence[Any], chart: Chart, width: float) -> None:
    if len(chart.series) > 1:
        names = [_shortened(series.name, 36) for series in chart.series]
        columns = _legend_columns(chart, width)
        axes.legend(handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, borderpad=0)


def _legend_columns(chart: Chart, width: float) -> int:
    longest = min(max(len(series.name) for series in chart.series), 36)
    plot_width = width * (0.55 if chart.kind == "bars" else 0.85)
    return max(int(plot_width / (0.6 + longest * 9 * _LETTER_WIDTH / 72)), 1)


def _floats(series: ChartSeries) -> list[float]:
    return [nan if value is None else float(value) for value in series.values]


def _tick_formatter(chart: Chart) -> Callable[[float, float], str]:
    return lambda value, _: localise_number(f"{value + 0.0:,.9f}".rstrip("0").rstrip("."), chart.language)


def _number(value: Number, language: str) -> str:
    if value is None:
        return "–"
    return localise_number(f"{value:,f}" if isinstance(value, Decimal) else f"{value:,}", language)


def _shortened(text: str, letters: int) -> str:
    """`text` cut in its middle, since long names often differ only at their end."""
    text = _printable(text)
    if len(text) <= letters:
        return text
    tail = letters // 3
    return f"{text[: letters - tail - 1]}…{text[-tail:]}"


def _printable(text: str) -> str:
    """XML cannot hold control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
