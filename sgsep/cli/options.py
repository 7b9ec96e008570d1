"""Options that several commands share, each declared once."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, get_origin, get_type_hints

import typer

from sgsep import progress
from sgsep.cli.config import apply_config
from sgsep.columns.options import flag_of
from sgsep.outputs import check_not_input
from sgsep.solvers.threads import set_threads
from sgsep.workflows.inputs import CONFIG_FILE

Command = Callable[..., None]

Catalogs = Annotated[
    list[Path],
    typer.Argument(metavar="CATALOG", help="Files or folders, read as one catalog."),
]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="PATH", help="Where to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Verbose = Annotated[
    bool, typer.Option("--verbose", "-v", help="Also print every field and every model's notes.")
]
_Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")]
_Threads = Annotated[
    int | None, typer.Option(metavar="N", help="Default: one for each allowed core.")
]
_Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE.toml",
        help="Read options from a file. Those typed here win.",
        callback=apply_config,
        is_eager=True,
    ),
]


def with_options(*, omit: Collection[str] = ()) -> Callable[[Command], Command]:
    """Turn each dataclass parameter of a command into flags, and add those that all share.

    `omit` names the flags that the command has no use for.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command, eval_str=True).parameters.values()
        groups = {p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)}
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name not in groups]
        parameters += [flag for group in groups.values() for flag in _flags(group)]
        parameters += [_parameter("threads", _Threads, None), _parameter("config", _Config, None)]
        parameters += [_parameter("quiet", _Quiet, False)]

        @functools.wraps(command)
        def call(
            *,
            threads: int | None = None,
            config: Path | None = None,
            quiet: bool = False,
            **values: Any,
        ) -> None:
            set_threads(threads)
            built = {name: _build(group, values) for name, group in groups.items()}
            if config and values.get("output"):
                check_not_input(values["output"], [config])
            earlier = CONFIG_FILE.set(config)
            try:
                with progress.silenced() if quiet else nullcontext():
                    command(**values, **built)
            finally:
                CONFIG_FILE.reset(earlier)

        kept = [parameter for parameter in parameters if parameter.name not in omit]
        call.__signature__ = inspect.Signature(kept)  # type: ignore[attr-defined]
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in kept}
        return call

    return decorate


def _flags(group: Any) -> list[inspect.Parameter]:
    flags = []
    types = get_type_hints(group)
    for field in dataclasses.fields(group):
        kind, default = types[field.name], field.default
        if get_origin(kind) in (Sequence, tuple):
            kind, default = list[str] | None, None
        flag = typer.Option(flag_of(field.name), **field.metadata)
        flags.append(_parameter(field.name, Annotated[kind, flag], default))
    return flags


def _parameter(name: str, annotation: Any, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)


def _build(group: Any, values: dict[str, Any]) -> object:
    """An instance of `group` from its share of `values`, which is removed."""
    given = {field.name: values.pop(field.name, None) for field in dataclasses.fields(group)}
    return group(**{name: value for name, value in given.items() if value is not None})
