"""Pipelines that are stored as JSON."""

from typing import Any

from levada import _arguments as check
from levada import _native
from levada._arguments import Path
from levada._description import described
from levada._reader import Reader


class Program:
    """A pipeline as JSON text, as `levada run` takes it. Messages call it `name`.

    >>> program = levada.Program('{"levada_program": 1, "ops": [{"op": "range", "end": 2}]}')
    >>> list(program.reader())
    [{'value': 0}, {'value': 1}]
    """

    def __init__(self, text: str, name: str = "program") -> None:
        self._name = check.text("name", name)
        self._program = _native.Program.parse(check.text("text", text), self._name)

    @classmethod
    def load(cls, path: Path) -> "Program":
        """The program in a file.

        >>> levada.Program.load("count.json")
        <levada.Program count.json>
        """
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return cls(file.read(), check.text("path", path))

    @described
    def reader(self, name: str = "", /, **arguments: object) -> Reader[Any]:
        """The reader in the variable `name`, or by default the one that the last op gives.

        The keywords are the program's parameters.

        >>> len(levada.Program.load("count.json").reader("numbers", end=5))
        5
        """
        return Reader(self._program.reader(check.text("name", name), _plain(arguments)), arguments)

    def run(self, /, **arguments: object) -> dict[str, Any]:
        """Runs every op, and gives the last values of the outermost block's variables.

        >>> levada.Program.load("count.json").run(end=5)["total"]
        5
        """
        results = self._program.run(_plain(arguments)).result()
        return {
            name: Reader(value, arguments) if isinstance(value, _native.Chain) else value
            for name, value in results.items()
        }

    def __str__(self) -> str:
        return self._program.to_string()

    def __repr__(self) -> str:
        return f"<levada.Program {self._name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return Program, (str(self), self._name)


def _plain(arguments: dict[str, Any]) -> dict[str, object]:
    def plain(value: Any) -> object:
        if isinstance(value, (list, tuple)):
            return [plain(each) for each in value]
        if isinstance(value, Reader):
            return value._chain
        return value.__fspath__() if hasattr(value, "__fspath__") else value

    return {name: plain(value) for name, value in arguments.items()}
