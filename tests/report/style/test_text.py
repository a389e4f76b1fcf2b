"""Names and numbers as text."""

from bayesdial.report.style import text


def test_numbers_and_names_are_written_for_people():
    assert [text.number(v) for v in (0, 0.01234, 999.7, 1234567.8, 2e-7)] == [
        "0",
        "0.0123",
        "1,000",
        "1,234,568",
        "2.00e-7",
    ]
    assert [text.percent(v) for v in (0.9999, 1)] == ["99.9%", "100.0%"]
    assert text.short("a\x1b[2Jb\n") == "a\\x1b[2Jb\\n"
    assert text.short("a" * 50 + "_7", 9) == "aaaa…aa_7"
    assert text.listed(list("abcde"), 2) == "a, b and 3 more"
