"""Every setting, declared once: its type, its default, its flag, and the marks that `declaring.py` explains.

The type says the rest: a `Path` is made absolute, a `list` also takes a single value, a `Literal` takes any case,
and a `dict` has no variable. `--help` lists the flags in this order, and must not wait for pydantic to be imported.
"""
# ruff: noqa: RUF012 (pydantic copies each default)

from inspect import get_annotations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from agent.config.checks import checked_device, checked_encoding, checked_url
from agent.config.declaring import Flag, Is, Valid, Variable, parts_of
from agent.config.guidance_steps import GUIDANCE_STEPS
from agent.config.memory_kinds import MEMORY_KINDS
from agent.config.providers import LOCAL_MODEL, PROVIDERS, SERPAPI_URL, OwnProvider

if TYPE_CHECKING:
    from pydantic import SecretStr

    MemoryKind = str
    GuidanceStep = str
else:
    MemoryKind = Literal[*MEMORY_KINDS]
    GuidanceStep = Literal[*GUIDANCE_STEPS]

Count = Annotated[int, Valid(ge=0)]
Size = Annotated[int, Valid(gt=0)]
Amount = Annotated[float, Valid(ge=0)]
Seconds = Annotated[float, Valid(gt=0)]
Url = Annotated[str, Valid(checked_url)]
Key = Annotated["SecretStr | None", Is.SECRET, Is.IN_DOTENV, Is.ALWAYS_SHOWN]
ToolPaths = Annotated[list[Path], Is.TOOL_CHOICE, Is.ADDITIVE]
_MODEL_HELP = f"PROVIDER:NAME ({', '.join(PROVIDERS)}), or an alias. Default: by your key, else local."


class Fields:
    assistant: Annotated[  # its file, once loaded
        str | None, Flag("Use an assistant's settings.", "NAME_OR_FILE", "--as assistant"), Is.REMEMBERED
    ] = None
    description: str | None = None

    model: Annotated[
        str, Flag(_MODEL_HELP, "MODEL", "-m --model"), Is.MODEL_NAME, Is.MODEL_CHOICE, Is.IN_DOTENV, Is.ALWAYS_SHOWN
    ] = LOCAL_MODEL
    fallback: Annotated[
        str | None,
        Flag("Takes over a run when the retries or the credit are spent.", "MODEL"),
        Is.MODEL_NAME,
        Is.INHERITED,
    ] = None
    context_window: Annotated[
        Size | None,
        Flag("The model's context, in tokens. Default: as its provider says.", "N"),
        Is.MODEL_CHOICE,
        Is.FINGERPRINTED,
    ] = None
    base_url: Annotated[
        Url | None,
        Flag("For openai:, a compatible server such as http://localhost:8080/v1.", "URL"),
        Variable("OPENAI_API_BASE"),
        Variable("OPENAI_BASE_URL"),
        Is.MODEL_CHOICE,
        Is.IN_DOTENV,
        Is.ALWAYS_SHOWN,
    ] = None
    openai_api_key: Annotated[Key, Variable("OPENAI_API_KEY"), Is.INHERITED] = None
    protocol: Annotated[Literal["auto", "react", "native"], Flag("How tools are called."), Is.RECORDED] = "auto"
    request_timeout: Seconds = 120
    aliases: Annotated[dict[str, str], Is.TABLE] = {}
    prices: Annotated[dict[str, tuple[Amount, Amount]], Is.TABLE, Is.INHERITED] = {}  # $ per million tokens, in and out
    providers: Annotated[dict[str, OwnProvider], Is.TABLE, Is.INHERITED] = {}

    tool: Annotated[
        list[str] | None,
        Flag("Use these tools in place of the default set. Repeats.", "NAME_OR_FILE", "-t --tool"),
        Is.TOOL_NAME,
        Is.TOOL_CHOICE,
    ] = None
    add_tool: Annotated[
        list[str], Flag("Add a tool to the set. Repeats.", "NAME_OR_FILE"), Is.TOOL_NAME, Is.TOOL_CHOICE, Is.ADDITIVE
    ] = []
    drop_tool: Annotated[list[str], Is.TOOL_CHOICE] = []
    tools_dir: Annotated[ToolPaths, Flag("Add every tool module in a folder.", "DIR")] = []
    no_tools: Annotated[bool, Flag("Use no tools."), Is.TOOL_CHOICE] = False
    docs: Annotated[ToolPaths, Flag("Add tools that search, list and read these files.", "PATH")] = []
    data: Annotated[ToolPaths, Flag("Add a tool that runs SQL over this table or folder. Repeats.", "PATH")] = []
    out: Annotated[Path | None, Flag("Where the files that a run makes go. Default: a folder for each.", "DIR")] = None
    out_limit_mb: Annotated[Size, Flag("Megabytes of files that a run may make. Default: 1024.", "N")] = 1024
    encoding: Annotated[
        str,
        Valid(checked_encoding),
        Flag("Of text files, such as shift_jis. In batch and eval, of FILE alone.", "NAME"),
        Is.REMEMBERED,
        Is.FINGERPRINTED,
    ] = "utf-8"
    search_engine: Annotated[
        Literal["serpapi", "searxng", "ddgs"], Flag("Default: serpapi."), Is.REMEMBERED, Is.FINGERPRINTED
    ] = "serpapi"
    fetch_host: Annotated[
        list[str], Flag("Let fetch open this private host. Repeats.", "HOST"), Is.REMEMBERED, Is.FINGERPRINTED
    ] = []
    skills: Annotated[ToolPaths, Flag("Add the Agent Skills in a folder. Repeats.", "DIR")] = []
    mcp: Annotated[ToolPaths, Flag("Add the tools of the servers in an mcpServers file.", "FILE")] = []
    secrets: Annotated[dict[str, "SecretStr"], Is.TABLE, Is.SECRET] = {}
    serpapi_api_key: Annotated[Key, Variable("SERPAPI_API_KEY")] = None
    serpapi_base_url: Annotated[Url, Variable("SERPAPI_BASE_URL"), Is.IN_DOTENV, Is.FINGERPRINTED] = SERPAPI_URL
    searxng_base_url: Annotated[Url | None, Variable("SEARXNG_BASE_URL"), Is.IN_DOTENV, Is.FINGERPRINTED] = None
    search_language: Annotated[str | None, Is.FINGERPRINTED] = None
    search_country: Annotated[str | None, Is.FINGERPRINTED] = None
    wikipedia_language: Annotated[str, Valid(pattern=r"^[a-z][a-z-]{1,15}$"), Is.FINGERPRINTED] = "en"
    wikipedia_base_url: Annotated[Url | None, Is.FINGERPRINTED] = None
    wikipedia_contact: str | None = None

    user: Annotated[
        str | None,
        Valid(min_length=1, max_length=200),
        Flag("Whose facts are remembered. Default: @owner, who is you.", "NAME"),
        Is.REMEMBERED,
    ] = None
    memory: Annotated[MemoryKind, Flag(f"{', '.join(MEMORY_KINDS)} (the default).", "KIND"), Is.ALWAYS_SHOWN] = "auto"
    memory_tokens: Annotated[Count | None, Flag("Memory's budget. Default: a quarter of the context.", "N")] = None
    window: Annotated[Count, Flag("Exchanges that --memory window keeps. Default: 5.", "K")] = 5
    embeddings: Annotated[
        str | None,
        Flag("Also recall and search by meaning, with openai:NAME or hf:REPO.", "MODEL"),
        Is.MODEL_NAME,
        Is.FINGERPRINTED,
    ] = None

    max_steps: Annotated[
        Count, Flag("Tool-calling turns. Default: 15.", "N"), Is.LIMIT, Is.RECORDED, Is.ALWAYS_SHOWN
    ] = 15
    tool_timeout: Annotated[Seconds, Flag("Seconds for a tool call. Default: 60.", "S"), Is.FINGERPRINTED] = 60
    timeout: Annotated[Seconds | None, Flag("Seconds for a run.", "S"), Is.LIMIT, Is.FINGERPRINTED] = None
    max_cost: Annotated[Amount | None, Flag("Dollars for a run, or for a whole batch.", "USD"), Is.LIMIT] = None

    system: Annotated[str | None, Flag("Instructions for the model.", "TEXT"), Is.REMEMBERED, Is.RECORDED] = None
    prompts: Annotated[Path | None, Flag("Override prompt files, one by one.", "DIR"), Is.REMEMBERED] = None
    answer_schema: Annotated[
        dict[str, Any] | None, Flag("Make the answer JSON that fits this JSON Schema.", "FILE", "--schema"), Is.RECORDED
    ] = None
    temperature: Annotated[
        Amount | None, Flag("Default: the server's, or 0 for hf: models.", "T"), Is.FINGERPRINTED
    ] = None
    max_tokens: Annotated[Size | None, Flag("The longest reply.", "N"), Is.FINGERPRINTED] = None
    reasoning_effort: Annotated[
        Literal["none", "low", "medium", "high"] | None,
        Flag("How long to think. Default: the server's, or none."),
        Is.FINGERPRINTED,
    ] = None
    device: Annotated[
        str,
        Valid(checked_device),
        Flag("cpu, cuda, cuda:N or mps. Default: the best available.", "DEVICE"),
        Is.INHERITED,
    ] = "auto"
    quantize: Annotated[
        Literal["auto", "none", "int4"], Flag("For hf: models. auto is int8 on a CPU."), Is.INHERITED, Is.FINGERPRINTED
    ] = "auto"
    compile: Annotated[
        bool,
        Flag("Decode hf: models with torch.compile, and CUDA graphs on a GPU."),
        Is.INHERITED,
    ] = False
    keep_warm_minutes: Annotated[Amount, Is.PER_COMMAND] = 0
    guidance: Annotated[
        Literal["auto", "none"], Flag("Whether hf: models are led through their steps."), Is.RECORDED
    ] = "auto"
    guidance_off: Annotated[
        list[GuidanceStep], Flag("Leave out this step of the guidance. Repeats.", "STEP"), Is.RECORDED
    ] = []

    show_prompt: Annotated[bool, Flag("Show each request to the model."), Is.PER_COMMAND] = False
    yes: Annotated[bool, Flag("Run tools that ask for confirmation."), Is.PER_COMMAND, Is.APPROVAL] = False
    allow: Annotated[
        list[str], Flag("Run this tool without asking. Repeats.", "TOOL"), Is.PER_COMMAND, Is.APPROVAL
    ] = []
    debug: Annotated[bool, Flag("Show tracebacks."), Is.PER_COMMAND] = False


SETTINGS = {name: parts_of(annotation) for name, annotation in get_annotations(Fields).items()}
FLAGS = {name: part for name, parts in SETTINGS.items() for part in parts if isinstance(part, Flag)}
OWN_VARIABLES = {part.name: name for name, parts in SETTINGS.items() for part in parts if isinstance(part, Variable)}
OWN_DEFAULTS: dict[str, Any] = {}  # the `agent` command's, which a program that imports this package doesn't get


def settings_with(*marks: Is | type) -> list[str]:
    """The names of those that have any of these marks or types."""
    return [name for name, parts in SETTINGS.items() if any(mark in parts for mark in marks)]


def setting_of(variable: str) -> str:
    """A provider's variable, which has no field, goes by its name in lower case."""
    return OWN_VARIABLES.get(variable, variable.lower())


def variable_of(setting: str) -> str:
    return {name: variable for variable, name in OWN_VARIABLES.items()}.get(setting, f"AGENT_{setting.upper()}")
