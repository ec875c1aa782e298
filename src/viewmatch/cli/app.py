"""The commands, and the one place where an error becomes a line and an exit status."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from viewmatch.cli import manage
from viewmatch.cli.compile import compile_, showing_compilation
from viewmatch.cli.demo import demo
from viewmatch.cli.evaluate import evaluate
from viewmatch.cli.heatmap import heatmap
from viewmatch.cli.index import index
from viewmatch.cli.inspect import inspect
from viewmatch.cli.locate import locate
from viewmatch.cli.output import complain, print_line
from viewmatch.cli.recognize import recognize
from viewmatch.cli.run import run_service
from viewmatch.cli.search import search
from viewmatch.cli.serve import serve
from viewmatch.cli.teach import teach
from viewmatch.cli.watch import watch
from viewmatch.cli.windows import expanding_paths
from viewmatch.errors import UsageError, ViewmatchError

app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["--help", "-h"]})


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A label may be in a script that the locale lacks.
    try:
        with showing_compilation():
            return app(arguments, prog_name="viewmatch", standalone_mode=False, windows_expand_args=False) or 0
    except typer.TyperException as error:
        complain(error.format_message())
        return error.exit_code
    except ViewmatchError as error:
        complain(error)
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
        return 1


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_line(f"viewmatch {version('viewmatch')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _viewmatch(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Recognise objects and places from a few pictures: what it is, from which side, and where in the frame.

    Examples:
      viewmatch demo
      viewmatch teach things.gallery mug.jpg --label mug
      viewmatch recognize things.gallery query.jpg
    """
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(2)


app.command()(demo)
app.command()(teach)
app.command()(recognize)
app.command()(locate)
app.command()(inspect)
app.command(context_settings={"allow_extra_args": True})(watch)
app.command()(index)
app.command()(search)
app.command("list")(manage.list_)
app.command()(manage.rename)
app.command()(manage.forget)
app.command()(manage.export)
app.command()(manage.backup)
app.command()(evaluate)
app.command()(heatmap)
app.command()(serve)
app.command("run")(run_service)
app.command("compile")(compile_)
for registered in app.registered_commands:
    registered.callback = registered.callback and expanding_paths(registered.callback)
