"""A MkDocs hook that writes the reference pages from the code.

`<!-- commands -->` becomes every command with its flags, and `<!-- api MODULE -->` becomes the
module's public names, which mkdocstrings then describes.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import typer

from bayesdial.cli.app import app


def on_page_markdown(markdown: str, **_: Any) -> str:
    markdown = re.sub(r"<!-- api ([\w.]+) -->", lambda match: _public_names(match[1]), markdown)
    return re.sub("<!-- commands -->", lambda _: "\n\n".join(_commands()), markdown)


def _public_names(module: str) -> str:
    """Subpackages are left out: each has a section of its own."""
    home = import_module(module)
    names = [name for name in home.__all__ if not isinstance(getattr(home, name), ModuleType)]
    return "\n\n".join(f"::: {module}.{name}" for name in names)


def _commands() -> Iterator[str]:
    """A section for each command. A group of flags that several commands share stands once, at the end."""
    commands = typer.main.get_command(app).commands
    panels = {name: _by_panel(command.params) for name, command in commands.items()}
    users = defaultdict(list)
    for name, tables in panels.items():
        for title, table in tables.items():
            if title:
                users[title, table].append(name)

    for name, command in commands.items():
        arguments = [_spelling(p) for p in command.params if _is_argument(p)]
        yield f"## {name}\n\n{command.help}"
        yield f"```text\n{' '.join(['bayesdial', name, *arguments])} [OPTIONS]\n```"
        shared = [title for title, table in panels[name].items() if len(users.get((title, table), ())) > 1]
        for title, table in panels[name].items():
            if title not in shared:
                yield f"{title}:\n\n{table}" if title else table
        if shared:
            links = [f"[{title}](#{re.sub(r'[^a-z]+', '-', title.lower())})" for title in shared]
            yield f"It also takes the shared flags: {', '.join(links)}."

    yield "## Shared flags"
    for (title, table), names in users.items():
        if len(names) > 1:
            yield f"### {title}\n\nFor {', '.join(f'`{name}`' for name in names)}.\n\n{table}"


def _by_panel(parameters: Iterable[Any]) -> dict[str | None, str]:
    rows = defaultdict(lambda: ["| Argument or flag | Meaning | Default |", "|---|---|---|"])
    for parameter in parameters:
        cells = (_code(_spelling(parameter)), _text(parameter.help), _default(parameter))
        rows[parameter.rich_help_panel].append(f"| {' | '.join(cells)} |")
    return {title: "\n".join(lines) for title, lines in rows.items()}


def _is_argument(parameter: Any) -> bool:
    return isinstance(parameter, typer.core.TyperArgument)


def _spelling(parameter: Any) -> str:
    if _is_argument(parameter):
        name = (parameter.metavar or parameter.name.upper()) + "..." * (parameter.nargs == -1)
        return name if parameter.required else f"[{name}]"
    flags = " / ".join(filter(None, (", ".join(parameter.opts), ", ".join(parameter.secondary_opts))))
    return f"{flags} {parameter.metavar or ''}".strip()


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required"
    if isinstance(parameter.show_default, str):
        return _code(parameter.show_default)
    if parameter.default is True:
        return _code(parameter.opts[0])
    return "" if parameter.default is None or parameter.default is False else _code(str(parameter.default))


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>"


def _text(text: str) -> str:
    return html.escape(text, quote=False).replace("|", "&#124;")
