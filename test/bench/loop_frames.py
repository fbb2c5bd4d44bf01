"""Times tf.while_loop in graph mode for loop_frames.cpp.

Usage: loop_frames.py ITERATIONS ROUNDS
Prints the sum and the seconds of each round, at the settings that are quickest.
"""

import statistics
import sys
import time
from collections.abc import Callable

import tensorflow as tf


def make_loop(parallel_iterations: int, threads: int) -> Callable[[int], int]:
    graph = tf.Graph()
    with graph.as_default():
        end = tf.compat.v1.placeholder(tf.int64, [])
        zero = tf.constant(0, tf.int64)
        _, total = tf.while_loop(
            lambda i, _: i < end,
            lambda i, total: (i + 1, total + i),
            (zero, zero),
            parallel_iterations=parallel_iterations,
        )
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=threads)
    session = tf.compat.v1.Session(graph=graph, config=config)
    return lambda iterations: int(session.run(total, {end: iterations}))


def time_rounds(
    loop: Callable[[int], int], iterations: int, rounds: int
) -> list[tuple[int, float]]:
    loop(1000)
    results = []
    for _ in range(rounds):
        start = time.perf_counter()
        total = loop(iterations)
        results.append((total, time.perf_counter() - start))
    return results


def main() -> None:
    iterations, rounds = int(sys.argv[1]), int(sys.argv[2])
    # -1 threads runs the graph on the caller's thread, and 0 on TensorFlow's pool.
    settings = [(parallel, threads) for parallel in (1, 10) for threads in (-1, 0)]
    timed = [time_rounds(make_loop(*each), iterations, rounds) for each in settings]
    for total, seconds in min(timed, key=lambda runs: statistics.median(run[1] for run in runs)):
        print(total, seconds)


if __name__ == "__main__":
    main()
