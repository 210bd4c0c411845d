"""The error that a user can put right."""


class UserError(Exception):
    """A mistake in the input or the settings. The message is one line: the cause, then the remedy."""
