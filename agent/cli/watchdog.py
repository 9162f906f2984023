"""A process that ends the command when --timeout has passed and the command is frozen.

It is run as a script, with the standard library alone. Each line of its input is a heartbeat. One that isn't empty
says how long the runs have left, and what to print if they overstay.
"""

import json
import os
import signal
import sys
import threading
import time
from queue import Empty, SimpleQueue

BEAT_SECONDS = 0.25
_MISSED_BEATS = 8  # counted and not timed, so that Ctrl-Z isn't taken for a freeze


def _listen(lines: SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        lines.put(line)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    command, lines = os.getppid(), SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=[lines], daemon=True).start()
    orders, since, missed = None, 0.0, 0
    while not (orders and missed > _MISSED_BEATS and time.monotonic() - since > orders["seconds"]):
        try:
            line, missed = lines.get(timeout=BEAT_SECONDS), 0
        except Empty:
            missed += 1
        else:
            if line.strip():
                orders, since = json.loads(line), time.monotonic()
    for stream, text in ((sys.stdout, orders["out"]), (sys.stderr, orders["err"])):
        stream.buffer.write(text.encode())
        stream.flush()
    os.kill(command, signal.SIGQUIT)
    os._exit(0)


if __name__ == "__main__":
    main()
