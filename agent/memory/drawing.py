"""The knowledge graph as a picture."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import networkx
from matplotlib import font_manager
from matplotlib.figure import Figure

from agent.errors import AgentError
from agent.memory.extraction import Fact
from agent.paths import writing
from agent.scope import Scope

MOST_FACTS = 150
_LATIN_FONT = "DejaVu Sans"


def draw(facts: Sequence[Fact], file: Path, scope: Scope) -> None:
    if not facts:
        raise AgentError("The model found no facts in this session, so there is nothing to draw.")
    if len(facts) > MOST_FACTS:
        scope.warn_once(f"Drawing the latest {MOST_FACTS} of {len(facts):,} facts.")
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


def _figure(graph: Any, fonts: Any) -> Figure:
    side = 3 + 1.9 * math.sqrt(len(graph))
    figure = Figure(figsize=(side * 1.3, side))
    axes = figure.subplots()
    places = _layout(graph)
    networkx.draw_networkx_edges(graph, places, ax=axes, node_size=5000, arrowsize=16, edge_color="#8894a0")
    names = {node: textwrap.fill(node, 18 if node.isascii() else 9) for node in graph}
    box = {"boxstyle": "round,pad=0.45", "facecolor": "#dcebfa", "edgecolor": "#5b8fc7"}
    networkx.draw_networkx_labels(graph, places, names, ax=axes, font_family=fonts, bbox=box, clip_on=False)
    relations = {(a, b): textwrap.fill(label, 20) for a, b, label in graph.edges(data="label") if a != b}
    networkx.draw_networkx_edge_labels(graph, places, relations, ax=axes, font_family=fonts, rotate=False)
    axes.set_axis_off()
    return figure


def _layout(graph: Any) -> dict[str, Any]:
    """Each connected part gets a cell of a grid. Laid out together, they would repel each other into clumps."""
    plain = graph.to_undirected()
    parts = sorted(networkx.connected_components(plain), key=len, reverse=True)
    places: dict[str, Any] = {}
    row_width, left, top, row_height = 2.5 * math.sqrt(len(graph)), 0.0, 0.0, 0.0
    for part in parts:
        radius = math.sqrt(len(part)) * 0.75
        if left and left + 2 * radius > row_width:
            left, top, row_height = 0.0, top - row_height - 0.8, 0.0
        nodes = plain.subgraph([node for node in plain if node in part])
        places |= networkx.spring_layout(
            nodes, seed=1, iterations=300, scale=radius, center=(left + radius, top - radius)
        )
        left, row_height = left + 2 * radius + 1.2, max(row_height, 2 * radius)
    return places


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
