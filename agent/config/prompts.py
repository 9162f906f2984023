"""Finding and filling templates.

`react_system` names the file `react_system.txt`. `tool.timeout` names the entry `timeout` in
`tool.toml`; short sentences are grouped that way.
"""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template, TemplateError

from agent.config.paths import bundled, read_text
from agent.config.syntax import parse_toml
from agent.core.errors import UsageError

if TYPE_CHECKING:
    from agent.config.settings import Settings


class _Places(NamedTuple):
    prompts: Path | None
    home: Path


class Prompts:
    def __init__(self, settings: "Settings | _Places") -> None:
        if settings.prompts and not settings.prompts.is_dir():
            raise UsageError(f"--prompts: {settings.prompts} is not a folder.")
        folders = [settings.prompts, settings.home / "prompts", bundled("prompts")]
        self._overrides, self._home = settings.prompts, settings.home
        self._folders = [folder for folder in folders if folder and folder.is_dir()]
        loader = FileSystemLoader(self._folders, encoding="utf-8-sig")  # for {% include %}
        self._jinja = Environment(
            loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
        )
        self._jinja.filters["json"] = partial(json.dumps, ensure_ascii=False)
        self._templates: dict[str, tuple[Path, Template]] = {}
        self._tables: dict[Path, dict[str, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A warm model's process is sent the folders, and none of the settings' keys."""
        return Prompts, (_Places(self._overrides, self._home),)

    def render(self, name: str, /, **values: Any) -> str:
        path: Path | str = name
        try:
            if name not in self._templates:
                path, source = self._find(name)
                self._templates[name] = path, self._jinja.from_string(source)
            path, template = self._templates[name]
            return template.render(values).strip()
        except TemplateError as error:
            offered = ", ".join(values) or "none"
            raise UsageError(f"Prompt {path}: {error}. Its variables are: {offered}.") from None

    def table(self, name: str, entry: str) -> Any:
        """An entry of a TOML file that is data and not a template, such as worked examples."""
        return next(table[entry] for table in map(self._table, self._files(f"{name}.toml")) if entry in table)

    def files(self) -> list[Path]:
        """Every file that a prompt may come from."""
        return [path for folder in self._folders for path in sorted(folder.glob("[!.]*")) if path.is_file()]

    def unused_files(self) -> list[Path]:
        """Files in `--prompts` that override nothing, which usually means a misspelt name."""
        if not self._overrides:
            return []
        known = {path.name for path in self._folders[-1].iterdir()}
        extra = [path for path in self._overrides.iterdir() if path.name not in known]
        return sorted(path for path in extra if path.is_file() and not path.name.startswith("."))

    def _find(self, name: str) -> tuple[Path, str]:
        file, _, entry = name.partition(".")
        for path in self._files(f"{file}.toml" if entry else f"{file}.txt"):
            if not entry:
                return path, read_text(path)
            if entry in self._table(path):
                return path, str(self._table(path)[entry])
        raise UsageError(f"There is no prompt {name!r} in {', '.join(map(str, self._folders))}.")

    def _files(self, file: str) -> list[Path]:
        return [folder / file for folder in self._folders if (folder / file).is_file()]

    def _table(self, path: Path) -> dict[str, Any]:
        if path not in self._tables:
            self._tables[path] = parse_toml(read_text(path), f"Prompt {path}")
        return self._tables[path]
