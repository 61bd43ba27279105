"""Errors that a user can act on. Each message is one sentence with the cause and the remedy."""


class LimpetError(Exception):
    """Bad input. The command prints the message and no traceback."""


class SourceError(LimpetError):
    """A video, folder, stack or array cannot be read."""


class MarkError(LimpetError):
    """A point, box or mark cannot be tracked as given."""


class NoSuchFrameError(SourceError, IndexError):
    """A frame number lies outside the video."""


class LimpetWarning(UserWarning):
    """The result stands, but something in the input deserves a look."""
