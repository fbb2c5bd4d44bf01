"""The peer of to_device.cpp. Each line of input is a batch's bytes and two counts of batches.

The first count warms up, and the second is timed. Each line of output is the sum of every batch's
last byte and the seconds. The first request tries all settings, and later ones use the quickest.
"""

import functools
import sys
import time

import torch
from torch.utils.data import DataLoader


def run(size: int, warm_up: int, count: int, workers: int) -> tuple[int, float]:
    batch = torch.full((size,), 7, dtype=torch.uint8)
    if workers != 0:
        batch.share_memory_()  # So that a worker need not copy it.
    batches = [batch] * (warm_up + count)
    total = torch.zeros((), dtype=torch.int64, device="cuda")
    start = 0.0
    loader = DataLoader(batches, batch_size=None, num_workers=workers, pin_memory=True)
    for number, each in enumerate(loader):
        if number == warm_up:
            torch.cuda.synchronize()
            start = time.perf_counter()
        total += each.to("cuda", non_blocking=True)[-1]
    return int(total), time.perf_counter() - start


@functools.cache
def quickest_workers(size: int, warm_up: int, count: int) -> int:
    return min((0, 1, 4), key=lambda workers: run(size, warm_up, count, workers)[1])


if __name__ == "__main__":
    for request in sys.stdin:
        size, warm_up, count = map(int, request.split())
        print(*run(size, warm_up, count, quickest_workers(size, warm_up, count)), flush=True)
