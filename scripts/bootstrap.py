"""Build .venv, with the standard library alone. It installs only what is missing."""

import hashlib
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = str(PROGRAMS / ("python.exe" if sys.platform == "win32" else "python"))
TORCH = "torch==2.13.0"
CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
_NEEDED_EXTRAS = """
from agent.config.loading import load_settings
settings = load_settings()
for model in filter(None, [settings.model, settings.fallback]):
    print(settings.provider_rows[model.partition(":")[0]].extra or "")
"""
_HAS_TORCH = "from importlib.util import find_spec; raise SystemExit(not find_spec('torch'))"


def succeeds(*command: str, quietly: bool = False) -> bool:
    # stdout is kept for the answer, and stdin for a piped question.
    output = subprocess.DEVNULL if quietly else sys.stderr
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output).returncode == 0


def pip(*arguments: str, quietly: bool = False) -> bool:
    options = ["--quiet", "--disable-pip-version-check", "--constraint", str(ROOT / "constraints.txt")]
    return succeeds(PYTHON, "-m", "pip", "install", *options, *arguments, quietly=quietly)


def create_environment() -> None:
    if any(PROGRAMS.glob("pip*")):
        return
    print("Creating .venv", file=sys.stderr)
    shares_torch = ["--system-site-packages"] if find_spec("torch") else []
    if not succeeds(sys.executable, "-m", "venv", *shares_torch, str(VENV)):
        sys.exit("Can't create .venv. On Debian and Ubuntu, install python3-venv.")


def install_torch() -> None:
    if succeeds(PYTHON, "-c", _HAS_TORCH):
        return
    print("Installing torch", file=sys.stderr)
    # On Linux the usual build brings gigabytes of CUDA libraries.
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        for source in ([], ["--extra-index-url", CPU_BUILDS, "--retries", "1"]):
            if pip(f"{TORCH}+cpu", *source, quietly=True):
                return
    if not (pip(TORCH) or pip("torch")):
        sys.exit("Can't install torch. Set a provider's key to go without it.")


def install(extra: str = "") -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = VENV / f"installed-{extra or 'base'}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if stamp.exists():
        return
    if extra in ("local", "dev"):
        install_torch()
    print(f"Installing {f'the {extra} extra' if extra else 'agent'} into .venv", file=sys.stderr)
    if not pip("--editable", f"{ROOT}[{extra}]" if extra else str(ROOT)):
        sys.exit("The installation failed. pip's message is above.")
    stamp.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("agent needs Python 3.11 or later. Run this with one, or name one to make: PYTHON=python3.12")
    create_environment()
    if sys.argv[1:] == ["development"]:
        install("dev")
        return
    install()
    # Wrong settings name no extra here, and the command itself then says what is wrong.
    needed = subprocess.run([PYTHON, "-c", _NEEDED_EXTRAS], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    for extra in needed.stdout.split():
        install(extra)


if __name__ == "__main__":
    main()
