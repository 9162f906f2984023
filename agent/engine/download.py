"""Getting a model's files: from a folder, the Hugging Face cache, or the hub."""

import io
import json
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from rich.filesize import decimal
from tqdm import tqdm

from agent.core.errors import AgentError, UsageError
from agent.core.monitor import Monitor
from agent.events import Notice, Progress
from agent.text.strings import one_line

# Repositories often hold the same weights in other formats too. Pickled ones can run code.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "model*.safetensors", "*.txt", "*.model", "*.jinja"],
    "ignore_patterns": ["onnx/*", "openvino/*", "original/*", "coreml/*", "runs/*"],
}


def model_folder(name: str, monitor: Monitor) -> Path:
    if folder := cached_folder(name):
        return folder
    if Path(name).is_dir():
        raise UsageError(f"{name} must hold config.json, the tokenizer and the weights as .safetensors.")
    try:
        progress = _progress_bar(name, monitor)
        files = snapshot_download(name, dry_run=True, tqdm_class=progress, **_FILES)
        size = sum(file.file_size or 0 for file in files if file.will_download)
        monitor.emit(Notice(f"Downloading {name}: {decimal(size)}, once."))
        folder = Path(snapshot_download(name, tqdm_class=progress, **_FILES))
    except HFValidationError:
        raise UsageError(f"hf:{name} is neither a folder nor a repository name like owner/model.") from None
    except GatedRepoError:
        raise AgentError(f"{name} is gated. Accept its terms on huggingface.co and set HF_TOKEN.") from None
    except HfHubHTTPError as error:
        status = error.response.status_code
        raise AgentError(f"Can't download {name} (HTTP {status}). Check the name, and HF_TOKEN.") from None
    except Exception as error:
        cause = one_line(str(error), 160)
        raise AgentError(f"Can't download {name}: {cause} Check the connection and the disk.") from error
    if not _is_whole(folder):
        raise AgentError(f"{name} has no .safetensors weights. Serve a GGUF model and use --base-url.")
    return folder


def cached_folder(name: str) -> Path | None:
    """The model's folder if all of it is already here. Nothing leaves the machine."""
    folder = Path(name)
    if not folder.is_dir():
        try:
            folder = Path(snapshot_download(name, local_files_only=True, **_FILES))
        except (LocalEntryNotFoundError, HFValidationError):
            return None
    return folder if _is_whole(folder) else None


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = ["model.safetensors"]
    if index.exists():
        weights = list(json.loads(index.read_bytes())["weight_map"].values())
    present = all((folder / file).exists() for file in {"config.json", *weights})
    return present and any(any(folder.glob(pattern)) for pattern in ("tokenizer*", "*.model"))


def _progress_bar(name: str, monitor: Monitor) -> type[Any]:
    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            if self.unit == "B" and self.total and self.n:
                bars[id(self)] = int(self.n), int(self.total)
                monitor.emit(Progress(f"Downloading {name}", *max(bars.values())))

    bars: dict[int, tuple[int, int]] = {}  # the hub counts bytes received and bytes written apart
    return Bar
