"""Sentence embeddings from a Hugging Face encoder."""

import json
import re
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from agent.core.monitor import Monitor
from agent.engine import threads
from agent.engine.hardware import choose_hardware, memory_errors, moved

_LONGEST_TOKENS = 512


class LocalEmbedder:
    def __init__(self, name: str, folder: Path, monitor: Monitor, device: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = choose_hardware(device).device
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        encoder: Any = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, trust_remote_code=False, use_kernels=False
        )
        with memory_errors():
            self._encoder = moved(encoder.eval(), self._device)
        pooling = folder / "1_Pooling" / "config.json"
        self._first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        # The E5 family was trained with these markers, and ranks worse without them.
        self._markers = ("passage: ", "query: ") if re.search(r"\be5\b", name.lower()) else ("", "")
        self._busy = threading.Lock()

    def embed(self, texts: Sequence[str], is_query: bool) -> NDArray[np.float32]:
        marked = [self._markers[is_query] + text[: _LONGEST_TOKENS * 8] for text in texts]
        longest = min(_LONGEST_TOKENS, self._tokenizer.model_max_length)
        with self._busy, memory_errors():
            batch = self._tokenizer(marked, padding=True, truncation=True, max_length=longest, return_tensors="pt")
            return threads.on_device(self._device, partial(self._vectors, batch))

    def release(self) -> None:
        """It has no cache to let go of."""

    @torch.inference_mode()
    def _vectors(self, batch: Any) -> NDArray[np.float32]:
        hidden = self._encoder(**batch.to(self._device)).last_hidden_state
        pooled = hidden[:, 0]
        if not self._first_token:
            pooled = (hidden * batch["attention_mask"][..., None]).sum(dim=1)
        return torch.nn.functional.normalize(pooled, dim=-1).cpu().numpy()
