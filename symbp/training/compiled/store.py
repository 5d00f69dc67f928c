"""Machine code kept between runs, in the user's cache folder. Whatever goes wrong, it is compiled again."""

import os
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from symbp.errors import InputError
from symbp.files import write_atomically

MOST_FILES = 500


def folder() -> Path:
    if chosen := os.environ.get("SYMBP_CACHE_DIR"):
        return Path(chosen)
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual).expanduser() / "symbp"


def _seal(key: str, content: bytes) -> bytes:
    """It covers the key too, so that a sound file under another's name is not run."""
    return sha256(key.encode() + content).digest()


def read(key: str) -> bytes | None:
    # RuntimeError: the user has no home folder.
    with suppress(OSError, RuntimeError):
        stored = (folder() / f"{key}.kernel").read_bytes()
        if stored[:32] == _seal(key, stored[32:]):
            return stored[32:]
    return None


def write(key: str, content: bytes) -> None:
    """A file appears whole or not at all, so runs may share the folder. The oldest files make room."""
    with suppress(OSError, RuntimeError, InputError):
        home = folder()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(home / f"{key}.kernel", _seal(key, content) + content)
        for old in sorted(home.glob("*.kernel"), key=os.path.getmtime)[:-MOST_FILES]:
            old.unlink()
