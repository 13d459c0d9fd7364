"""A job is one library function, called with its files and with the settings in its params."""

import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from dialasso.errors import InputError
from dialasso.files import Files
from dialasso.running.tracking import code_digest, rules_digest

IMPORTING = threading.Lock()  # two threads that import a package at once can see half of it
FAILED = " failed. "
Job = dict[str, Any]


class JobError(Exception):
    """Says which job failed and why, on one line."""


def describe_job(
    function: str,
    rules: str,
    settings: Callable[[Any], Mapping[str, Any]] = lambda _: {},
    contents: Callable[[Any], Any] = lambda _: None,
) -> Callable[[Any], Job]:
    """A rule's params: all that its outputs depend on, besides its inputs, as plain values.

    From the wildcards, `settings` gives the arguments of `function`, and `contents` the digests
    of the user's files that it reads.
    """
    module = "dialasso." + function.rpartition(".")[0]
    return lambda wildcards: {
        "function": function,
        "wildcards": dict(wildcards.items()),
        "settings": settings(wildcards),
        "contents": contents(wildcards),
        "code": [code_digest(module), rules_digest(rules)],
    }


def run_job(job: Job, inputs: Files, outputs: Files, log: Any) -> None:
    module, _, name = job["function"].rpartition(".")
    title = f"{name} ({', '.join(f'{key} {value}' for key, value in job['wildcards'].items())})"
    lines, started = [title, f"settings: {job['settings']}"], time.thread_time()
    Path(log[0]).write_text("\n".join([*lines, "started\n"]), encoding="utf-8")
    try:
        with IMPORTING:
            function = getattr(import_module(f"dialasso.{module}"), name)
        function(dict(inputs.items()), dict(outputs.items()), **job["settings"])
        lines.append(f"done in {time.thread_time() - started:.3f} CPU seconds")
    except KeyboardInterrupt:
        lines.append(f"{title} was interrupted.")
        raise JobError(lines[-1]) from None
    except BaseException as error:  # a panic in a compiled library is no Exception
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        message = f"{title}{FAILED}{' '.join(str(cause).split())} (log: {log[0]})"
        lines += [traceback.format_exc(), message]
        raise JobError(message) from None
    finally:
        with suppress(OSError):  # a full disk must not hide the error
            Path(log[0]).write_text("\n".join([*lines, ""]), encoding="utf-8")
