"""`ccframe plugins`"""

from __future__ import annotations

import json
from typing import Any

import click

from ccframe.plugin import default_registry


@click.command("plugins")
@click.option("--format", type=click.Choice(["table", "json"]), default="table", show_default=True)
def command(format: str) -> None:
    """List the installed plugins of every kind, with their options."""
    registry = default_registry()
    families = {
        kind: [_describe(member, family.providers[name]) for name, member in family.items()]
        for kind, family in registry.families.items()
    }
    if format == "json":
        click.echo(json.dumps({**families, "failures": registry.failures}, indent=2))
        return
    everything = [member for members in families.values() for member in members]
    name, plugin = (max((len(each[key]) for each in everything), default=0) for key in ("name", "plugin"))
    for kind, members in families.items():
        click.echo(kind.capitalize())
        for member in members:
            click.echo(
                f"  {member['name']:{name}}  {member['plugin']:{plugin}}  {member['summary']}".rstrip()
            )
            for option in member["options"]:
                choices = f" ({', '.join(option['choices'])})" if option["choices"] else ""
                click.echo(
                    f"      --set {option['name']}={option['default']}  {option['help']}{choices}".rstrip()
                )
    if registry.failures:
        click.echo("Failed to load")
    for failed, cause in registry.failures.items():
        click.echo(f"  {failed}  {cause}")


def _describe(member: Any, provider: str) -> dict[str, Any]:
    return {
        "name": member.name,
        "plugin": provider,
        "summary": (type(member).__doc__ or "").strip().partition("\n")[0],
        "options": [vars(option) for option in getattr(member, "options", ())],
    }
