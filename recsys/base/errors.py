"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something is wrong with the user's data or settings; the message says what to change."""
