"""Pins the Python package's names, parameters and defaults, and the state of a Loader.

v1/python.txt has a line for each name. Run this file to print the lines of today's package.
"""

import inspect
import json
import re
import sys
from pathlib import Path

import pytest

import levada
from levada import _catalog

STORED = Path(__file__).parent / "v1"
HIDDEN = ("Reader", "Stream", "Paths", "Storage")  # Only Levada makes these.


def parameters_of(value):
    """As "a b=1 * c=None". A reader or a writer also has the options of the catalog."""
    if hasattr(value, "__nb_signature__"):
        return re.findall(r"(?<=, )(\*|\w+(?=:))", value.__nb_signature__[0][0])
    if not callable(value):
        return []
    words = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.kind is each.VAR_KEYWORD and each.name == "options":
            words += ["*", *(name for name, _, _ in _catalog.options_of(value.__name__))]
            words += ["memory_limit", "on"] if value.__name__.startswith("write") else []
        elif each.name != "self":
            words.append(
                each.name if each.default is each.empty else f"{each.name}={each.default!r}"
            )
    return words


def names_in(module):
    for name in module.__all__:
        value = getattr(module, name)
        if not isinstance(value, type):
            yield name, parameters_of(value)
            continue
        yield name, [each.__name__ for each in value.__mro__[1:] if issubclass(each, BaseException)]
        for field in vars(value).get("__annotations__", ()):
            if not field.startswith("_"):
                yield f"{name}.{field}", []
        for member in vars(value):
            is_made_by_users = member == "__init__" and name not in HIDDEN
            if is_made_by_users or not member.startswith("_"):
                yield f"{name}.{member}", parameters_of(getattr(value, member))


def stored_names(of_loader):
    lines = [line.split() for line in (STORED / "python.txt").read_text().splitlines()]
    return [
        (name, words) for name, *words in lines if bool(re.match(r"Loader\b", name)) == of_loader
    ]


def check_names(module, stored):
    today = dict(names_in(module))
    assert stored
    for name, words in stored:
        by_position = words[: words.index("*")] if "*" in words else words
        assert today[name][: len(by_position)] == by_position, name
        assert set(words) <= set(today[name]), name
    assert set(today) == {name for name, _ in stored}, "add the new names to v1/python.txt"


def test_every_released_name_takes_what_it_took():
    check_names(levada, stored_names(False))


def test_the_loader_takes_what_it_took_and_resumes_from_its_stored_state():
    pytest.importorskip("torch")
    from levada import torch

    check_names(torch, stored_names(True))
    stored = json.loads((STORED / "loader.json").read_text())
    loader = torch.Loader(stored_chain())
    loader.load_state_dict(stored["state"])
    assert [batch.tolist() for batch in loader] == stored["rest"]


def after(last):
    for number in range(last["n"] + 1, 20):
        yield {"n": number}, number


def stored_chain():
    """It has a state as JSON, and one as a float."""
    numbers = levada.generate(after, state={"n": 0})
    sums = numbers.scan(0.0, lambda total, n: (total + n, int(total) + n), save_state=True)
    return sums.map(lambda n, random: n + random.below(2)).shuffle(4, seed=1).batch(3)


if __name__ == "__main__":
    import levada.torch

    for module in (levada, levada.torch):
        sys.stdout.writelines(" ".join([name, *words]) + "\n" for name, words in names_in(module))
