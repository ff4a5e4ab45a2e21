"""Asks `hookward ingest`, which proves who we are and gives a verdict with or without the daemon."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import shutil
import subprocess
import threading
import uuid
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

_LOG = logging.getLogger("hookward")
_PACKAGED = (
    ["C:/Program Files/Hookward/hookward.exe"]
    if os.name == "nt"
    else ["/usr/bin/hookward", "/Library/Hookward/bin/hookward"]
)


@dataclass(frozen=True)
class Answer:
    """Hookward's answer to one event."""

    response: str
    """What to do: `pass`, `ask` or `deny`. In monitor mode it is always `pass`."""
    verdict: str = "pass"
    """What the policy asks for, whatever the mode."""
    rules: tuple[str, ...] = ()
    message: str = ""
    """The reason for the response, for the model and the developer."""

    @property
    def allowed(self) -> bool:
        return self.response == "pass"


def _plain(value: object) -> object:
    """`value` as JSON can hold it. Rules must see a path, a set or a model as the tool will."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_plain(item) for item in value]
    dump = getattr(value, "model_dump", None)
    return _plain(dump()) if callable(dump) and not isinstance(value, type) else str(value)


def _end(child: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() != owner:
        return
    try:
        child.communicate(timeout=5)
    except (OSError, subprocess.TimeoutExpired):
        child.kill()


class Client:
    """One agent's connection to Hookward. It can be shared between threads, and survives a fork.

    `on_error` applies only when the `hookward` program cannot be run, or does not answer within `timeout`
    seconds. In every other case the policy's own `on_error` does.
    """

    def __init__(
        self,
        agent: str,
        *,
        session_id: str | None = None,
        program: str | os.PathLike[str] | None = None,
        on_error: Literal["pass", "deny"] = "pass",
        timeout: float = 10,
    ) -> None:
        if on_error not in ("pass", "deny"):
            raise ValueError(f'on_error must be "pass" or "deny", not {on_error!r}')
        self.agent = agent
        self.session_id = session_id or uuid.uuid4().hex
        self._program = program
        self._on_error = on_error
        self._timeout = timeout
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    def judge(self, event: Mapping[str, object]) -> Answer:
        """Has a normalized event judged and stored. It never raises."""
        try:
            whole = {"source_agent": self.agent, "session_id": self.session_id, "cwd": os.getcwd(), **event}
            reply = json.loads(self._exchange(json.dumps(_plain(whole)).encode() + b"\n"))
            if "error" in reply:
                _LOG.warning("Hookward could not judge a call in full: %s", reply["error"])
            return Answer(reply["response"], reply["verdict"], tuple(reply["rules"]), reply["message"])
        # An argument's own `__str__` may raise anything, and frameworks let a call run when its hook raises.
        except Exception as error:
            _LOG.warning("Hookward could not be asked, so the call gets %r: %r", self._on_error, error)
            why = "Blocked by Hookward: it could not check this call." if self._on_error == "deny" else ""
            return Answer(self._on_error, self._on_error, message=why)

    def _exchange(self, line: bytes) -> bytes:
        if self._owner != os.getpid():
            self._start_afresh()
        with self._lock:
            child, self._child = self._running(), None
            watchdog = threading.Timer(self._timeout, child.kill)
            watchdog.start()
            try:
                assert child.stdin and child.stdout
                child.stdin.write(line)
                child.stdin.flush()
                reply = child.stdout.readline()
                if not reply.endswith(b"\n"):
                    raise OSError("`hookward ingest` ended, or did not answer in time")
                self._child = child
                return reply
            finally:
                watchdog.cancel()
                # After an interruption, its next line would be the answer to this event.
                if self._child is None:
                    with contextlib.suppress(OSError):
                        child.kill()
                    self._finish()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is None:
            return self._child
        program = self._program or next(filter(os.path.exists, _PACKAGED), None) or shutil.which("hookward")
        if not program:
            raise FileNotFoundError("the hookward program is not installed")
        child = subprocess.Popen(
            [program, "ingest", "--with-response"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._finish = weakref.finalize(self, _end, child, self._owner)
        return child
