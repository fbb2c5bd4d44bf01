"""The types that editors see agree with the compiled module."""

import ast
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import levada
from levada import _catalog, _native, _options

STUB = ast.parse(Path(levada.__file__).with_name("_native.pyi").read_text())
OPS = (Path(__file__).resolve().parents[2] / "docs" / "reference" / "ops.md").read_text()


def shape_of(function):
    """Its parameters as callers see them: by position alone, or by name and with a default."""
    given = function.args
    named = [each.arg for each in given.args + given.kwonlyargs if each.arg != "self"]
    unnamed = [each for each in given.posonlyargs if each.arg != "self"]
    defaults = len(given.defaults) + sum(each is not None for each in given.kw_defaults)
    return len(unnamed), named, len(given.kwonlyargs), defaults, given.kwarg is not None


def compiled_shape(function):
    signature = function.__nb_signature__[0][0].replace("\\=", "").replace("\\", "")
    return shape_of(ast.parse(signature + ": ...").body[0])


def check_scope(statements, compiled):
    declared = {}
    for each in statements:
        if isinstance(each, ast.AnnAssign):
            declared[each.target.id] = each
        elif isinstance(each, (ast.FunctionDef, ast.ClassDef)):
            declared[each.name] = each
    declared.pop("__buffer__", None)  # It has that name only from Python 3.12.
    for name, value in vars(compiled).items():
        is_bound = type(value).__name__.startswith("nb_") and not hasattr(object, name)
        assert name in declared or not (is_bound or not name.startswith("_")), name
    for name, node in declared.items():
        value = inspect.getattr_static(compiled, name)
        if isinstance(node, ast.ClassDef):
            check_scope(node.body, value)
        elif isinstance(node, ast.FunctionDef):
            is_property = any(ast.unparse(each) == "property" for each in node.decorator_list)
            assert isinstance(value, property) == is_property, name
            if not is_property:
                assert shape_of(node) == compiled_shape(value), name


def test_the_stub_has_the_names_and_parameters_of_the_module():
    check_scope(STUB.body, _native)


@pytest.mark.parametrize("name", re.findall(r"^### ((?:read|write)_\w+)", OPS, re.MULTILINE))
def test_each_format_has_its_functions_and_their_keywords(name):
    catalog = {each: kind for each, kind, _ in _catalog.options_of(name)}
    function = getattr(levada, name)
    parameters = inspect.signature(function).parameters
    options = getattr(_options, parameters["options"].annotation.removesuffix("]").split(".")[1])
    keywords = typing.get_type_hints(options)
    declared = {*keywords, *parameters} - {"files", "folders", "source", "path", "options"}
    assert declared - {"on", "memory_limit"} == set(catalog)
    for each, kind in catalog.items():
        assert (keywords.get(each) is bool) == (kind == "flag"), each
        assert (keywords.get(each) is int) == (kind == "count"), each


@pytest.mark.parametrize("op", ["pad", "pack", "chunk", "fill_null", "split_by", "decode_image"])
def test_a_stage_has_every_attribute_of_its_op(op):
    parameters = inspect.signature(getattr(levada.Reader, op)).parameters
    defaults = {name.rstrip("_"): each.default for name, each in parameters.items()}
    attributes = {name: fallback for name, _, fallback, _ in _native.attributes_of(op)}
    assert set(defaults) - {"self"} == set(attributes)
    for name, fallback in attributes.items():
        assert defaults[name] in (None, "automatic", inspect.Parameter.empty, fallback), name


def test_the_overloads_of_map_have_its_keywords():
    parameters = set(inspect.signature(levada.Reader.map).parameters) - {"self", "function"}
    assert parameters == set(_options.Map.__annotations__)


def test_mypy_follows_a_chain_and_finds_mistakes():
    pytest.importorskip("mypy")
    Path("user.py").write_text(
        "import levada\n"
        "rows = levada.read_csv('a.csv', header=True).shuffle(10, seed=1).take(5)\n"
        "reveal_type(next(iter(rows)))\n"
        "levada.read_csv('a.csv', headers=True)\n"
        "rows.shuffle('ten')\n"
        "async def size(text: str) -> int: return len(text)\n"
        "batches = levada.range(3).map(lambda n: {'id': n}).batch(2); reveal_type(batches)\n"
        "reveal_type(levada.range(3).map(lambda n: f'{n}', parallel=2).map(size).batch(2))\n"
        "reveal_type(batches.map(lambda batch: {**batch}))\n"
        "def noisy(n: int, random: levada.Random) -> float: return n + random.uniform()\n"
        "reveal_type(levada.range(3).map(noisy))\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "user.py"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.replace("builtins.", "")
    assert re.findall('Revealed type is "(.*)"', re.sub(r"levada\._\w+\.", "", lines)) == [
        "dict[str, Any]",
        "Reader[Batch]",
        "Reader[list[int]]",
        "Reader[Any]",
        "Reader[float]",
    ]
    assert [line[:9] for line in lines.splitlines() if "error:" in line] == [
        "user.py:4",
        "user.py:5",
    ]
