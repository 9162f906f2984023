"""A model's tokenizer, and the bytes of each token, which is what a grammar works on."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llguidance.hf
import transformers
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from agent.core.errors import AgentError
from agent.text.strings import one_line

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_SPECIAL = b"\xff"  # llguidance's mark
# Forced text would have to be cut into tokens, and sentencepiece changes its spaces as it does so.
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
    def __init__(self, tokenizer: Any, size: int, ends: Sequence[int]) -> None:
        known = _read_by_llguidance(tokenizer, size, list(ends))
        self._tokens = known or LLTokenizer(TokenizerWrapper(_Pieces(tokenizer, size)), eos_token=list(ends))
        self._options = "" if known else _NO_FORCING

    def matcher(self, grammar: str) -> LLMatcher:
        matcher = LLMatcher(self._tokens, self._options + grammar, log_level=0)
        if matcher.is_error():
            raise AgentError(f"A schema can't be made into a grammar: {one_line(matcher.get_error(), 200)}")
        return matcher


def _read_by_llguidance(tokenizer: Any, size: int, ends: list[int]) -> LLTokenizer | None:
    """It knows the byte-level and Llama kinds. Of the others it refuses some, and gets the spaces of some wrong."""
    try:
        tokens = llguidance.hf.from_tokenizer(tokenizer, size, ends)
    except ValueError:
        return None
    keeps_spaces = all(tokens.decode_str(tokens.tokenize_str(text)) == text for text in ("a b", " a\n"))
    return tokens if keeps_spaces or "▁" not in "".join(tokenizer.tokenize("a b")) else None


class _Pieces:
    """A sentencepiece vocabulary, as llguidance's wrapper takes it."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self._tokenizer = tokenizer
        self.eos_token_id, self.bos_token_id = tokenizer.eos_token_id, tokenizer.bos_token_id
        self.tokens = [b""] * size
        special = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
        for piece, number in tokenizer.get_vocab().items():
            byte = _BYTE.fullmatch(piece)
            spelt = bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()
            self.tokens[number] = _SPECIAL + spelt if number in special else spelt

    def __call__(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))
