# Each example is one file, and runs in the tests.
