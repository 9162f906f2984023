"""The knowledge graph as a picture."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import matplotlib
import networkx
from matplotlib import font_manager
from matplotlib.figure import Figure

from agent.config.paths import writing
from agent.core.errors import AgentError
from agent.core.monitor import Monitor
from agent.memory.extraction import Fact
from agent.text.strings import strip_controls

MOST_FACTS = 150
_LATIN_FONT = "DejaVu Sans"
_EDGE_INCHES_ACROSS, _EDGE_INCHES_DOWN, _MOST_INCHES = 2.9, 1.9, 40


def draw(facts: Sequence[Fact], file: Path, monitor: Monitor) -> None:
    if not facts:
        raise AgentError("The model found no facts in this session, so there is nothing to draw.")
    if len(facts) > MOST_FACTS:
        monitor.warn_once(f"Drawing the latest {MOST_FACTS} of {len(facts):,} facts.")
    facts = [tuple(map(_printable, fact)) for fact in facts]
    graph: Any = networkx.DiGraph()
    for start, relation, end in facts[-MOST_FACTS:]:
        earlier = graph.get_edge_data(start, end, {}).get("label")
        graph.add_edge(start, end, label=f"{earlier}, {relation}" if earlier else relation)
    fonts = _fonts_for("".join(part for fact in facts for part in fact))
    is_svg = file.suffix.lower() == ".svg"
    if not fonts and not is_svg:
        raise AgentError("No installed font has these characters. Install Noto Sans CJK, or draw an .svg.")
    families: Any = fonts or [_LATIN_FONT]
    # An SVG keeps its text as text, for the viewer's fonts to draw.
    style: Any = {"svg.fonttype": "none", "text.parse_math": False}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"), writing(file) as partial:
        _figure(graph, families).savefig(partial, format=file.suffix[1:].lower(), dpi=130, bbox_inches="tight")


def _printable(text: str) -> str:
    """Others would make an SVG invalid."""
    return "".join(filter(str.isprintable, " ".join(strip_controls(text).split())))


def _figure(graph: Any, fonts: Any) -> Figure:
    places = _layout(graph)
    (left, right), (bottom, top) = ((min(axis) - 0.3, max(axis) + 0.3) for axis in zip(*places.values(), strict=True))
    size = (right - left) * _EDGE_INCHES_ACROSS, (top - bottom) * _EDGE_INCHES_DOWN
    shrink = min(1, _MOST_INCHES / max(size))
    figure = Figure(figsize=(size[0] * shrink, size[1] * shrink))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    networkx.draw_networkx_edges(graph, places, ax=axes, node_size=5000, arrowsize=16, edge_color="#8894a0")
    names = {node: textwrap.fill(node, 18 if node.isascii() else 9) for node in graph}
    box = {"boxstyle": "round,pad=0.45", "facecolor": "#dcebfa", "edgecolor": "#5b8fc7"}
    networkx.draw_networkx_labels(graph, places, names, ax=axes, font_family=fonts, bbox=box, clip_on=False)
    relations = {(a, b): textwrap.fill(label, 20) for a, b, label in graph.edges(data="label") if a != b}
    networkx.draw_networkx_edge_labels(graph, places, relations, ax=axes, font_family=fonts, rotate=False)
    axes.set_axis_off()
    return figure


def _layout(graph: Any) -> dict[str, Any]:
    """Connected parts side by side, in rows. Laid out together, they would repel each other into clumps."""
    plain = graph.to_undirected()
    places: dict[str, Any] = {}
    row_width, left, top, row_height = 1.5 * math.sqrt(len(graph)), 0.0, 0.0, 0.0
    for part in sorted(networkx.connected_components(plain), key=len, reverse=True):
        points = _spread(plain.subgraph([node for node in plain if node in part]))
        xs, ys = zip(*points.values(), strict=True)
        width, height = max(xs) - min(xs), max(ys) - min(ys)
        if left and left + width > row_width:
            left, top, row_height = 0.0, top - row_height - 0.6, 0.0
        places |= {node: (left + x - min(xs), top + y - max(ys)) for node, (x, y) in points.items()}
        left, row_height = left + width + 0.8, max(row_height, height)
    return places


def _spread(part: Any) -> dict[str, Any]:
    """Scaled so that no edge is shorter than 1, and no two nodes are nearer than a label is wide."""
    points = networkx.spring_layout(part, seed=1, iterations=300)
    scales = (
        (1 if part.has_edge(a, b) else 0.6) / max(math.dist(points[a], points[b]), 1e-3)
        for a, b in combinations(part, 2)
    )
    scale = max(scales, default=1)
    return {node: point * scale for node, point in points.items()}


def _fonts_for(text: str) -> list[str]:
    """Installed fonts that between them hold every letter, or none."""

    def letters_in(file: str) -> set[int]:
        try:
            return set(font_manager.get_font(file).get_charmap())
        except (OSError, RuntimeError):
            return set()

    missing = {ord(c) for c in text if c.isalpha()} - letters_in(font_manager.findfont(_LATIN_FONT))
    fonts = [_LATIN_FONT]
    # Matplotlib's own list is cached, and misses fonts that were installed later.
    for file in sorted(font_manager.findSystemFonts(), key=lambda file: ("Bold" in file, "Serif" in file, file)):
        if missing and (found := missing & letters_in(file)):
            font_manager.fontManager.addfont(file)
            fonts.append(font_manager.get_font(file).family_name)
            missing -= found
    return [] if missing else fonts
