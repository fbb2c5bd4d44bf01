"""Times the compiler on the smallest program that uses a chain.

usage: compile_time.py INCLUDE_FOLDER COMPILER...
"""

import statistics
import subprocess
import sys

from files import timed

PROGRAM = """
#include <levada/levada.hpp>

int main() {
  const auto twice = levada::range(3) | levada::map([](std::int64_t each) { return 2 * each; });
  return static_cast<int>(levada::runtime().block_on(levada::collect(twice)).size());
}
"""


def main() -> None:
    compiler = [word for word in sys.argv[2:] if not word.endswith("ccache")]
    command = [*compiler, "-std=c++20", f"-I{sys.argv[1]}", "-xc++", "-c", "-o/dev/null", "-"]

    def compile_once() -> int:
        return subprocess.run(command, input=PROGRAM, text=True, check=True).returncode

    seconds = statistics.median(timed(compile_once)[1] for _ in range(3))
    print(f"compiling the smallest chain (must be at most 2.5 s): {seconds:.1f} s")


if __name__ == "__main__":
    main()
