import pytest

from bayesdial.sequences.evidence.interface import Observation, Reason
from bayesdial.sequences.evidence.wording import sentence, trend_words
from bayesdial.sequences.trends.states import TrendSummary


@pytest.mark.parametrize(
    ("kind", "scale", "cut", "period", "spread", "expected"),
    [
        ("level", 0, 101325.00481, None, 0.03, "was above 101325.00481"),
        ("level", 0, 146.0812, None, 45, "was above 146.08"),
        ("rise", 3600, -1234.5678, None, 9000, "fell by at least 1235 in 3600 seconds"),
        ("rise", 2, 3.6e-5, 360, 340, "turned forward by more than 0 in 2 seconds"),
        ("bend", 0.5, 0.00012345, None, 1, "bent upward by more than 0.000123 in 0.5 seconds"),
    ],
)
def test_a_cut_has_the_digits_that_matter(kind, scale, cut, period, spread, expected):
    assert trend_words(TrendSummary(kind, scale, cut, 0, 1), period, spread, "seconds")[0] == expected


def above_one(start, end):
    return Reason(Observation(0, "level", "was above 1"), 1.0, 0.5, 0.25, (start, end))


def test_a_short_stretch_shows_on_a_clock_of_large_numbers():
    assert "from 1700000000.25 to 1700000000.5;" in sentence(above_one(0.25, 0.5), 1.7e9, 1, "y=0", None)


def test_a_stretch_past_the_end_says_so():
    assert "from 145 to 159 (it ended at 111," in sentence(above_one(45, 59), 100, 11, "y=0", None)
    assert "ended" not in sentence(above_one(45, 59), 100, 59, "y=0", None)
