"""Downloads from the Hub, and what its client raises as one sentence for the user."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from json import JSONDecodeError

from rsic_core.errors import InputError
from rsic_core.progress import Progress

_TOKEN = "Is a token with the right to do this set (`hf auth login`)?"
_UNREACHED = "the Hub could not be reached, or the connection dropped."
_ADVICE = {401: _TOKEN, 403: _TOKEN, 402: "This needs a paid plan.", 429: "Too many requests: wait, and try again."}


@contextmanager
def hub_errors(failure: str) -> Iterator[None]:
    """`failure` says what did not happen, as "The upload failed"."""
    from huggingface_hub import constants
    from huggingface_hub.errors import HfHubHTTPError, HTTPError

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)  # a mirror's decades overflow `select`
    try:
        yield
    except InputError:
        raise
    except JSONDecodeError as error:
        raise InputError(f"{failure}: the Hub's answer could not be read. Try again later.") from error
    except (HTTPError, OSError, RuntimeError) as error:  # Xet's transfers raise the last
        # With no cached copy to fall back on, the client raises an error of its own from the Hub's answer.
        if answer := next((one for one in (error, error.__cause__) if isinstance(one, HfHubHTTPError)), None):
            status, said = answer.response.status_code, answer.server_message or ""
            reason = said if said and status < 500 and not said.startswith("<") else answer.response.reason_phrase
            advice = _ADVICE.get(status, "Try again later." if status >= 500 else "")
            cause = f"the Hub answered {status}, {reason.rstrip('.')}. {advice}".strip()
        else:
            cause = f"{error.strerror}." if isinstance(error, OSError) and error.errno else _UNREACHED
        raise InputError(f"{failure}: {cause}") from error
    except ValueError as error:
        raise InputError(f"{failure}: {' '.join(str(error).split())}") from error


def download_encoder(repository: str) -> str | None:
    """Fetch the weights to where timm looks for them, since it reports no progress itself."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    class Download(Progress):
        def __init__(self, **options: int) -> None:
            super().__init__(f"Downloading the encoder {repository}", **options)

    with hub_errors(f"The encoder {repository} could not be downloaded"), suppress(RemoteEntryNotFoundError):
        return hf_hub_download(repository, "model.safetensors", tqdm_class=Download)
    return None  # timm knows the other file names
