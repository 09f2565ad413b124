"""The version that every stored file carries."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any

from recsys.base.errors import InputError
from recsys.io.formats.write import whole_file

FORMAT_VERSION = 1
_CHECKSUM = "checksum"
_LATER_VERSIONS = {"tuned": 2}


def stamped(kind: str, **content: Any) -> dict[str, Any]:
    version = _LATER_VERSIONS.get(kind, FORMAT_VERSION)
    return {"format": f"slatewise-{kind}", "format_version": version, **content}


def check_format(stored: Any, kind: str, path: Path) -> dict[str, Any]:
    if not isinstance(stored, dict) or stored.get("format") != f"slatewise-{kind}":
        raise InputError(f"{path} is damaged, or is not a slatewise {kind} file")
    newest = stamped(kind)["format_version"]
    if stored.get("format_version") not in range(1, newest + 1):
        raise InputError(
            f"{path} has format version {stored.get('format_version')}, and this release reads "
            f"up to version {newest}; upgrade slatewise, unless the file is damaged"
        )
    return stored


@contextmanager
def reading_stored(path: Path) -> Iterator[None]:
    """Whatever goes wrong while one of our own files is taken apart means that it is damaged."""
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}")
    try:
        yield
    except (InputError, ImportError, PermissionError):
        raise
    except BaseException as error:
        # A panic in a Rust library is no Exception, and each library has its own class for it.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path} is damaged ({shorten(cause, 120)})") from error


def read_stamped(path: Path, kind: str) -> dict[str, Any]:
    with reading_stored(path):
        stored = check_format(json.loads(path.read_bytes()), kind, path)
        # The first release wrote none.
        if stored.pop(_CHECKSUM, None) not in (None, _checksum(stored)):
            raise ValueError("it has changed since it was written")
        return stored


def to_json(content: Any) -> str:
    """Strict JSON, with null for NaN, and in ASCII, which any terminal passes on unharmed."""
    from pydantic_core import to_json

    return to_json(content, indent=2, ensure_ascii=True, inf_nan_mode="null").decode() + "\n"


def write_json(content: dict[str, Any], path: Path) -> None:
    """With a checksum of what it says, so that it may be laid out anew but not changed."""
    content = json.loads(to_json(content))
    content.pop(_CHECKSUM, None)
    content[_CHECKSUM] = _checksum(content)
    with whole_file(path) as temporary:
        temporary.write_text(to_json(content), encoding="utf-8")


def _checksum(content: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(content, sort_keys=True).encode()):08x}"
