import pytest

from agent.core.errors import Unreadable
from agent.documents.decoding import decoded

TEXT = "梅は412個\n"


@pytest.mark.parametrize("encoding", ["cp932", "euc_jp", "iso2022_jp", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_named_encoding_is_used_only_for_what_is_not_utf8(encoding):
    assert decoded(TEXT.encode(encoding), encoding) == TEXT
    assert decoded(TEXT.encode(), encoding) == TEXT
    assert decoded(TEXT.encode("utf-8-sig"), encoding) == TEXT
    assert decoded(b"plums\r\n", encoding) == "plums\n"


def test_utf16_that_is_also_valid_utf8():
    assert decoded("plums\n".encode("utf-16-le"), "utf-16-le") == "plums\n"


@pytest.mark.parametrize(
    ("data", "advice"),
    [(TEXT.encode("cp932"), "shift_jis"), (TEXT.encode("iso2022_jp"), "iso-2022-jp"), (b"a\0b\0", "utf-16-le")],
)
def test_no_encoding_is_guessed(data, advice):
    with pytest.raises(Unreadable, match=advice):
        decoded(data, "utf-8-sig")


def test_the_line_of_a_nul_is_named():
    with pytest.raises(Unreadable, match="line 3"):
        decoded(b"a\n1\nb\0\n", "utf-8-sig")
