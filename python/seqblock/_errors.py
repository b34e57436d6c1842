"""The library's errors as ordinary exceptions."""

import re


class FormatError(ValueError):
    """The input is damaged, of another kind than was asked for, or past a limit."""

    __module__ = "seqblock"

    file: str | None = None
    offset: int | None = None


_CLASSES: dict[str, type[Exception]] = {
    "InvalidArgument": ValueError,
    "OutOfMemory": MemoryError,
    "Cancelled": InterruptedError,
    "IoNotFound": FileNotFoundError,
    "IoAlreadyExists": FileExistsError,
    "IoPermissionDenied": PermissionError,
    "IoTimedOut": TimeoutError,
}


def _with_keywords(message: str) -> str:
    """The library names the command's flags, which here are keywords."""
    message = re.sub(
        r"--(ignore-nnz|no-crc|force|allow-rounding)\b", lambda flag: f"{flag[1].replace('-', '_')}=True", message
    )
    return re.sub(r"--(max-[a-z-]+|timeout|like|mtd)\b( FILE)?", lambda flag: f"{flag[1].replace('-', '_')}=", message)


def exception(kind: str, message: str, file: str | None, offset: int | None, number: int | None) -> Exception:
    """Called by the native module. `number` is the system's `errno`."""
    placed = _with_keywords(message) if offset is None else f"at offset {offset}: {_with_keywords(message)}"
    error: Exception
    if number is not None:
        error = OSError(number, placed.removesuffix(f" (os error {number})"), file)
    else:
        usual = OSError if kind.startswith("Io") else MemoryError if "--max-memory" in message else FormatError
        error = _CLASSES.get(kind, usual)(placed if file is None else f"{file}: {placed}")
    vars(error).update(file=file, offset=offset)
    return error
