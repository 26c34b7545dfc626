"""Errors beyond Authlib's."""

from authlib.oauth2 import OAuth2Error


class RefusedError(Exception):
    """An operator's request cannot be met. The message says why."""


class InvalidTargetError(OAuth2Error):
    """RFC 8707 section 2."""

    error = "invalid_target"


class UnavailableError(OAuth2Error):
    """Not the client's fault, so it should keep its tokens and try again."""

    error = "temporarily_unavailable"
    status_code = 503
    retry_after = 5


class TooManyRequestsError(UnavailableError):
    """A rate was passed."""

    status_code = 429

    def __init__(self, rate: str, retry_after: int) -> None:
        super().__init__(f"The limit of {rate} is reached. Try again in {retry_after} seconds.")
        self.retry_after = retry_after
