"""The picture of ``simulwait inspect``."""

import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from simulwait.experiment.report.plots import STYLE, rendered
from simulwait.networks.inspection import Inspection, Lattice

_CELL = 0.32  # inches
_PATH_COLOUR = "#D55E00"


def _draw(axes: Any, lattice: Lattice) -> None:
    values, colours, title = lattice.wait, "Blues", "p(<wait>), and where each piece was written"
    if lattice.posterior is not None:
        values, colours, title = (
            lattice.posterior,
            "Greens",
            "The posterior over the reference's paths",
        )
    cells = axes.pcolormesh(values, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    axes.figure.colorbar(cells, cax=axes.inset_axes((1.03, 0.2, 0.04, 0.6)))
    if lattice.path:
        rows, columns = [j + 0.5 for j in range(len(values))], [i + 0.5 for i in lattice.path]
        axes.step([0.5, *columns], [0.5, *rows], where="pre", color=_PATH_COLOUR)
        axes.plot(columns, rows, "o", color=_PATH_COLOUR)
    axes.set_xticks([i + 0.5 for i in range(len(lattice.source))], lattice.source, rotation=90)
    axes.set_yticks([j + 0.5 for j in range(len(lattice.target))], lattice.target)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(title, size=10)
    axes.set(aspect="equal", anchor="N", ylim=(len(values), 0), xlabel="The last piece read")


@matplotlib.rc_context(STYLE)
def lattice_picture(inspection: Inspection) -> bytes:
    """An SVG with a panel for the translation, and one for the reference if there is one."""
    lattices = list(filter(None, [inspection.translation, inspection.reference]))
    width = max(4.0, 1.9 + _CELL * len(lattices[0].source))
    height = 1.8 + _CELL * max(len(lattice.target) for lattice in lattices)
    figure = Figure(figsize=(width * len(lattices), height), layout="constrained")
    panels = figure.subplots(1, len(lattices), squeeze=False)[0]
    for axes, lattice in zip(panels, lattices, strict=True):
        _draw(axes, lattice)
    with warnings.catch_warnings():  # The reader's own fonts draw the text of an SVG.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return rendered(figure)
