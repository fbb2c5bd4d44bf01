"""The Python side of python.cpp. Each line of input is the name of a function here, and a folder.

Each line of output is the function's checksum and its seconds.
"""

import functools
import gzip
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy

import levada

END_OF_TEXT = 50256
ROW = 1024
ROWS_A_BATCH = 8
Record = dict[str, Any]
Source = Callable[[Path], levada.Reader[Record]]


# A loop over batches


def write_examples(folder: Path) -> int:
    source = "/usr/share/datasets/fashion-mnist/train-"
    pairs = levada.zip(levada.read_idx(source + "images*"), levada.read_idx(source + "labels*"))
    examples = pairs.map(
        lambda pair: {"image": pair[0]["value"].tobytes(), "label": pair[1]["value"]}
    )
    if not (folder / "00007.tfrecord").exists():
        levada.write_tfrecord(
            examples.repeat(4), folder / "{}.tfrecord", records_per_shard=30_000, overwrite=True
        )
    return 240_000


def loop(folder: Path) -> int:
    reader = (
        levada.read_tfrecord(folder / "*.tfrecord").shuffle(10_000, seed=1).batch(256).prefetch(2)
    )
    return int(sum(numpy.asarray(batch["label"]).sum() for batch in reader))


# A function of each record. Both sides give dicts of tensors. Levada reads the records from a file,
# while PyTorch has them in a list.


def to_pixels(row: Record) -> Record:
    return {"pixels": numpy.frombuffer(row["image"], "uint8").reshape(28, 28), "n": row["label"]}


def to_total(row: Record) -> Record:
    return {"id": row["id"], "total": row["price"] * 2, "n": len(row["name"])}


def images_in(folder: Path) -> levada.Reader[Record]:
    return levada.read_tfrecord(folder / "0000[01].tfrecord", "image: bytes, label: int64")


def sales_in(folder: Path) -> levada.Reader[Record]:
    return levada.read_parquet(folder / "sales.parquet")


def write_sales(folder: Path) -> int:
    sales = levada.range(200_000).map(lambda n: {"id": n, "price": n / 8, "name": f"item {n}"})
    return levada.write_parquet(sales, folder / "sales.parquet", overwrite=True).records


@functools.cache
def listed(records_in: Source, folder: Path) -> list[Record]:
    return list(records_in(folder))


def mapped(records_in: Source, function: Callable[[Record], Record], folder: Path) -> int:
    from levada.torch import Loader

    loader = Loader(records_in(folder).map(function).batch(256))
    return sum(int(batch["n"].sum()) for batch in loader)


def loaded(records_in: Source, function: Callable[[Record], Record], folder: Path) -> int:
    import torch.utils.data

    class Prepared(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return len(records)

        def __getitems__(self, indices: list[int]) -> list[Record]:
            return [function(records[index]) for index in indices]

    records = listed(records_in, folder)
    return sum(int(batch["n"].sum()) for batch in torch.utils.data.DataLoader(Prepared(), 256))


map_images, load_images = (
    functools.partial(each, images_in, to_pixels) for each in (mapped, loaded)
)
map_sales, load_sales = (functools.partial(each, sales_in, to_total) for each in (mapped, loaded))


# Documents to rows of tokens. Each pass has a new tokeniser, and so a cold cache.


def write_documents(folder: Path) -> int:
    """Linux's manual, from Debian's linux-doc. It gives the number of tokens."""
    import huggingface_hub

    if not (folder / "gpt2.json").exists():
        paths = sorted(Path("/usr/share/doc/linux-doc/Documentation").resolve().rglob("*.rst.gz"))
        unique = list(dict.fromkeys(gzip.decompress(each.read_bytes()).decode() for each in paths))
        for shard in range(8):
            documents = levada.from_([{"text": text} for text in unique[shard::8]])
            levada.write_jsonl(documents, folder / f"documents-{shard}.jsonl.zst", overwrite=True)
        fetched = huggingface_hub.hf_hub_download("openai-community/gpt2", "tokenizer.json")
        (folder / "gpt2.json").write_bytes(Path(fetched).read_bytes())
    return tokeniser_alone(folder)


def new_tokeniser(folder: Path, adds_end: bool = False) -> Any:
    import tokenizers

    tokeniser = tokenizers.Tokenizer.from_file(str(folder / "gpt2.json"))
    if adds_end:
        template = [{"seq": "A"}, {"ids": [END_OF_TEXT]}]
        tokeniser.post_processor = tokenizers.processors.TemplateProcessing(template)
    return tokeniser.compile()


def tokenise(folder: Path) -> int:
    tokeniser, padding = new_tokeniser(folder, adds_end=True), 2**16 - 1

    def encode(batch: levada.Batch) -> Record:
        return {
            "ids": [each.ids_dlpack for each in tokeniser.encode_batch(batch["text"].to_pylist())]
        }

    documents = levada.read_jsonl(folder / "documents-*.jsonl.zst", "text: text").shuffle(
        1000, seed=1
    )
    sequences = documents.batch(200).map(encode, parallel=2, schema="ids: uint16[]").unbatch()
    rows = sequences.chunk("ids", ROW, pad_remainder=True, value=padding)
    total = 0
    for batch in rows.batch(ROWS_A_BATCH):
        ids = numpy.asarray(batch["ids"])
        total += ids.size
    return total - int((ids == padding).sum())


def texts_of(folder: Path) -> Iterator[list[str]]:
    import pyarrow.json

    for path in sorted(folder.glob("documents-*.jsonl.zst")):
        reading = pyarrow.json.ReadOptions(block_size=1 << 24)
        parsing = pyarrow.json.ParseOptions(pyarrow.schema({"text": pyarrow.string()}))
        yield pyarrow.json.read_json(path, reading, parsing)["text"].to_pylist()


def tokeniser_alone(folder: Path) -> int:
    """It neither shuffles nor makes rows, and the ids never leave the tokeniser."""
    tokeniser = new_tokeniser(folder)
    return sum(
        len(each) + 1 for texts in texts_of(folder) for each in tokeniser.encode_batch(texts)
    )


def datasets_streaming(folder: Path) -> int:
    """It does not shuffle, and drops what is left of each group. That is counted here."""
    import datasets

    tokeniser, dropped = new_tokeniser(folder, adds_end=True), []

    def cut(group: dict[str, list[str]]) -> Record:
        encoded = tokeniser.encode_batch(group["text"])
        ids = numpy.concatenate([numpy.from_dlpack(each.ids_dlpack) for each in encoded])
        dropped.append(len(ids) % ROW)
        return {"ids": list(ids[: len(ids) - dropped[-1]].reshape(-1, ROW))}

    files = sorted(map(str, folder.glob("documents-*.jsonl.zst")))
    source = datasets.Dataset.from_json(files, streaming=True)
    cut_rows = source.map(cut, batched=True, remove_columns=["text"])
    return sum(numpy.stack(batch["ids"]).size for batch in cut_rows.iter(ROWS_A_BATCH)) + sum(
        dropped
    )


def import_seconds() -> float:
    timed = "import time; start = time.perf_counter(); import levada; print(time.perf_counter() - start)"
    return float(subprocess.check_output([sys.executable, "-c", timed]))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    for line in sys.stdin:
        name, _, place = line.rstrip("\n").partition(" ")
        Path(place).mkdir(parents=True, exist_ok=True)
        if name == "import_levada":
            print(0, import_seconds(), flush=True)
        else:
            start = time.perf_counter()
            checksum = globals()[name](Path(place))
            print(checksum, time.perf_counter() - start, flush=True)
