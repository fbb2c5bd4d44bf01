"""Nothing hangs or crashes at an exit, an interruption or a fork. LEVADA_REPEATS repeats each."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lifetime_scenarios
import pytest


@pytest.mark.parametrize("name", lifetime_scenarios.scenarios)
def test_it_ends_cleanly(name):
    # From Python 3.12, a fork beside threads is deprecated.
    command = [
        sys.executable,
        "-X",
        "faulthandler",
        "-W",
        "ignore::DeprecationWarning",
        lifetime_scenarios.__file__,
        name,
    ]

    def run(_):
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stderr

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(run, range(int(os.environ.get("LEVADA_REPEATS", "3"))))) == {(0, "")}


def test_the_import_leaves_out_what_is_slow_and_starts_no_thread():
    check = "import levada, os, sys; print(len(os.listdir('/proc/self/task')), *sys.modules)"
    threads, *modules = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert threads == "1"
    assert not {"torch", "numpy", "asyncio", "inspect"} & set(modules)
