"""What the Hub's client raises, as one sentence for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError

from rsic_core.errors import InputError

_TOKEN = "Is a token with the right to do this set (`hf auth login`)?"
_ADVICE = {401: _TOKEN, 403: _TOKEN, 402: "This needs a paid plan.", 429: "Too many requests: wait, and try again."}


@contextmanager
def hub_errors(failure: str) -> Iterator[None]:
    """`failure` says what did not happen, as "The upload failed"."""
    from huggingface_hub.errors import HfHubHTTPError, HTTPError

    try:
        yield
    except InputError:
        raise
    except HfHubHTTPError as error:
        status = error.response.status_code
        reason = (error.server_message if status < 500 else None) or error.response.reason_phrase
        advice = _ADVICE.get(status, "Try again later." if status >= 500 else "")
        raise InputError(f"{failure}: the Hub answered {status}, {reason.rstrip('.')}. {advice}".strip()) from error
    except JSONDecodeError as error:
        raise InputError(f"{failure}: the Hub's answer could not be read. Try again later.") from error
    except (HTTPError, OSError, RuntimeError) as error:  # Xet's transfers raise the last
        cause = error.strerror if isinstance(error, OSError) and error.errno else "the Hub could not be reached"
        raise InputError(f"{failure}: {cause}.") from error
    except ValueError as error:
        raise InputError(f"{failure}: {' '.join(str(error).split())}") from error
