"""The programs in examples/python."""

import os
import random
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import levada

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"


def output_of(name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], text=True)


def test_the_tutorial_prints_what_its_page_shows():
    printed = output_of("tutorial.py")
    page = (EXAMPLES.parents[1] / "docs" / "tutorial-python.md").read_text()
    shown = re.findall(r"^```text\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert shown and all(each in printed for each in shown), printed


def test_the_recipes_hold():
    pytest.importorskip("pyarrow")
    output_of("recipes.py")


def test_a_model_learns_images(photos):
    pytest.importorskip("torch")
    assert output_of("train_images.py", photos(64), "4").endswith("4 batches, 100.0% right\n")


def descendants(process):
    children = [
        each
        for task in Path(f"/proc/{process}/task").glob("*/children")
        for each in task.read_text().split()
    ]
    return [process, *(each for child in children for each in descendants(int(child)))]


def train(processes, state, kill_after=None):
    """Each step's digest and loss."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    command += [str(EXAMPLES / "train_language_model.py"), "text-*.parquet", state, "20"]
    command += ["--tokeniser", os.environ["LEVADA_TEST_TOKENISER"]]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    steps = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as job:
        for line in job.stdout or ():
            _, step, _, digest, _, loss = line.split()
            steps[int(step)] = digest, float(loss)
            if int(step) == kill_after:
                for each in descendants(job.pid):
                    os.kill(each, signal.SIGKILL)
                break
    assert job.returncode == (-signal.SIGKILL if kill_after else 0)
    return steps


def test_a_language_model_resumes_on_another_number_of_processes():
    pytest.importorskip("torch")
    if "LEVADA_TEST_TOKENISER" not in os.environ:
        pytest.skip("LEVADA_TEST_TOKENISER does not name GPT-2's tokenizer.json")
    choices = random.Random(1)
    words = "water runs down the channel from a spring to the fields".split()
    documents = [
        {"text": " ".join(choices.choices(words, k=choices.randrange(60)))} for _ in range(400)
    ]
    levada.write_parquet(levada.from_(documents), "text-{}.parquet", records_per_shard=50)

    whole = train(1, "whole.pt")
    assert len({digest for digest, _ in whole.values()}) == 20
    assert whole[20][1] < whole[1][1] - 3
    killed = train(2, "broken.pt", kill_after=7)
    resumed = train(4, "broken.pt")
    assert min(resumed) > 5 and max(resumed) == 20
    for step, (digest, _) in [*killed.items(), *resumed.items()]:
        assert digest == whole[step][0]
