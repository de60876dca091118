"""The `ccframe` command. Each subcommand is the `command` of the module of its name, imported on use."""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import click

from ccframe import CcframeError, __version__

COMMANDS = (
    "demo",
    "library",
    "search",
    "annotate",
    "split",
    "cluster",
    "align",
    "compare",
    "results",
    "report",
    "register",
    "matrix",
    "calibrate",
    "evaluate",
    "inspect",
    "convert",
    "predict",
    "plugins",
)

INTERRUPTED = 130  # as a shell reports Ctrl-C


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar stands in for it while it shows.
        prefix = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def _messages_on_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("ccframe"), _Messages()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise  # click shows the help, and leaves quietly when `head` has read enough
    except click.UsageError as error:
        raise _one_line(error.format_message(), error.exit_code) from error
    except CcframeError as error:
        raise _one_line(str(error)) from error
    except OSError as error:
        raise _one_line(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error
    except KeyboardInterrupt:
        raise _one_line("interrupted", INTERRUPTED) from None


def _one_line(message: str, exit_code: int = 1) -> click.ClickException:
    error = click.ClickException(" ".join(filter(None, map(str.strip, message.splitlines()))))
    error.exit_code = exit_code  # type: ignore[misc]
    return error


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a program, which unlike a library may tune its whole process."""
        import threadpoolctl

        # Commands have threads of their own, and idle BLAS threads would spin on the same cores.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for SciPy's copy, which is not loaded yet
        threadpoolctl.threadpool_limits(1)
        # After Ctrl-C, loky's tracker process would report the locks that it tidies away.
        os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        gc.set_threshold(100_000)  # imports make no garbage, but would set off hundreds of collections
        try:
            return super().__call__(*args, **kwargs)
        except SystemExit as stop:
            if stop.code == INTERRUPTED:  # files are closed by now; do not wait for a kernel or the compiler
                with suppress(OSError):
                    sys.stdout.flush()
                os._exit(INTERRUPTED)
            raise
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # or a late Ctrl-C would print a traceback
            gc.freeze()  # spares a last pass over all of Numba

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"ccframe.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _errors_as_one_line():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _messages_on_stderr(), _errors_as_one_line():
            return super().invoke(ctx)


@click.group("ccframe", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ccframe")
def main() -> None:
    """Find a protein's fold and relatives from its structure, contact map or sequence."""
