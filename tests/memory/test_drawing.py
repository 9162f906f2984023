from itertools import combinations
from random import Random

import networkx
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from agent.memory.drawing import _figure

HOMES = {"mother": "England", "father": "America", "brother": "India"}
FAMILY = [*((f"Ken's {who}", home) for who, home in HOMES.items()), *(("Ken", f"Ken's {who}") for who in HOMES)]


@pytest.mark.parametrize(
    "edges",
    [
        *([*Random(seed).sample(FAMILY, 6), ("Hanako", "Kyoto")] for seed in range(4)),
        [(f"Ken's friend {n}", f"Ken's friend {n + 1}") for n in range(8)],
        [("Ken", f"Ken's friend {n}") for n in range(8)],
        [(f"Person {n}", f"Town {n}") for n in range(12)],
        [("Ken", "Kyoto"), ("Narcissus", "Narcissus")],
    ],
)
def test_no_label_covers_another(edges):
    graph = networkx.DiGraph()
    graph.add_edges_from(edges, label="lives in")
    figure = _figure(graph, ["DejaVu Sans"])
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_bbox_patch().get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > len(graph)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
