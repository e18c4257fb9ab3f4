"""The `aru` and `aru-detect` programs: Typer, with aru's help pages and mistakes explained in one line."""

import gc
import io
import os
import pkgutil
import sys
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import aru
from aru.cli import commands
from aru.cli.help import Parameter, accepted_values, command_page, group_page
from aru.cli.messages import say, without_library_warnings
from aru.errors import AruError, open_elsewhere_message
from aru.text import one_line

_USAGE_STATUS = 2
_SETTINGS = {"help_option_names": ["-h", "--help"]}


class Program(typer.Typer):
    def __init__(self, about: str | None = None) -> None:
        """With `about`, it has subcommands. Without, it is its one command."""
        super().__init__(add_completion=False, pretty_exceptions_enable=False)
        if about:
            settings: dict[str, Any] = {"context_settings": _SETTINGS, "invoke_without_command": True}
            self.callback(cls=_Group, help=about, **settings)(_show_help_unless_given_a_command)

    def add(self, name: str, function: Any) -> None:
        self.command(name, cls=_Command, context_settings=_SETTINGS)(function)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            with without_library_warnings():
                sys.exit(super().__call__(*args, standalone_mode=False, **kwargs) or 0)
        except typer.TyperException as mistake:
            context = getattr(mistake, "ctx", None)
            say(f"{_in_plain_words(mistake)} See `{context.command_path if context else 'aru'} --help`.")
            sys.exit(_USAGE_STATUS)
        except typer.Abort as abort:  # This is how Typer passes on an EOFError.
            raise aru.AruError(f"An input ended too soon ({abort.__cause__}). Copy it again.") from abort


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), _version_option()]

    def get_help(self, ctx: Any) -> str:
        return group_page(self)


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return [*super().get_params(ctx), _version_option()]

    def get_help(self, ctx: Any) -> str:
        return command_page(self, ctx.command_path)


def _show_help_unless_given_a_command(context: typer.Context) -> None:
    if not context.invoked_subcommand:
        typer.echo(context.get_help())
        raise typer.Exit(_USAGE_STATUS)


@cache
def _version_option() -> Any:
    """Typer makes options only from a function's signature, so this one is taken from a stand-in."""

    def show(is_given: bool) -> None:
        if is_given:
            typer.echo(f"aru {aru.__version__}")
            raise typer.Exit

    option = typer.Option("--version", is_eager=True, expose_value=False, callback=show)

    def stand_in(version: Annotated[bool, option] = False) -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(stand_in)
    return typer.main.get_command(app).params[0]


def _in_plain_words(mistake: typer.TyperException) -> str:
    """Typer passes on the words of Pydantic, which checks the values and speaks to programmers."""
    parameter, errors = getattr(mistake, "param", None), getattr(mistake.__cause__, "errors", None)
    command = getattr(getattr(mistake, "ctx", None), "command", None)
    if (
        command
        and isinstance(parameter, Parameter)
        and errors
        and (accepted := accepted_values(command, parameter))
    ):
        return f"{parameter.opts[0]} is '{errors()[0]['input']}'. Give {accepted}."
    message = mistake.format_message().replace("Value error, ", "")
    return message if message.endswith((".", "?")) else f"{message}."


_ABOUT = "aru finds the stretches of a recording that hold birds, and keeps them. It does not name species."


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if sys.argv[1:2] == ["detect"]:
        _use_one_thread()
    app = Program(_ABOUT)
    # Only the command that was asked for is imported, which keeps start-up short.
    for name in [name for name in names if [name] == sys.argv[1:2]] or names:
        _add(app, name)
    _run(app)


def detect() -> None:
    _use_one_thread()
    app = Program()
    _add(app, "detect")
    _run(app)


def _use_one_thread() -> None:
    """Call before NumPy loads. Workers take whole files, so NumPy's own threads would only cost time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _add(app: Program, name: str) -> None:
    # Modules last as long as the process, so searching them for garbage would only slow its start and end.
    gc.disable()
    app.add(name, import_module(f"{commands.__name__}.{name}").command)
    gc.freeze()
    gc.enable()


def _run(app: Program) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a code page, which lacks the letters of many file names.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _check_quotes()
        app()
    except (AruError, OSError) as error:
        sys.exit(f"aru: {one_line(open_elsewhere_message(error) or str(error))}")


def _check_quotes() -> None:
    """Tab completion ends a folder with a backslash, which on Windows keeps a quote from closing."""
    for argument in sys.argv[1:] if sys.platform == "win32" else ():
        if '"' in argument:
            path = argument.partition('"')[0]
            raise AruError(f"Windows misreads a \\ before a closing quote. Leave out the \\ after {path}")
