"""Every public name has a docstring with an example, and the examples hold."""

import asyncio
import doctest
import importlib.util
import itertools
import json
from pathlib import Path

import numpy
import pytest

import levada

COUNTING = {
    "levada_program": 1,
    "parameters": {"end": 3},
    "ops": [
        {"op": "range", "end": {"var": "end"}, "out": "numbers"},
        {"op": "count", "out": "total"},
    ],
}


def public_names():
    modules = [levada, *([levada.torch] if importlib.util.find_spec("torch") else [])]
    yield "levada", levada
    for module in modules:
        for name in module.__all__:
            value = getattr(module, name)
            yield name, value
            for member in vars(value) if isinstance(value, type) else ():
                if not member.startswith("_"):
                    yield f"{name}.{member}", getattr(value, member)


@pytest.mark.parametrize(
    ("name", "value"), list(public_names()), ids=lambda each: each if isinstance(each, str) else ""
)
def test_the_example_holds(name, value, photos):
    photos(2)
    Path("count.json").write_text(json.dumps(COUNTING))
    people = levada.from_([{"id": 1, "name": "Ada"}])
    for kind in ("parquet", "tfrecord", "tar"):
        getattr(levada, f"write_{kind}")(people, f"people.{kind}")

    names = {"levada": levada, "numpy": numpy, "asyncio": asyncio, "itertools": itertools}
    text = (value.__doc__ or "").partition("\n    Options:")[0]
    test = doctest.DocTestParser().get_doctest(text, names, name, None, None)
    assert test.examples
    report = []
    failures, _ = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    assert failures == 0, "".join(report)
