"""Whose desk a request gets, in each of the three ways that the app runs."""

import shutil
import tempfile
import threading
import time
import weakref
from pathlib import Path

from cachetools import TTLCache

from rsic_app.guards import uploads_folder
from rsic_app.page import Caller
from rsic_core.errors import InputError
from rsic_lab.review.desk import Account, Desk, plain_name
from rsic_lab.review.store import Store

IDLE_SECONDS = 3600
VISITORS = 200


class Desks:
    """Local: a store, and anyone's name. Team: a store and accounts. Public: no store but each visitor's own."""

    def __init__(self, store: Store | None, accounts: dict[str, Account]) -> None:
        self.store, self.accounts = store, accounts
        self.mode = "public" if store is None else "team" if accounts else "local"
        self._try_outs: TTLCache[str, Store] = TTLCache(VISITORS, IDLE_SECONDS)
        self._lock = threading.Lock()

    def erase_idle_for_ever(self) -> None:
        while True:
            time.sleep(IDLE_SECONDS / 60)
            with self._lock:
                self._try_outs.expire()

    def __call__(self, caller: Caller) -> Desk:
        if self.store is None:
            return Desk(self._try_out(caller.key), "visitor", lead=True)
        if not self.accounts:
            return Desk(self.store, plain_name(caller.name), lead=True)
        name = plain_name(caller.user or "")
        if caller.name not in ("", name):
            raise InputError(f"This page was opened by {caller.name}, and {name} has since signed in: reload it.")
        return Desk(self.store, name, self.accounts[caller.user or ""].lead)

    def _try_out(self, key: str) -> Store:
        with self._lock:
            if (store := self._try_outs.get(key)) is None:
                if len(self._try_outs) == VISITORS:  # making room would destroy someone's work
                    raise InputError("The server has too many visitors: try again later.")
                store = Store.open(folder := Path(tempfile.mkdtemp(dir=uploads_folder())))
                weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
            self._try_outs[key] = store  # renews its time
            return store
