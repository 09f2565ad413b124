"""Write docs/commands.md from the commands' own definitions."""

import argparse
import importlib
from pathlib import Path

from recsys.cli.main import COMMANDS

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
READING = "reading files"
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
    lines, reading = [INTRODUCTION], {}
    for name, purpose in COMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        importlib.import_module(f"recsys.cli.commands.{name}").add_arguments(parser)
        own = []
        for group in parser._action_groups:
            if group.title == READING:
                reading |= {action.dest: action for action in group._group_actions}
            else:
                own += group._group_actions
        lines += [f"## {name}\n", f"{purpose[0].upper()}{purpose[1:]}.\n", *table(own)]
    about = "Every command that reads tables takes these; see [files](files.md).\n"
    return "\n".join([*lines, "## Reading files\n", about, *table(list(reading.values()))])


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
