# Benchmarks run with `meson test --benchmark`.
