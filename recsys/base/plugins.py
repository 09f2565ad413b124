"""Loading a user's own re-ranker or metric, named as `mine.py:Name`."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType

from recsys.base.errors import InputError

MODULE_PREFIX = "slatewise_plugin_"


def plugin_file(name: str) -> Path | None:
    """The file that a name points to, or None for a built-in name."""
    file, colon, _ = name.rpartition(":")
    return Path(file).expanduser() if colon else None


def load_plugin(name: str) -> object:
    """Run the file, once for each version of its text, and return the named object."""
    file, attribute = plugin_file(name), name.rpartition(":")[2]
    if file is None or file.suffix != ".py" or not file.is_file():
        raise InputError(f"{name!r} must name a Python file and something in it, as mine.py:Name")
    digest = hashlib.sha256(bytes(file.resolve()) + file.read_bytes()).hexdigest()
    module_name = MODULE_PREFIX + digest[:12]
    if module_name not in sys.modules:
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__ = str(file.resolve())
        try:
            # Not imported: a .pyc misses an edit that keeps the size and is made within a second.
            exec(compile(file.read_bytes(), module.__file__, "exec"), vars(module))
        except BaseException:
            del sys.modules[module_name]
            raise
    if not hasattr(sys.modules[module_name], attribute):
        raise InputError(f"{file} defines no {attribute!r}")
    return getattr(sys.modules[module_name], attribute)
