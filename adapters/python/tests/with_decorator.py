"""An agent of no framework. The one argument is the hookward program, whose policy forbids `forbidden`."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hookward import Client, Denied, guard

client = Client("home-made", program=sys.argv[1])


@guard(client)
def run(command: list[str]) -> None:
    Path(command[-1]).touch()


@guard(client, writes="path")
async def save(text: object, path: Path = Path("/forbidden")) -> None:
    Path(path.name).write_text(str(text))


def is_denied(name: str) -> bool:
    try:
        run(["touch", name])
    except Denied as denial:
        assert "off limits" in str(denial) and denial.answer.rules == ("test.forbidden",)
        return True
    return False


names = ["control", "forbidden"] * 8
with ThreadPoolExecutor(4) as threads:
    assert list(threads.map(is_denied, names)) == [name == "forbidden" for name in names]

if os.fork() == 0:
    os._exit(0 if is_denied("forbidden") else 1)
assert os.wait()[1] == 0

asyncio.run(save({1: float("nan"), "half": "\ud83d"}, Path("saved")))
try:
    asyncio.run(save("text"))
    sys.exit("the default path was not judged")
except Denied:
    assert Path("saved").exists()

event = {"event_type": "command.exec", "command": "ls"}
assert Client("home-made", program="./absent").judge(event).allowed
assert not Client("home-made", program="./absent", on_error="deny").judge(event).allowed
Path("stalls").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
Path("stalls").chmod(0o700)
assert not Client("home-made", program="./stalls", on_error="deny", timeout=0.2).judge(event).allowed
