"""Choosing tokens: under a grammar, and several in a pass where they can be guessed."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from llguidance import LLMatcher
from torch import Tensor

from agent.core.errors import AgentError

Logits = Callable[[list[int], int], Tensor]
_LONGEST_MATCH = 4
_REPEAT = 3


@dataclass(frozen=True)
class Decoding:
    end_tokens: Collection[int]
    matcher: LLMatcher | None = None
    temperature: float = 0.0
    longest: int = 0  # drafts never reach past this many tokens; 0 turns them off
    is_crowded: Callable[[], bool] = lambda: False  # whether other replies share the passes
    forbid_repeats: bool = False
    bias: Mapping[int, float] = field(default_factory=dict)  # added to these tokens' scores
    surprises: list[float] = field(default_factory=list)  # each chosen token's is added: -ln of its probability


def decode(logits_after: Logits, prompt: list[int], how: Decoding) -> Iterator[int]:
    """Yield the reply's tokens until it ends. A draft is only kept where it is what would have been chosen."""
    tokens, matcher = list(prompt), how.matcher
    while not (matcher and matcher.is_stopped()):
        # Tokens that the grammar forces need no scores, so they are read with the next pass.
        if matcher and (forced := matcher.compute_ff_tokens()):
            for token in forced:
                if token in how.end_tokens:
                    return
                _consume(matcher, token)
                tokens.append(token)
                yield token
            continue
        draft = propose(tokens, how.is_crowded())[: max(0, how.longest - len(tokens))]
        if matcher and draft:
            draft = draft[: matcher.validate_tokens(draft)]
        for scores, guess in zip(logits_after(tokens + draft, len(draft) + 1), [*draft, None], strict=True):
            token = _pick(scores, tokens[len(prompt) :], how)
            if token in how.end_tokens:
                return
            if matcher:
                _consume(matcher, token)
            tokens.append(token)
            yield token
            if token != guess or (matcher and matcher.is_stopped()):
                break


def propose(tokens: list[int], is_crowded: bool) -> list[int]:
    """What followed the same words last time. Names, queries and numbers are mostly copies."""
    last, best_length, best_end = len(tokens) - 1, 0, 0
    for end in range(last - 1, -1, -1):
        length = 0
        while length < _LONGEST_MATCH and length <= end and tokens[end - length] == tokens[last - length]:
            length += 1
        if length > best_length:
            best_length, best_end = length, end
        if best_length == _LONGEST_MATCH:
            break
    # A wrong guess costs time too, so a weak match gets a short draft. A shared pass has less room to spare.
    return tokens[best_end + 1 :][: best_length if is_crowded else best_length + 2] if best_length else []


def _pick(row: Tensor, reply: list[int], how: Decoding) -> int:
    scores = row.numpy().copy()  # torch would start a second team of threads for so many
    for token, bonus in how.bias.items():
        scores[token] += bonus
    if how.forbid_repeats:
        tail = reply[-_REPEAT + 1 :]
        seen = [reply[n + len(tail)] for n in range(len(reply) - len(tail)) if reply[n : n + len(tail)] == tail]
        scores[seen] = -1e4  # a penalty and not a ban: the grammar may leave no other choice
    if how.matcher:
        allowed = np.frombuffer(how.matcher.compute_logit_bias(), dtype=np.uint8)
        scores[allowed[: len(scores)] == 0] = -np.inf
    token = best = int(scores.argmax())
    if how.temperature:  # the largest after Gumbel noise is a sample from the softmax
        noise = np.random.default_rng(int(torch.randint(2**62, ()))).gumbel(size=len(scores))
        token = int((scores + how.temperature * noise).argmax())
    how.surprises.append(float(scores[best] - scores[token] + np.log(np.exp(scores - scores[best]).sum())))
    return token


def _consume(matcher: LLMatcher, token: int) -> None:
    if not matcher.consume_token(token):
        raise AgentError(f"The grammar failed: {matcher.get_error().splitlines()[0]}")
