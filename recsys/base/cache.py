"""Where results that are slow to make, and safe to delete, are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("SLATEWISE_CACHE") or platformdirs.user_cache_path("slatewise"))
