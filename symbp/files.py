"""Writing a file so that it appears whole or not at all."""

import os
import stat
from pathlib import Path

from symbp.errors import InputError


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    try:
        _write(Path(path), data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _write(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        path.write_bytes(data)
        return
    target = Path(os.path.realpath(path))  # a link stays a link
    draft = target.with_name(f".symbp-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
