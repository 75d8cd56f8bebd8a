"""The page of commands, from what `--help` prints."""

from collections.abc import Iterator

import click

from evenhand.cli import evenhand

from .markdown import described, document, paragraphs, table


def page() -> str:
    root = click.Context(evenhand, info_name="evenhand")
    contexts = list(_below(root))
    index = [(_link(one), one.command.get_short_help_str(limit=200)) for one in contexts]
    parts = [_help(root), table(("Command", "What it does"), index)]
    parts += [part for context in contexts for part in _section(context)]
    return document("Commands", "the help texts in `evenhand/cli/`", parts)


def _below(context: click.Context) -> Iterator[click.Context]:
    if isinstance(group := context.command, click.Group):
        for name, command in group.commands.items():
            if not command.hidden:
                yield (inner := click.Context(command, parent=context, info_name=name))
                yield from _below(inner)


def _link(context: click.Context) -> str:
    return f"[`{context.command_path}`](#{context.command_path.replace(' ', '-')})"


def _section(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"## {context.command_path}"
    yield f"```text\n{context.command_path} {' '.join(command.collect_usage_pieces(context))}\n```"
    yield _help(context)
    rows = []
    for option in command.params:
        if isinstance(option, click.Option) and (record := option.get_help_record(context)):
            described(option.help, f"{context.command_path} {option.opts[0]}")
            # A bar between choices would need an escape, which not every renderer takes in code.
            rows.append((f"`{record[0].replace('|', ', ')}`", record[1]))
    if rows:
        yield table(("Option", "Meaning"), rows)


def _help(context: click.Context) -> str:
    return paragraphs(described(context.command.help, context.command_path))
