"""A model's tokenizer, and the bytes of each token, which is what a grammar works on."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper
from transformers.convert_slow_tokenizer import bytes_to_unicode

from agent.core.errors import AgentError
from agent.text.strings import one_line

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_BYTE_OF_LETTER = {ord(letter): byte for byte, letter in bytes_to_unicode().items()}
_SPECIAL = b"\xff"  # llguidance's mark
# Forced text has to be cut into tokens, and some tokenizers change its spaces as they do so.
_NO_FORCING = '%llguidance {"no_forcing": true}\n'


def load_tokenizer(folder: Path) -> Any:
    if not (folder / "spiece.model").exists():
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)

    # Such a model, rinna's for one, names T5's class. That drops newlines and bytes, and ends every text.
    class SentencePiece(transformers.SentencePieceBackend):
        vocab_files_names = {"vocab_file": "spiece.model"}  # noqa: RUF012

        def _convert_id_to_token(self, index: int) -> str:
            return str(self.sp_model.id_to_piece(index)) if index < self.vocab_size else ""  # a padded network

        def convert_tokens_to_string(self, tokens: list[str]) -> str:
            return str(self.sp_model.decode_pieces(tokens))

    return SentencePiece.from_pretrained(folder, special_tokens_pattern="none")


class Vocabulary:
    """llguidance's own reader takes four times as long, refuses some sentencepiece tokenizers and misreads others."""

    def __init__(self, tokenizer: Any, size: int, ends: Sequence[int]) -> None:
        pieces = _Pieces(tokenizer, size)
        self._tokens = LLTokenizer(TokenizerWrapper(pieces), eos_token=list(ends))
        is_exact = all(b"".join(pieces.tokens[n] for n in pieces(text)) == text.encode() for text in ("a", " a  b\n"))
        self._options = "" if is_exact else _NO_FORCING

    def matcher(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._tokens, self._options + grammar, log_level=0)
        if matcher.is_error():
            raise AgentError(f"A schema can't be made into a grammar: {one_line(matcher.get_error(), 200)}")
        return matcher


class _Pieces:
    """A tokenizer as llguidance's wrapper takes it."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self._tokenizer = tokenizer
        self.eos_token_id, self.bos_token_id = tokenizer.eos_token_id, tokenizer.bos_token_id
        self.tokens = [b"" for _ in range(size)]
        to_bytes = _byte_level if "Ġ" in "".join(tokenizer.tokenize("a b")) else _sentencepiece
        for piece, number in tokenizer.get_vocab().items():
            self.tokens[number] = to_bytes(piece)
        for number, added in tokenizer.added_tokens_decoder.items():
            text = added.content
            if added.special or (text.startswith("<") and text.endswith(">") and not _BYTE.fullmatch(text)):
                self.tokens[number] = _SPECIAL + text.encode()
            else:
                self.tokens[number] = _sentencepiece(text)

    def __call__(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def _byte_level(piece: str) -> bytes:
    return piece.translate(_BYTE_OF_LETTER).encode("latin-1", "ignore")


def _sentencepiece(piece: str) -> bytes:
    byte = _BYTE.fullmatch(piece)
    return bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()
