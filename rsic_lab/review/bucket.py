"""Asks the Hub whether a record has arrived. A mounted bucket uploads a file only some time after it is closed."""

import time
from contextlib import suppress
from dataclasses import dataclass

from huggingface_hub import HfApi
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status

from rsic_core.errors import InputError
from rsic_core.hub import hub_errors

BUCKET_VARIABLE, TOKEN_VARIABLE = "RSIC_BUCKET", "RSIC_BUCKET_TOKEN"


@dataclass(frozen=True)
class Bucket:
    place: str  # OWNER/NAME/FOLDER, where the records appear
    token: str
    endpoint: str | None = None
    patience: float = 30  # seconds

    def wait_for(self, name: str, size: int) -> None:
        deadline, pause = time.monotonic() + self.patience, 0.1
        while time.monotonic() + pause < deadline:
            with suppress(InputError):
                if self.has(name, size):
                    return
            time.sleep(pause := min(2 * pause, 2))
        if not self.has(name, size):
            raise InputError("Not saved yet: the change has not reached the Hub. Try again.")

    def has(self, name: str, size: int) -> bool:
        """One request. The client's own call would try again for minutes, while an annotator waits."""
        owner, bucket, *folder = self.place.split("/")
        with hub_errors("Not saved yet"):
            response = get_session().post(
                f"{HfApi(self.endpoint).endpoint}/api/buckets/{owner}/{bucket}/paths-info",
                json={"paths": ["/".join([*folder, name])]},
                headers=build_hf_headers(token=self.token),
                timeout=self.patience / 3,
            )
            hf_raise_for_status(response)
            return any(entry["size"] == size for entry in response.json())
