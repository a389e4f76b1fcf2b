import io

import numpy as np
import polars as pl
import pytest
import spine_shapes as shapes
from matplotlib import pyplot
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from pytest import approx

from bayesdial import DataError, DirectionalMixture
from bayesdial.morphology import measure_spine
from bayesdial.report import plot_spine, plot_typical_spines
from bayesdial.report.style.canvas import detached


def drawn(ax, kind):
    return [collection for collection in ax.collections if type(collection) is kind]


def test_a_spine_is_drawn_with_every_ring_and_node():
    spine, ax = measure_spine(shapes.y_shape()), Figure().add_subplot()
    assert plot_spine(spine, resolution=3, ax=ax) is ax.figure
    hidden, seen, arcs = (len(lines.get_segments()) for lines in drawn(ax, LineCollection))
    assert hidden + seen == sum(len(ring.curve) for ring in spine.rings)
    assert arcs == len(spine.reeb_graphs[3].arcs)
    assert len(drawn(ax, PathCollection)[0].get_offsets()) == len(spine.reeb_graphs[3].bands)
    with pytest.raises(DataError, match="resolution is 5"):
        plot_spine(spine, resolution=5)


def test_the_far_half_of_a_ring_is_drawn_as_hidden():
    ax = Figure().add_subplot()
    plot_spine(shapes.without_base(shapes.cylinder(height=5, rings=4)), ax=ax)
    # The view is from above, so the far half of the rim is the upper one.
    hidden, seen = (
        np.array(lines.get_segments())[:, :, 1].mean(axis=1) for lines in drawn(ax, LineCollection)[:2]
    )
    assert (hidden[hidden < 0.3] > 0).all() and np.count_nonzero(seen < 0) == 32


def test_a_title_is_never_read_as_mathematics():
    figure = plot_spine(shapes.y_shape(), title="$a^$ <script>")
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_title() == "$a^$ <script>"
    pyplot.close(figure)


def test_a_picture_for_a_page_opens_no_window():
    with detached():
        plot_spine(shapes.y_shape())
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("samples", [0, 2])
def test_clusters_are_drawn_apart_and_to_one_scale(samples):
    rng, sizes = np.random.default_rng(0), np.repeat([1.0, 3.0], [30, 10])
    table = pl.DataFrame({f"{stem}_0": rng.normal(sizes, 0.01) for stem in ("height", "major", "minor")})
    mixture, ax = DirectionalMixture(n_clusters=2, random_state=0).fit(table), Figure().add_subplot()
    plot_typical_spines(mixture, samples=samples, ax=ax)
    boxes = [surface.get_datalim(ax.transData) for surface in drawn(ax, PolyCollection)]
    assert [box.width for box in boxes] == approx(np.repeat([2, 6], 1 + samples), rel=0.05)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert {"cluster 0: 75%", "cluster 1: 25%"} <= {text.get_text() for text in ax.texts}
