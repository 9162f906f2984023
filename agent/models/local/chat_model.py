"""A LangChain chat model that runs a Hugging Face model in this process."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import Any

import llguidance.hf
import transformers
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from llguidance import LLMatcher, LLTokenizer

from agent.errors import AgentError, ContextOverflow
from agent.events import Progress
from agent.models.local.decode import Decoding, decode
from agent.models.local.disk import TensorCache
from agent.models.local.download import model_folder
from agent.models.local.hardware import choose_hardware, memory_errors
from agent.models.local.reader import Reader, shared_length
from agent.models.local.reply import ReplyText
from agent.models.local.template import ChatTemplate
from agent.models.local.weights import load_network
from agent.prompts import Prompts
from agent.scope import Scope
from agent.settings import Settings
from agent.text import one_line
from agent.transcript import FIXED

DEFAULT_MAX_TOKENS = 1024
_LEAST_REPLY_ROOM = 128
_PREFIX_CACHE_BYTES = 2 * 2**30


class LocalChatModel(BaseChatModel):
    """Options of a call: `grammar` (Lark), `temperature`, `max_tokens`, `aside` and `scope`."""

    network: Any
    tokenizer: Any
    template: ChatTemplate
    context_window: int
    end_tokens: set[int]
    # Calls made aside, by tools and memory, have their own KV cache and leave the conversation's alone.
    readers: dict[bool, Any]
    turn: Any

    @classmethod
    def load(cls, settings: Settings, prompts: Prompts, scope: Scope) -> "LocalChatModel":
        hardware = choose_hardware(settings.device)
        folder = model_folder(settings.model_name, scope)
        scope.emit(Progress(f"Loading {settings.model_name}"))
        cache = settings.home / "cache"
        with memory_errors():
            try:
                network = load_network(folder, hardware, settings.quantize == "auto", cache, scope)
                tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            except (OSError, ValueError) as error:
                raise AgentError(f"Can't load {settings.model}: {one_line(str(error), 200)}") from error
        config = network.module.config.get_text_config()
        ends = network.module.generation_config.eos_token_id
        prefixes = TensorCache(cache / "prefixes", _PREFIX_CACHE_BYTES)
        return cls(
            network=network,
            tokenizer=tokenizer,
            template=ChatTemplate(tokenizer, prompts),
            context_window=settings.context_window or getattr(config, "max_position_embeddings", 8192),
            end_tokens={tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None},
            readers={aside: Reader(network, prefixes) for aside in (False, True)},
            turn=threading.Lock(),
        )

    @property
    def _llm_type(self) -> str:
        return "hf"

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        size = max(self.network.module.config.get_text_config().vocab_size, len(self.tokenizer))
        ends = [self.tokenizer.eos_token_id, *sorted(self.end_tokens - {self.tokenizer.eos_token_id})]
        return llguidance.hf.from_tokenizer(self.tokenizer, size, ends)

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False))

    def choose(self, messages: Sequence[BaseMessage], options: Sequence[str], scope: Scope | None = None) -> str:
        """The option that the model finds likeliest as the start of its reply."""
        scope = scope or Scope()
        prompt = self.template.tokens(messages)

        def likelihood(option: str) -> float:
            tokens = self.tokenizer.encode(option, add_special_tokens=False)
            scores = self.readers[True].logits(prompt + tokens[:-1], len(tokens), scope).log_softmax(-1)
            return float(scores[range(len(tokens)), tokens].sum())

        with self._our_turn(scope), memory_errors():
            return max(options, key=likelihood)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **options))

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> Iterator[ChatGenerationChunk]:
        scope: Scope = options.get("scope") or Scope()
        prompt = self.template.tokens(messages)
        room = self.context_window - len(prompt)
        limit = options.get("max_tokens") or DEFAULT_MAX_TOKENS
        if room < min(limit, _LEAST_REPLY_ROOM):
            raise ContextOverflow(f"{len(prompt):,} tokens were sent, and it holds {self.context_window:,}")
        limit = min(limit, room)
        reader = self.readers[options.get("aside", False)]
        how = Decoding(
            self.end_tokens,
            self._matcher(options.get("grammar")),
            options.get("temperature") or 0.0,
            longest=self.context_window if reader.can_rewind else 0,
            forbid_repeats=not self.template.is_chat,
        )
        # A base model has no end of turn: it would go on to write the person's next line.
        reply = ReplyText(self.tokenizer, stop or [], one_line=not (self.template.is_chat or how.matcher))
        count = 0
        yield _chunk("", len(prompt), 0)
        with self._our_turn(scope), memory_errors():
            reader.start_with(self._fixed_part(messages, prompt), scope)
            for token in islice(decode(partial(reader.logits, scope=scope), prompt, how), limit):
                count += 1
                yield _chunk(reply.add(token), 0, 1)
                if reply.ended:
                    break
        whole = count < limit or reply.ended or (how.matcher is not None and how.matcher.is_stopped())
        yield _chunk(reply.rest(), 0, 0, normalized_finish_reason="stop" if whole else "length")

    def _fixed_part(self, messages: list[BaseMessage], prompt: list[int]) -> list[int]:
        fixed = [message for message in messages if message.additional_kwargs.get(FIXED)]
        return prompt[: shared_length(prompt, self.template.tokens(fixed))] if fixed else []

    def _matcher(self, grammar: str | None) -> LLMatcher | None:
        if grammar is None:
            return None
        matcher = LLMatcher(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise AgentError(f"A schema can't be made into a grammar: {one_line(matcher.get_error(), 200)}")
        return matcher

    @contextmanager
    def _our_turn(self, scope: Scope) -> Iterator[None]:
        while not self.turn.acquire(timeout=0.05):
            scope.check()
        try:
            yield
        finally:
            self.turn.release()


def _chunk(text: str, read: int, written: int, **metadata: str) -> ChatGenerationChunk:
    usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
    return ChatGenerationChunk(message=AIMessageChunk(content=text, usage_metadata=usage, response_metadata=metadata))
