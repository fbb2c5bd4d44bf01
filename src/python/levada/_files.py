"""Files: their paths, and a reader for each format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from levada import _arguments as check
from levada import _native
from levada._arguments import Names, Path
from levada._catalog import settings_for, with_options_in_help
from levada._description import Described, described
from levada._errors import ArgumentTypeError
from levada._reader import Reader
from levada._storage import Storage, storage_of
from levada._values import Record

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from levada import _options


class Paths(Described):
    """The files that a reader reads, from `paths`, `in_memory` or `streamed`.

    >>> levada.paths("train-*.csv").shard(0, 8)
    levada.paths('train-*.csv').shard(0, 8)
    """

    def __init__(self, files: _native.Files, *owned: object) -> None:
        if not isinstance(files, _native.Files):
            raise ArgumentTypeError("to make a Paths, call levada.paths")
        self._files = files
        self._owned = owned

    @described
    def shard(self, rank: int | None = None, world: int | None = None) -> Paths:
        """The files `rank`, `rank + world` and so on. By default the launcher decides.

        >>> len(levada.list_files(levada.paths("photos/*/*.png").shard(0, 2)))
        2
        """
        return Paths(self._files.shard(*check.place(rank, world)), self)

    @described
    def on(self, storage: Storage) -> Paths:
        """The same paths in a storage from `remote_storage`.

        >>> levada.paths("s3://corpus/*.csv").on(levada.remote_storage(anonymous=True))
        levada.paths('s3://corpus/*.csv').on(<levada.Storage>)
        """
        return Paths(self._files.on(storage_of("storage", storage)), self)


Files = Path | Sequence[Path] | Paths


@described
def paths(entries: Path | Sequence[Path]) -> Paths:
    """One or more paths, globs, brace ranges or URLs. Readers also take these as they are.

    >>> len(levada.list_files(levada.paths("photos/{cat,dog}/*.png")))
    4
    """
    return Paths(_native.paths(check.texts("a path", entries)))


@described
def in_memory(data: str | bytes | bytearray | memoryview, name: str = "memory") -> Paths:
    """One file with these bytes, for any reader. Messages call it `name`.

    >>> list(levada.read_lines(levada.in_memory(b"a\\nb")))
    [{'text': 'a'}, {'text': 'b'}]
    """
    if not isinstance(data, (str, bytes, bytearray, memoryview)):
        raise check.wrong_type("data", "a str or bytes", data)
    return Paths(_native.in_memory(data, check.text("name", name)))


@described
def streamed(chunks: Reader[bytes] | Reader[str], name: str = "stream") -> Paths:
    """One file whose bytes are the elements of `chunks`, which may be cut anywhere.

    >>> list(levada.read_jsonl(levada.streamed(levada.from_([b'{"id"', b': 1}']))))
    [{'id': 1}]
    """
    if not isinstance(chunks, Reader):
        raise check.wrong_type("chunks", "a levada.Reader", chunks)
    return Paths(_native.streamed(chunks._chain, check.text("name", name)), chunks)


def _as_paths(files: Files) -> Paths:
    return files if isinstance(files, Paths) else paths(files)


@described
def list_files(files: Files) -> Reader[str]:
    """The path of each file. It is indexed.

    >>> list(levada.list_files("photos/cat/*"))
    ['photos/cat/0.png', 'photos/cat/1.png']
    """
    return Reader(_native.list_files(_as_paths(files)._files))


def _read(name: str, files: Files, options: Mapping[str, object], **more: object) -> Reader[Record]:
    given = _as_paths(files)
    settings = settings_for(f"read_{name}", {**options, **more})
    return Reader(_native.read(name, given._files, settings), given)


@described
@with_options_in_help
def read_lines(files: Files, **options: Unpack[_options.Lines]) -> Reader[Record]:
    """Text: a record for each line, whose one column is "text".

    >>> list(levada.read_lines(levada.in_memory("one line")))
    [{'text': 'one line'}]
    """
    return _read("lines", files, options)


@described
@with_options_in_help
def read_csv(
    files: Files, schema: str | None = None, **options: Unpack[_options.Csv]
) -> Reader[Record]:
    """CSV: a record for each row. It works out the dialect and the types.

    >>> list(levada.read_csv(levada.in_memory("id,name\\n1,Ada")))
    [{'id': 1, 'name': 'Ada'}]
    """
    return _read("csv", files, options, schema=schema)


@described
@with_options_in_help
def read_tsv(
    files: Files, schema: str | None = None, **options: Unpack[_options.Csv]
) -> Reader[Record]:
    """Tab-separated values: a record for each row.

    >>> list(levada.read_tsv(levada.in_memory("id\\tname\\n1\\tAda")))
    [{'id': 1, 'name': 'Ada'}]
    """
    return _read("tsv", files, options, schema=schema)


@described
@with_options_in_help
def read_jsonl(
    files: Files, schema: str | None = None, **options: Unpack[_options.Json]
) -> Reader[Record]:
    """JSON Lines: a record for each object. Nested members are columns with dots in their names.

    >>> list(levada.read_jsonl(levada.in_memory('{"user": {"id": 1}}')))
    [{'user.id': 1}]
    """
    return _read("jsonl", files, options, schema=schema)


@described
@with_options_in_help
def read_json(
    files: Files, schema: str | None = None, **options: Unpack[_options.Json]
) -> Reader[Record]:
    """JSON arrays, or objects on any lines: a record for each object.

    >>> list(levada.read_json(levada.in_memory('[{"id": 1}, {"id": 2}]')))
    [{'id': 1}, {'id': 2}]
    """
    return _read("json", files, options, schema=schema)


@described
@with_options_in_help
def read_parquet(
    files: Files, schema: str | None = None, **options: Unpack[_options.Parquet]
) -> Reader[Record]:
    """Parquet: a record for each row. It is indexed.

    >>> list(levada.read_parquet("people.parquet", columns=["name"]))
    [{'name': 'Ada'}]
    """
    return _read("parquet", files, options, schema=schema)


@described
@with_options_in_help
def read_tfrecord(
    files: Files, schema: str | None = None, **options: Unpack[_options.Tfrecord]
) -> Reader[Record]:
    """TFRecord: a record for each example.

    >>> list(levada.read_tfrecord("people.tfrecord", "id: int64"))
    [{'id': 1}]
    """
    return _read("tfrecord", files, options, schema=schema)


@described
@with_options_in_help
def read_tar(
    files: Files, schema: str | None = None, **options: Unpack[_options.Tar]
) -> Reader[Record]:
    """WebDataset tar files: a record for each sample.

    >>> list(levada.read_tar("people.tar", columns=["name"]))
    [{'name': b'Ada'}]
    """
    return _read("tar", files, options, schema=schema)


@described
@with_options_in_help
def read_npy(files: Files, **options: Unpack[_options.Files]) -> Reader[Record]:
    """NumPy arrays: a record for each row.

    >>> numpy.save("two.npy", numpy.array([5, 6]))
    >>> list(levada.read_npy("two.npy"))
    [{'value': 5}, {'value': 6}]
    """
    return _read("npy", files, options)


@described
@with_options_in_help
def read_npz(files: Files, **options: Unpack[_options.Npz]) -> Reader[Record]:
    """NumPy archives: a column for each array.

    >>> numpy.savez("pairs.npz", x=[1], y=[0.5])
    >>> list(levada.read_npz("pairs.npz"))
    [{'x': 1, 'y': 0.5}]
    """
    return _read("npz", files, options)


@described
@with_options_in_help
def read_binary(files: Files, type: str, **options: Unpack[_options.Binary]) -> Reader[Record]:
    """Flat files of numbers: a record for each row of `type`, such as "uint16[2048]".

    >>> list(levada.read_binary(levada.in_memory(b"\\7\\0"), "uint16"))
    [{'value': 7}]
    """
    return _read("binary", files, options, type=type)


@described
@with_options_in_help
def read_idx(files: Files, **options: Unpack[_options.Files]) -> Reader[Record]:
    """IDX arrays, as MNIST has them: a record for each row.

    >>> list(levada.read_idx(levada.in_memory(bytes([0, 0, 8, 1, 0, 0, 0, 1, 7]))))
    [{'value': 7}]
    """
    return _read("idx", files, options)


@described
@with_options_in_help
def read_files(files: Files, **options: Unpack[_options.Files]) -> Reader[Record]:
    """Whole files: a record of path and data for each.

    >>> list(levada.read_files(levada.in_memory(b"hi", "note")))
    [{'path': 'note', 'data': b'hi'}]
    """
    return _read("files", files, options)


@described
@with_options_in_help
def read_images(folders: Files, **options: Unpack[_options.Images]) -> Reader[Record]:
    """The images in class folders: a record of path, label and data for each. It is indexed.

    With `endings`, it reads other kinds of files, such as sounds.

    >>> [image["label"] for image in levada.read_images("photos")]
    [0, 0, 1, 1]
    """
    return _read("images", folders, options)


def image_classes(folders: Files, *, endings: Names = (), class_depth: int = 1) -> list[str]:
    """The name of each label of `read_images` with these options. It reads no image.

    >>> levada.image_classes("photos")
    ['cat', 'dog']
    """
    options = check.texts("endings", endings), check.count("class_depth", class_depth)
    return list(_native.image_classes(_as_paths(folders)._files, *options).result())
