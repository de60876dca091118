"""Writes docs/cli.md from the commands' own help: python -m tests.docs.cli_reference"""

import inspect
import re
from pathlib import Path

import click

from ccframe.cli import main
from ccframe.cli.common import method_options
from ccframe.cli.load_options import load_options
from ccframe.cli.output import output_options
from ccframe.cli.running import exclude_options, run_options

PAGE = Path(__file__).resolve().parents[2] / "docs" / "cli.md"
INTRODUCTION = """\
# Commands

Results go to stdout; progress and messages go to stderr. The exit code is 0 for success, 1 for an error,
2 for a wrong command line, 3 when some inputs were skipped and the rest done, and 130 after Ctrl-C.

This page is made from `--help`, by `python -m tests.docs.cli_reference`.
"""
# These have sections of their own. Other shared options are described under the first command that has them.
GROUPS = {
    "method": method_options,
    "exclusion": exclude_options,
    "output": output_options,
    "running": run_options,
    "reading": load_options,
}
LEAST_SHARED = 2
BOUNDS = re.compile(r"(?:; | \[)[^ ]*x[<>]=[\d.]+\]$")  # a value outside them gets an error that gives them


def commands(command, path):
    """Each command that does something, with the words that call it."""
    if not isinstance(command, click.Group):
        yield path, command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from commands(command.get_command(context, name), f"{path} {name}")


def option_rows(command):
    context = click.Context(command)
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.hidden:
            flags, text = (" ".join(part.split()) for part in parameter.get_help_record(context))
            text = BOUNDS.sub(lambda found: "]" * found[0].startswith(";"), text)
            yield max(parameter.opts, key=len), f"- `{flags}` {text}"


def reference():
    parts, described, seen = [INTRODUCTION], {}, {}  # the command under which each row and callback stands
    groups = {name: list(option_rows(click.command()(add(lambda: None)))) for name, add in GROUPS.items()}
    for path, command in commands(main, "ccframe"):
        parts.append(f"## {path}\n")
        if (first := seen.setdefault(command.callback, path)) != path:
            parts.append(f"The same as `{first}`.\n")
            continue
        text = inspect.cleandoc(command.help).replace("\b\n", "")
        arguments = " ".join(command.collect_usage_pieces(click.Context(command))[1:])
        parts.append(f"`{arguments}`: {text}\n" if arguments else f"{text}\n")
        rows, elsewhere = list(option_rows(command)), []
        taken = [name for name, group in groups.items() if set(group) <= set(rows)]
        rows = [row for row in rows if not any(row in groups[name] for name in taken)]
        for other in dict.fromkeys(described[row] for _, row in rows if row in described):
            shared = [flag for flag, row in rows if described.get(row) == other]
            if len(shared) >= LEAST_SHARED:
                link = f"[`{other.removeprefix('ccframe ')}`](#{other.replace(' ', '-')})"
                elsewhere.append(f"- As in {link}: {', '.join(f'`{flag}`' for flag in shared)}")
                rows = [(flag, row) for flag, row in rows if flag not in shared]
        if taken:
            elsewhere.append(f"- Shared options: {', '.join(f'[{name}](#{name}-options)' for name in taken)}")
        if rows or elsewhere:
            parts.append("\n".join([*(row for _, row in rows), *elsewhere, ""]))
        described = {row: path for _, row in rows} | described
    for name, group in groups.items():
        parts += [f"## {name.capitalize()} options\n", "".join(f"{row}\n" for _, row in group)]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
