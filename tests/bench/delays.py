"""How long one client's work makes another wait, with very many or very large questions."""

import select
import subprocess
import sys
import time

from htmux.model.limits import BODY_BYTES
from tests.bench.daemon import _ASK, _BATCH, _batch
from tests.bench.harness import Figure, benchmark, interleave, timed
from tests.support.home import HT, Home

_TARGET_MS = 100
_BODY = ("A line of a long build log, with nothing special in it.\n" * 5000)[:BODY_BYTES]
_ONE_CALL = """
import socket, sys
with socket.socket(socket.AF_UNIX) as peer:
    peer.connect(sys.argv[1])
    peer.sendall(sys.stdin.buffer.read())
    while not peer.recv(1 << 20).endswith(b"\\n"):
        pass
"""


def _longest_delay(home, is_done):
    """The slowest ping, in ms."""
    with home.connect() as other:
        delays = [timed(other.call, "system.ping")]
        while not is_done():
            select.select([], [], [], 0.002)
            delays.append(timed(other.call, "system.ping"))
    return max(delays)


def _delay_by(home, *command, line=""):
    def once():
        (home.root / "line").write_text(line + "\n")
        with open(home.root / "line") as given:
            process = home.spawn(*command, stdin=given, stdout=subprocess.DEVNULL)
        delay = _longest_delay(home, lambda: process.poll() is not None)
        assert process.returncode == 0, process.stderr.read()
        return delay

    return interleave(once, runs=3, warm_ups=0)[0]


def _delay_by_line(home, line):
    return _delay_by(home, sys.executable, "-c", _ONE_CALL, home.socket, line=line)


def _delay_by_timeouts(home, peer, count, per_batch, **params):
    due = time.time() + 15
    for start in range(0, count, per_batch):
        ask = {**_ASK, **params, "detach": True, "timeout_ms": (due - time.time()) * 1000}
        _batch(peer, "agent.ask_user", [ask | {"surface_id": f"s{start}"}] * per_batch)
    time.sleep(due - time.time() - 0.1)
    looked_at = [time.time()]

    def is_done():
        if time.time() - looked_at[0] < 0.5:
            return False
        looked_at[0] = time.time()
        return not peer.call("system.status")["open"]

    return _longest_delay(home, is_done)


def _delay(label, milliseconds):
    return Figure(label, milliseconds, _TARGET_MS, "ms", "the target", 1)


@benchmark
def large_lists():
    with Home() as home, home.connect() as peer:
        for number in range(1000):
            ask = {**_ASK, "body": _BODY, "surface_id": f"s{number % 100}"}
            peer.call("agent.ask_user", **ask, detach=True)
        yield _delay("`ht ask pending`", _delay_by(home, HT, "ask", "pending"))
        yield _delay("`ht ask pending --json`", _delay_by(home, HT, "ask", "pending", "--json"))
        line = '{"id": 1, "method": "desk.subscribe", "params": {"excerpts": true}}'
        yield _delay("opening an inbox", _delay_by_line(home, line))
        bodies = 1000 * BODY_BYTES / 10**6
        yield Figure("peak memory", _peak_megabytes(home), bodies, "MB", "the bodies alone", 1.25)
    with Home() as home, home.connect() as peer:
        yield _delay("timing them out", _delay_by_timeouts(home, peer, 1000, 2, body=_BODY))
        history = (HT, "ask", "history", "--limit", "1000")
        yield _delay("listing them in the history", _delay_by(home, *history))


@benchmark
def long_lists():
    with Home() as home, home.connect() as peer:
        yield _delay("19,000 timeouts at once", _delay_by_timeouts(home, peer, 19_000, _BATCH))
        ask = '{"method": "agent.ask_user", "params": {"kind": "yesno", "title": "Ship it?", '
        batch = (f'{ask}"detach": true, "surface_id": "s{number}"}}}}' for number in range(1000))
        line = f"[{','.join(batch)}]"
        delays = [_delay_by_line(home, line) for _ in range(6)]
        yield _delay("a batch of 1,000 asks", sorted(delays)[3])
        yield _delay("listing 18,000", _delay_by(home, HT, "ask", "pending"))


def _peak_megabytes(home):
    with open(f"/proc/{home.daemon_pid()}/status") as status:
        (kibibytes,) = (line.split()[1] for line in status if line.startswith("VmHWM"))
    return int(kibibytes) * 1024 / 10**6
