"""Commands that are printed for the user to paste."""

import os
import re
import shlex


def command(*words: object) -> str:
    """`slatewise` and its arguments, each quoted so that a shell takes it as one word of text."""
    return " ".join(map(quoted, ("slatewise", *words)))


def quoted(word: object) -> str:
    text = str(word)
    if isinstance(word, os.PathLike) and text.startswith("-"):
        text = os.path.join(os.curdir, text)  # noqa: PTH118  pathlib would drop the dot.
    if os.name != "nt":
        return shlex.quote(text)
    # As PowerShell reads it.
    return text if re.fullmatch(r"[\w\\/:.=-]+", text) else "'" + text.replace("'", "''") + "'"
