"""Keeping libraries from reporting to their makers."""

import os


def silence_onnx_runtime() -> None:
    """Call it before the import. Unless told so, its wheels send usage events."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
