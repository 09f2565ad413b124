"""The version that every stored file carries."""

import json
from pathlib import Path
from typing import Any

from recsys.base.errors import InputError
from recsys.io.formats.write import whole_file

FORMAT_VERSION = 1


def stamped(kind: str, **content: Any) -> dict[str, Any]:
    return {"format": f"slatewise-{kind}", "format_version": FORMAT_VERSION, **content}


def check_format(stored: Any, kind: str, path: Path) -> dict[str, Any]:
    if not isinstance(stored, dict) or stored.get("format") != f"slatewise-{kind}":
        raise InputError(f"{path} is not a slatewise {kind} file")
    if stored.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {stored.get('format_version')}, and this release reads "
            f"version {FORMAT_VERSION}; upgrade slatewise"
        )
    return stored


def read_stamped(path: Path, kind: str) -> dict[str, Any]:
    try:
        return check_format(json.loads(path.read_bytes()), kind, path)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} has no {path.name}") from None
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged ({error})") from None


def to_json(content: Any) -> str:
    """Strict JSON, with null for NaN, and in ASCII, which any terminal passes on unharmed."""
    from pydantic_core import to_json

    return to_json(content, indent=2, ensure_ascii=True, inf_nan_mode="null").decode() + "\n"


def write_json(content: Any, path: Path) -> None:
    with whole_file(path) as temporary:
        temporary.write_text(to_json(content), encoding="utf-8")
