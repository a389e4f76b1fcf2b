import pytest

from bayesdial import DataError
from bayesdial.morphology import example_spines, measure_spine


@pytest.mark.filterwarnings("error::bayesdial.DataWarning")
def test_each_kind_has_its_textbook_proportions():
    for name, mesh in example_spines(4).items():
        spine = measure_spine(mesh)
        neck, head = spine.rings[0].major, max(ring.major for ring in spine.rings)
        kind = "thin" if spine.features["length"] > 7 * head else "mushroom" if head > 2 * neck else "stubby"
        assert name.startswith(kind) and spine.base_rule == "opening"


def test_a_seed_gives_the_same_spines_whatever_their_number():
    few, more, other = example_spines(1), example_spines(10), example_spines(1, random_state=1)
    assert list(few) == ["stubby_1", "thin_1", "mushroom_1"] and len(more) == 30
    assert (few["thin_1"].vertices == more["thin_01"].vertices).all()
    assert (few["thin_1"].vertices != other["thin_1"].vertices).any()


def test_the_count_is_checked():
    with pytest.raises(DataError, match="count is 0"):
        example_spines(0)
