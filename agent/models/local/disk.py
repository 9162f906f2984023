"""A folder of tensor files that can be rebuilt, with a size limit."""

import contextlib
import os
import tempfile
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from agent.config.paths import private_folder


class TensorCache:
    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder, self._limit_bytes = folder, limit_bytes

    def get(self, key: str) -> dict[str, Tensor] | None:
        path = self._folder / f"{key}.safetensors"
        try:
            os.utime(path)
            return load_file(path)
        except (OSError, SafetensorError):
            return None

    def put(self, key: str, tensors: dict[str, Tensor]) -> None:
        # With a full or read-only disk, the next start is slower and nothing else.
        with contextlib.suppress(OSError, SafetensorError):
            with tempfile.TemporaryDirectory(dir=private_folder(self._folder)) as scratch:
                partial = Path(scratch) / "partial"
                save_file({name: tensor.contiguous().cpu() for name, tensor in tensors.items()}, partial)
                partial.chmod(0o600)
                partial.replace(self._folder / f"{key}.safetensors")
            self._drop_least_used()

    def _drop_least_used(self) -> None:
        newest, *older = sorted(self._folder.glob("*.safetensors"), key=lambda path: -path.stat().st_mtime)
        used = newest.stat().st_size
        for path in older:
            used += path.stat().st_size
            if used > self._limit_bytes:
                path.unlink()
