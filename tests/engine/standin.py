"""What a warm process holds in place of a model."""

import os
import time

from agent.core.errors import UsageError
from agent.events import Progress


class Model:
    def __init__(self, name, folder, monitor, mood="fine", device="cpu"):
        self._heard = []
        monitor.emit(Progress("Loading", 1, 2))
        monitor.warn_once("It is rounded.")
        if mood == "broken":
            raise UsageError("No such GPU.")
        if mood == "slow":
            time.sleep(600)

    def pid(self):
        return os.getpid()

    def environment(self):
        return dict(os.environ)

    def count(self, monitor):
        try:
            for number in range(1000):
                self._heard.append(number)
                yield number
        finally:
            self._heard.append("closed")

    def heard(self):
        return self._heard

    def work(self, monitor):
        self._heard.append("started")
        try:
            while True:
                monitor.check()
                time.sleep(0.01)
        finally:
            self._heard.append("stopped")

    def fail(self, error):
        raise error("layer")

    def release(self):
        self._heard.clear()
