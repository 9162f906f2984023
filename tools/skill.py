"""Agent Skills: folders with a SKILL.md, whose instructions are read only when they are wanted."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from agent import Settings, ToolError, context, tool
from agent.documents import files_under, part_of

_FRONT_MATTER = re.compile(r"\s*---[^\S\n]*\n(.*?)\n---[^\S\n]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"(?m)^([\w-]+):(?!\S)(.*(?:\n(?![\w-]+:(?!\S)|#).*)*)")  # with the lines that continue it
_ODD_SPACE = re.compile(r"[^\S\n\t]")  # as pasted from a page, or typed in Japanese; YAML takes it for a letter
_LONGEST_DESCRIPTION, _MOST_FILES = 1024, 100


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str
    file: Path
    is_for_the_model: bool


def _skill_files(folder: Path) -> list[Path]:
    return [file for depth in ("*", "*/*") for file in sorted(folder.glob(depth)) if file.name.lower() == "skill.md"]


def _without_skills(settings: Settings) -> str | None:
    for folder in settings.skills:
        if not _skill_files(folder):
            return f"{folder} holds no SKILL.md, and nor do its folders."
    return None if settings.skills or _skill_files(settings.home / "skills") else "give --skills DIR to turn it on."


def _skills(settings: Settings) -> tuple[dict[str, Skill], list[str]]:
    """With why any was skipped. Of two with one name, the one from --skills wins."""
    skills, skipped = {}, []
    for file in (file for folder in (settings.home / "skills", *settings.skills) for file in _skill_files(folder)):
        try:
            found = _read(file)
        except (ToolError, OSError) as cause:
            skipped.append(f"Skipped {file}: it is {cause}.")
        else:
            skills[found.name.casefold()] = found
    return skills, skipped


def _read(file: Path) -> Skill:
    if not (text := context().to_text(file.read_bytes())).strip():
        raise ToolError("empty")
    if not (front := _FRONT_MATTER.match(text)):
        raise ToolError("without a name and a description between two lines of ---")
    try:
        loaded = yaml.load(_FIELD.sub(_quoted_if_bare, _ODD_SPACE.sub(" ", front[1])), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ToolError(f"not YAML at the top: {getattr(error, 'problem', '')}") from None
    pairs = loaded.items() if isinstance(loaded, dict) else []
    fields = {str(key).lower(): " ".join(str(value).split()) for key, value in pairs}
    if not (description := fields.get("description")):
        raise ToolError("without a description")
    name = fields.get("name") or file.parent.name
    is_for_the_model = fields.get("disable-model-invocation", "").lower() not in ("true", "yes", "on", "1")
    return Skill(name, description[:_LONGEST_DESCRIPTION], text[front.end() :].strip(), file, is_for_the_model)


def _quoted_if_bare(field: re.Match[str]) -> str:
    """People write prose here, in which YAML would stop at a colon or a bracket, and drop what follows a #."""
    key, value = field.groups()
    is_prose = key.lower() == "description" and not value.lstrip().startswith(('"', "'", ">", "|"))
    with suppress(yaml.YAMLError):
        if not is_prose and isinstance(yaml.load(field[0], yaml.BaseLoader)[key], str):
            return field[0]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def _listing(settings: Settings) -> str:
    skills, skipped = _skills(settings)
    for cause in skipped:
        context().warn(cause)
    return context().prompt("skills.listing", skills=[each for each in skills.values() if each.is_for_the_model])


@tool(kind="skill", comes_with=["skills"], idempotent=True, unavailable=_without_skills, describe=_listing)
def skill(name: str, file: str = "", start: int = 1, column: int = 0) -> str:
    """Read a skill's instructions. Do so first whenever its description fits the task, and then follow them."""
    run = context()
    skills, skipped = _skills(run.settings)
    if not (found := skills.get(name.strip().casefold())) or not found.is_for_the_model:
        names = [each.name for each in skills.values() if each.is_for_the_model]
        raise ToolError(run.prompt("skills.no_such_skill", name=name, names=names, skipped=skipped))
    unlisted = {found.file, *(each.file for each in skills.values() if not each.is_for_the_model)}  # skills can nest
    files = {each.name: each for each in files_under(found.file.parent) if not (each.why_not or each.path in unlisted)}
    names, arguments, file = list(files)[:_MOST_FILES], {"name": found.name, "file": file}, file.removeprefix("./")
    if file in files:
        return part_of(run, run.to_text(files[file].data(), file), "skill", arguments, start, column=column)
    if file and file != found.file.name:
        raise ToolError(run.prompt("skills.no_such_file", file=file, files=names))
    instructions = part_of(run, found.instructions, "skill", arguments, start, column=column)
    if not files:
        return instructions
    return f"{instructions}\n{run.prompt('skills.files', folder=found.file.parent, files=names)}"
