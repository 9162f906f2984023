import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from benchmarks.processes import free_port
from tests.support import write


@pytest.fixture
def batch(cli):
    def run(questions, *flags, output="out.csv"):
        return cli("batch", write("q.txt", "\n".join(questions)), "-o", output, *flags)

    return run


class Postgres:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "-U", "agent", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.port = free_port()  # only now, or another test might take it meanwhile
        self.url, self.is_up = f"postgresql://agent@127.0.0.1:{self.port}/postgres", False

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.run("pg_ctl", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F", "-l", "log", "start")
        self.is_up = True

    def stop(self, mode="immediate"):
        self.run("pg_ctl", "-m", mode, "stop")
        self.is_up = False


@pytest.fixture
def postgres_server():
    initdb = shutil.which("initdb") or next(iter(glob.glob("/usr/lib/postgresql/*/bin/initdb")), None)  # noqa: PTH207
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Postgres")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).resolve().parent, folder)
        server.start()
        yield server
        if server.is_up:
            server.stop()


@pytest.fixture
def postgres(postgres_server):
    return postgres_server.url
