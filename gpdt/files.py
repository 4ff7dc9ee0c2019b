"""Writing files so that a failure or a kill leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` once the block has ended without error.

    An OSError in writing names `path`. A pipe or a device cannot be replaced, so it is written to directly.
    """
    given = Path(path)
    target = given.resolve()
    draft = target.parent / f".gpdt-{secrets.token_hex(8)}.tmp"
    try:
        if given.exists() and not given.is_file():
            with given.open("wb") as file:
                yield file
            return
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):  # the user knows nothing of the draft
            raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
