"""Write docs/commands.md from the commands' own definitions."""

import argparse
import importlib
from pathlib import Path

from recsys.cli.flags import READING
from recsys.cli.main import COMMANDS

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands and config keys

A flag of `run` or `tune` is also a TOML key and a Python argument, with `_` for `-`. A flag that
can be repeated is a list there, and a `KEY=VALUE` flag is a table. Every command takes `--quiet`.
Bad input exits with 2 and one message.
"""


def table(actions: list[argparse.Action]) -> list[str]:
    rows = ["| Argument | Meaning |", "|---|---|"]
    for action in actions:
        value = ",".join(action.choices) if action.choices else action.metavar or ""
        value = " ".join(value) if isinstance(value, tuple) else value
        words = [*action.option_strings[:1], value or action.dest * (not action.option_strings)]
        about = " ".join((action.help or "").replace("%%", "%").replace("|", "\\|").split())
        rows.append(f"| `{' '.join(words).strip()}` | {about} |")
    return [*rows, ""]


def reference() -> str:
    lines, reading, seen = [INTRODUCTION], {}, {}
    for name, purpose in COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"recsys.cli.commands.{name}").add_arguments(parser)
        lines += [f"## {name}\n", f"{purpose[0].upper()}{purpose[1:]}.\n"]
        positional, first, *groups = parser._action_groups
        lines += table([*positional._group_actions, *first._group_actions])
        for group in groups:
            actions = group._group_actions
            if group.title == READING:
                reading |= {action.dest: action for action in actions}
                continue
            title = f"{group.title[0].upper()}{group.title[1:]}"
            if (earlier := seen.setdefault(str(table(actions)), name)) == name:
                lines += [f"**{title}**\n", *table(actions)]
            else:
                lines.append(f"**{title}**: as for [{earlier}](#{earlier}).\n")
    about = "Every command that reads tables takes these; see [files](files.md).\n"
    return "\n".join([*lines, "## Reading files\n", about, *table(list(reading.values()))])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
