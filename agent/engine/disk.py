"""A folder of tensor files that can be rebuilt, with a size limit. They are mapped, so processes share them."""

import contextlib
import os
import pickle
import tempfile
import zipfile
from pathlib import Path

import torch
from torch import Tensor

Layers = dict[str, dict[str, Tensor]]


class TensorCache:
    """Keys that are the same up to their first dot belong together: one never pushes out another."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder, self._limit_bytes = folder, limit_bytes

    def get(self, key: str, verify: bool = False) -> Layers | None:
        """To verify a file is to read all of it, which would take seconds for a model's weights."""
        path = self._folder / f"{key}.pt"
        if verify and not _is_intact(path):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        try:
            # Unlike safetensors, this format aligns each tensor, as the kernels need.
            layers: Layers = torch.load(path, mmap=True, weights_only=True, map_location="cpu")
        except (OSError, RuntimeError, ValueError, pickle.UnpicklingError):
            return None
        return layers

    def put(self, key: str, layers: Layers) -> Layers:
        """Gives back the same tensors, in their file if it could be written."""
        # With a full or read-only disk, the next start is slower and nothing else.
        with contextlib.suppress(OSError, RuntimeError):
            family = key.partition(".")[0]
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(prefix=f"{family}.", dir=self._folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    torch.save(layers, file)
                    file.flush()
                    os.fsync(file)
                Path(partial).replace(self._folder / f"{key}.pt")
            finally:
                Path(partial).unlink(missing_ok=True)
            self._drop_least_used(spare=family)
        return self.get(key) or layers

    def _drop_least_used(self, spare: str) -> None:
        used = 0
        for path in sorted(self._folder.glob("*.*"), key=lambda path: -path.stat().st_mtime):
            used += path.stat().st_size
            if used > self._limit_bytes and not path.name.startswith(f"{spare}."):
                path.unlink()


def _is_intact(path: Path) -> bool:
    """torch writes a zip archive, with a CRC-32 of each tensor that it never checks."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except Exception:  # a damaged header can raise nearly anything
        return False
