"""What the figures of all reports share."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

# Distinct under the common colour-vision deficiencies; markers tell the rest apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F3C8D")
_MARKERS = "os^Dv<>PXph"
_PANEL = (3.0, 2.4)


def styles(names: list[str], baseline: str = "") -> dict[str, dict[str, Any]]:
    others = [name for name in names if name != baseline]
    found = {
        name: {"color": _COLOURS[i % len(_COLOURS)], "marker": _MARKERS[i % len(_MARKERS)]}
        for i, name in enumerate(others)
    }
    return found | {baseline: {"color": "black", "marker": "*", "markersize": 8, "zorder": 3}}


def shared_legend(canvas: "Canvas") -> None:
    entries = {
        label: handle
        for axes in canvas.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = max(2, int(canvas.get_figwidth() / 1.3))
    canvas.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def figure_size(rows: int, columns: int) -> tuple[float, float]:
    return (max(4.6, _PANEL[0] * columns + 0.5), _PANEL[1] * rows + 0.7)
