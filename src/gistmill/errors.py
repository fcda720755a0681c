"""The exception for invalid input, and argument checks that raise it."""

from numbers import Integral


class GistmillError(Exception):
    """Invalid input, settings or files. The message gives the cause, the location and the fix."""


def check_positive_integers(**arguments: object) -> None:
    """Raise `GistmillError` unless each of `arguments` is None or an integer of at least 1."""
    for name, value in arguments.items():
        if value is not None and (not isinstance(value, Integral) or int(value) < 1):
            raise GistmillError(f"{name} must be an integer of at least 1, not {value!r}.")


def check_seed(seed: object) -> None:
    """Raise `GistmillError` unless `seed` is a non-negative 63-bit integer."""
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise GistmillError(f"seed must be an integer from 0 to 2^63 - 1, not {seed!r}.")


class ParseError(GistmillError):
    """A document can't be parsed. The message is the cause alone; the caller adds the location."""
