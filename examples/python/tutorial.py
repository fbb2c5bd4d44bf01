"""The code of docs/tutorial-python.md. It writes its files in the working folder."""

from pathlib import Path
from typing import Any

import numpy

import levada

Path("reviews.csv").write_text(
    "stars,text\n5,clear and quick\n1,it broke\n4,does the job\n2,too slow\n5,lovely\n3,fine\n"
)

# Reading a file

reviews = levada.read_csv("reviews.csv")
for review in reviews.take(2):
    print(review)


# Your own functions


def prepare(review: dict[str, Any]) -> dict[str, Any]:
    tokens = [len(word) for word in review["text"].split()]
    return {"label": review["stars"] >= 4, "tokens": tokens}


examples = reviews.filter(lambda review: review["stars"] != 3).map(prepare)

# Batches

reader = examples.shuffle(1000, seed=1).batch(2).pad("tokens").prefetch(2)
for batch in reader:
    tokens = numpy.asarray(batch["tokens"])
    print(len(batch), tokens.shape, numpy.asarray(batch["label"]))

# Epochs and checkpoints

with reader.open(epoch=1) as batches:
    first = next(batches)
    saved = batches.checkpoint()

with reader.open(checkpoint=saved) as batches:
    rest = list(batches)

assert [first, *rest] == list(reader.open(epoch=1))

# Writing

summary = levada.write_parquet(examples, "examples.parquet", overwrite=True)
print(summary.records)

assert list(levada.read_parquet("examples.parquet")) == list(examples)

# Finding the slow stage

with reader.open() as batches:
    for batch in batches:
        pass
    print(batches.stats())
