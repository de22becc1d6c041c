"""The errors that a user can act on. Each message names the cause and, where there is one, the remedy."""


class LivefacesError(Exception):
    """Bad input or an unusable environment, as opposed to a bug."""


class ReplayMismatch(AssertionError):
    """A replay gave another result than the recording holds."""
