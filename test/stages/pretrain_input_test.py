#!/usr/bin/env python3
"""Kills the example, whose path is the argument, at random moments, and resumes it on other ranks.

LEVADA_SEED replays the choice of those moments.
"""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 1000
ENDLESS = 10**9  # No run ends before it is killed, however slow this script is.
ONE_HOST = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}

# For each step, the digest of its global batch, and the bytes that its run had tokenised by then.
Steps = dict[int, tuple[int, int]]


def write_inputs(folder: Path) -> None:
    """Two corpora of made-up words, one of which has a broken line, and a tokeniser for them."""
    draw = random.Random(0)
    syllables = [first + second for first in "bdklmnprstv" for second in "aeiou"]
    words = ["".join(draw.choices(syllables, k=draw.randint(1, 3))) for _ in range(400)]
    sample = []
    for corpus, files, longest, between in [("web", 16, 80, " "), ("code", 8, 12, " = ")]:
        (folder / corpus).mkdir()
        for number in range(files):
            texts = [
                between.join(draw.choices(words, k=draw.randint(1, longest))) for _ in range(300)
            ]
            sample += texts[:20]
            lines = [
                json.dumps({"id": f"{number}-{at}", "text": text}) for at, text in enumerate(texts)
            ]
            lines += ["{broken"] if (corpus, number) == ("web", 3) else []
            (folder / corpus / f"{number:02}.jsonl").write_text("\n".join(lines) + "\n")
    (folder / "sample.txt").write_text("\n".join(sample))
    options = [
        "--input=sample.txt",
        "--model_prefix=pieces",
        "--model_type=bpe",
        "--vocab_size=300",
    ]
    subprocess.run(["spm_train", *options], cwd=folder, check=True, stderr=subprocess.DEVNULL)


def launch(folder: Path, ranks: int, state: str, steps: int) -> subprocess.Popen[str]:
    program = [os.path.abspath(sys.argv[1]), state, "pieces.model", "web/*", "code/*", str(steps)]
    return subprocess.Popen(
        ["mpirun", "-host", f"localhost:{ranks}", "-n", str(ranks), *program],
        cwd=folder,
        env=os.environ | ONE_HOST,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )


def kill_ranks(launcher: subprocess.Popen[str]) -> None:
    for children in Path(f"/proc/{launcher.pid}/task").glob("*/children"):
        for child in children.read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)


def run_until(folder: Path, ranks: int, state: str, last: int, delay: float = 0) -> Steps:
    """Kills the ranks `delay` seconds after the step `last`."""
    steps: Steps = {}
    killed = False
    with launch(folder, ranks, state, ENDLESS) as launcher:
        assert launcher.stdout is not None
        for line in launcher.stdout:
            if found := re.fullmatch(r"step (\d+): (\d+), tokenised (\d+)\n", line):
                steps[int(found[1])] = (int(found[2]), int(found[3]))
                if int(found[1]) >= last and not killed:
                    time.sleep(delay)
                    kill_ranks(launcher)
                    killed = True
    assert killed, f"{ranks} ranks ended before step {last}"
    return steps


def check_kills(folder: Path, seed: int) -> None:
    draw = random.Random(seed)
    runs: list[Steps] = []
    for ranks, last in zip([4, 2, 1], sorted(draw.sample(range(20, STEPS), 3)), strict=True):
        runs.append(run_until(folder, ranks, "broken", last, draw.uniform(0, 0.02)))
    runs.append(run_until(folder, 4, "broken", STEPS))
    unbroken = run_until(folder, 1, "unbroken", max(runs[-1]))

    reached = -1
    for steps in runs:
        assert reached - 10 <= min(steps) <= reached + 1, (reached, min(steps))
        for step, (digest, _) in steps.items():
            assert step not in unbroken or digest == unbroken[step][0], f"step {step} differs"
        reached = max(steps)
    assert len({digest for digest, _ in unbroken.values()}) == len(unbroken)

    ratio = sum(steps[max(steps)][1] for steps in runs) / unbroken[reached][1]
    print(f"killed after {[max(steps) for steps in runs]}; tokenised {ratio:.3f} times as much")
    assert ratio <= 1.2


def check_ends(folder: Path) -> None:
    endings = []
    for ranks in (1, 4):
        with launch(folder, ranks, f"short-{ranks}", 5) as launcher:
            lines = launcher.communicate()[0].splitlines()
        assert launcher.returncode == 0
        endings.append([line.partition(",")[0] for line in lines])
    assert endings[0] == endings[1], endings
    assert len(endings[0]) == 6
    assert re.fullmatch(r"validated on [1-9]\d+ rows", endings[0][-1]), endings


def main() -> int:
    if len(sys.argv) == 1 or not shutil.which("mpirun") or not shutil.which("spm_train"):
        print("skipped: this needs MPI and SentencePiece")
        return 77
    seed = int(os.environ.get("LEVADA_SEED", random.randrange(10**6)))
    print(f"seed {seed}", flush=True)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name))
        check_ends(Path(name))
        check_kills(Path(name), seed)
    return 0


if __name__ == "__main__":
    sys.exit(main())
