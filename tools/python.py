"""Running code in Monty, an interpreter in a process of its own that has no files and no network."""

from agent import ToolError, context, tool

_MEMORY_BYTES = 512 * 2**20
_OUTPUT_BYTES = 2**20


@tool(kind="code", extra="sandbox", idempotent=True)
def python(code: str) -> str:
    """Run Python in a sandbox, and give what it prints. Each call starts afresh. There are no files, no network and no
    packages, and of the standard library only a little, such as math, re, json, datetime, collections and itertools."""
    import pydantic_monty as monty

    run, printed = context(), monty.CollectString(_OUTPUT_BYTES)
    seconds = run.settings.tool_timeout
    limits = monty.ResourceLimits(
        max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=_MEMORY_BYTES
    )
    try:
        with monty.Monty(max_processes=1, request_timeout=seconds + 1) as pool, pool.checkout(limits=limits) as session:
            value = session.feed_run(code, print_callback=printed)
    except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
        raise ToolError(f"{printed.output}{error.display()}") from None
    except monty.MontyCrashedError:
        raise ToolError(run.prompt("compute.sandbox_died")) from None
    return f"{printed.output}{'' if value is None else repr(value)}".rstrip() or run.prompt("compute.no_output")
