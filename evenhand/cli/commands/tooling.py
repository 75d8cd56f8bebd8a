"""The commands for editors and shells: `schema` and `completion`."""

import json

import click
from click.shell_completion import get_completion_class


@click.command()
def schema() -> None:
    """Print the JSON Schema of specs, for an editor."""
    from evenhand.tasks.audit.json_schema import spec_schema

    click.echo(json.dumps(spec_schema(), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    For bash, add this to ~/.bashrc: eval "$(evenhand completion bash)"
    """
    if completer := get_completion_class(shell):
        script = completer(context.find_root().command, {}, "evenhand", "_EVENHAND_COMPLETE")
        click.echo(script.source())
