"""Whose desk a request gets, in each of the three ways that the app runs."""

import shutil
import tempfile
import threading
import time
import weakref
from pathlib import Path

from cachetools import TTLCache

from rsic_app.guards import uploads_folder
from rsic_app.visitors import Visitor
from rsic_core.errors import InputError
from rsic_lab.review.desk import Account, Desk, plain_name
from rsic_lab.review.store import Store

IDLE_SECONDS = 3600
VISITORS = 200
GUEST = "visitor"


class NoTryOutError(InputError):
    """This visitor of a public app has added nothing, or it has been erased."""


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

    @property
    def team(self) -> list[str]:
        return [plain_name(name) for name in self.accounts]

    def of(self, visitor: Visitor, name: str) -> Desk:
        """`name` is whose page it is: one that was typed, or that of the person who was signed in when it opened."""
        if self.store is None:
            return Desk(self._try_out(visitor), GUEST, lead=True)
        if not self.accounts:
            return Desk(self.store, plain_name(name), lead=True)
        if name != (signed_in := plain_name(visitor.user or "")):
            raise InputError(f"This page was opened by {name}, and {signed_in} has since signed in: reload it.")
        return Desk(self.store, name, self.accounts[visitor.user or ""].lead)

    def admit(self, visitor: Visitor) -> None:
        """In a public app, begin this visitor's try-out if they have none. One who only looks takes no place."""
        with self._lock:
            if self.store is None and visitor.key not in self._try_outs:
                if len(self._try_outs) == VISITORS:  # making room would destroy someone's work
                    raise InputError("The server has too many visitors: try again later.")
                self._try_outs[visitor.key] = store = Store.open(folder := Path(tempfile.mkdtemp(dir=uploads_folder())))
                weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)

    def _try_out(self, visitor: Visitor) -> Store:
        with self._lock:
            if (store := self._try_outs.get(visitor.key)) is None:
                raise NoTryOutError("Your try-out has been erased: it was idle for an hour, or the server restarted.")
            self._try_outs[visitor.key] = store  # renews its time
            return store
