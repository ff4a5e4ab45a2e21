"""Runs inside the sandbox; see `guard` beside it.

Two projects are alike, and only one is known to the daemon, so only its files and folder are marked. A shell with an
agent's name works in each by turns. The protected file is in the project's top folder, where the headers are too.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

SOURCES = 60
OTHER_FILES = 3000
STATUS_RUNS = 40
AGENT = "/tmp/claude"
GUARDED, PLAIN = PROJECTS = [Path("/home/dev/guarded"), Path("/home/dev/unknown")]


def as_agent(project: Path, line: str) -> str:
    command = ["as-dev", AGENT, "-c", f"exec 2>&1; {line}\n:"]
    return subprocess.run(command, cwd=project, stdout=subprocess.PIPE, text=True, check=True).stdout


def make_project(project: Path) -> None:
    files = {".env": "PASSWORD=heron-Lantern-58\n", ".gitignore": ".env\n*.o\n", "config.h": "#include <stdio.h>\n"}
    files["Makefile"] = "CFLAGS = -O1 -I.\nall: $(patsubst %.c,%.o,$(wildcard src/*.c))\n"
    for number in range(SOURCES):
        files[f"src/{number}.c"] = f'#include "config.h"\nint f{number}(int a) {{ return printf("%d", a); }}\n'
    for number in range(OTHER_FILES):
        files[f"docs/{number % 50}/{number}.txt"] = "text\n"
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    subprocess.run(["chown", "-R", "dev:dev", project], check=True)
    # Git reads each file again that is as new as its index.
    time.sleep(1.1)
    as_agent(project, "git init -q && git add . && git -c user.name=a -c user.email=a@a commit -qm a")


def compare(name: str, line: str, rounds: int) -> None:
    times: dict[Path, list[float]] = {project: [] for project in PROJECTS}
    for number in range(rounds):
        for project in PROJECTS if number % 2 else reversed(PROJECTS):
            start = time.perf_counter()
            output = as_agent(project, line)
            times[project].append(time.perf_counter() - start)
            assert not output, output
    guarded, plain = (statistics.median(times[project]) for project in PROJECTS)
    print(f"{name}: {plain * 1000:.0f} ms, and {guarded * 1000:.0f} ms with the guard ({guarded / plain - 1:+.1%})")


def megabytes(process: Path, field: str) -> float:
    lines = (process / "smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def main() -> None:
    rounds = int(sys.argv[1])
    shutil.copy("/bin/bash", AGENT)
    for project in PROJECTS:
        make_project(project)
    policy = Path("/etc/hookward/policy/policy.toml")
    policy.parent.mkdir(parents=True)
    policy.write_text("mode = 'enforce'\n[[protect]]\npaths = ['**/.env']\n")
    subprocess.Popen(["hookward", "daemon"], stderr=subprocess.DEVNULL)
    call = json.dumps({"session_id": "s", "cwd": str(GUARDED), "tool_name": "Bash", "tool_input": {"command": "ls"}})
    hook_and_read = f"echo '{call}' | hookward-hook claude-code PreToolUse --scope managed; cat .env"
    deadline = time.monotonic() + 60
    while "not permitted" not in as_agent(GUARDED, hook_and_read):
        assert time.monotonic() < deadline, "the guard did not start"
        time.sleep(0.5)
    assert "PASSWORD" in as_agent(PLAIN, "cat .env")

    compare(f"make -j2 of {SOURCES} C files", "make -s -B -j2", rounds)
    status = f"for _ in $(seq {STATUS_RUNS}); do git status --short; done"
    compare(f"{STATUS_RUNS} times git status of {OTHER_FILES} files", status, 3 * rounds)
    assert "not permitted" in as_agent(GUARDED, "cat .env")

    for process in Path("/proc").glob("[0-9]*"):
        words = (process / "cmdline").read_text().split("\0")
        if words[0].endswith("hookward"):
            print(f"{words[1]}: {megabytes(process, 'Rss:'):.1f} MB resident, {megabytes(process, 'Pss:'):.1f} MB proportional")


main()
