import random
import re

from bayesdial.tables.formats import scanning


def test_scans_agree_with_regular_expressions(monkeypatch):
    monkeypatch.setattr(scanning, "_PIECE", 128)
    rng, regular = random.Random(0), 0
    for _ in range(200):
        cells = rng.choices([b"1", b'"a,b"', b"10", b"0.5", b'"x\ny"', b"ab"], k=rng.randrange(1, 90))
        cells[rng.randrange(len(cells))] = rng.choice(
            [b'a"', b'"a"b', b'"a""b"', b"07", b"+1", b"\r", b"\r\n"]
        )
        data = b",".join(cells)
        cell = rb'(?:"(?:[^"]|"")*"|[^",\r\n]*)'
        expected = bool(re.fullmatch(cell + rb"(?:[,\r\n]" + cell + rb")*", data))
        regular += expected
        assert scanning.quotes_are_regular(data, 0, ord(",")) == expected
        assert scanning.has_padded_number(data, 0, ord(",")) == bool(re.search(rb"(^|,)(0\d|\+)", data))
        assert scanning.has_lone_carriage_return(data) == bool(re.search(rb"\r(?!\n)", data))
        assert scanning.has_doubled_quote(data, 0) == (b'""' in data)
    assert 0 < regular < 200
