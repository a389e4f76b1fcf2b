import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdial import DataError, DataWarning
from bayesdial.tables.formats.decoding import decode

pytestmark = pytest.mark.filterwarnings("error::bayesdial.DataWarning")

TEXTS = {
    "tiny": "é",
    "short": "id\tx\n1\t°C\n",
    "of even length": "id,x\r\n1,Café\r\n22,b",
    "full of accents": "t,season\n" + "1,ÉTÉ\n" * 400,
    "naming another encoding": "# coding: latin1\nx\n€5\n",
    "large, with one accent far down": "t,x\n" + "1,2.5\n" * 2_000_000 + "2,Müller\n",
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_is_read_without_a_word(name, encoding):
    assert decode(TEXTS[name].encode(encoding), "a.csv") == TEXTS[name]


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_valid_utf8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "a.csv") == text


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    ("encoding", "said"), [("utf-16", "UTF-16"), ("utf-32", "UTF-32"), ("cp1252", "Windows-1252")]
)
def test_any_other_encoding_is_named(name, encoding, said):
    with pytest.warns(DataWarning, match=rf"a.csv .* read as {said}\. .*--encoding \(encoding=\)"):
        assert decode(TEXTS[name].encode(encoding), "a.csv") == TEXTS[name]


def test_polish_is_warned_of_and_right_once_its_encoding_is_given():
    data = "Łódź".encode("cp1250")
    with pytest.warns(DataWarning, match="Windows-1252"):
        decode(data, "a.csv")
    assert decode(data, "a.csv", "cp1250") == "Łódź"


def test_a_given_encoding_drops_the_byte_order_mark():
    assert decode("id".encode("utf-8-sig"), "a.csv", "utf-8") == "id"


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        (None, "a.csv is not text in"),
        ("utf-8", "a.csv is not utf-8 text"),
        ("polish", "no encoding 'polish'"),
    ],
)
def test_refusals_name_the_flag(encoding, message):
    with pytest.raises(DataError, match=f"{message}.*--encoding"):
        decode(b"a\x81b", "a.csv", encoding)
