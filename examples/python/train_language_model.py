"""Trains a small language model on the column "text" of Parquet files, with GPT-2's tokeniser.

    torchrun --nproc-per-node 2 train_language_model.py 'corpus/*.parquet' state.pt 1000

Killed at any moment, it goes on from the state file with the same global batches, on 1, 2, 4 or 8
processes. The tokeniser comes from Hugging Face, unless --tokeniser names a tokenizer.json.
"""

import argparse
import os
import zlib
from typing import Any

import huggingface_hub
import numpy
import tokenizers
import torch
from torch import distributed, nn

import levada
import levada.torch

LANES = 8  # Every number of processes that may be used divides it.
ROWS_A_STEP = 8  # Of all the processes together.
ROW_LENGTH = 32
STEPS_BETWEEN_SAVES = 5
END_OF_TEXT = 50256
WIDTH = 32


def training_input(pattern: str, tokeniser_file: str, world: int) -> levada.Reader[levada.Batch]:
    tokeniser = tokenizers.Tokenizer.from_file(tokeniser_file).compile()

    def tokenise(documents: levada.Batch) -> dict[str, Any]:
        encoded = tokeniser.encode_batch(documents["text"].to_pylist())
        return {"tokens": [[*each.ids, END_OF_TEXT] for each in encoded]}

    def lane(index: int, count: int) -> levada.Reader[dict[str, Any]]:
        files = levada.paths(pattern).shard(index, count)
        documents = levada.read_parquet(files, columns="text", shuffle_files=True).shuffle(1000)
        return documents.batch(64).map(tokenise).unbatch().repeat().chunk("tokens", ROW_LENGTH + 1)

    return levada.shard_lanes(LANES, lane).batch(ROWS_A_STEP // world).prefetch(2)


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(END_OF_TEXT + 1, WIDTH)
        self.places = nn.Parameter(torch.zeros(ROW_LENGTH, WIDTH))
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 4 * WIDTH, dropout=0, batch_first=True)
        nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(ROW_LENGTH)
        hidden = self.layer(self.words(tokens) + self.places, mask, is_causal=True)
        return hidden @ self.words.weight.T


def digest_of(rows: torch.Tensor, world: int) -> int:
    """Of the global batch, whose row i is on the rank i % world."""
    parts = [torch.empty_like(rows) for _ in range(world)]
    distributed.all_gather(parts, rows)
    return zlib.crc32(numpy.stack(parts, axis=1).tobytes())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("pattern")
    parser.add_argument("state")
    parser.add_argument("steps", type=int)
    parser.add_argument("--tokeniser")
    given = parser.parse_args()
    tokeniser_file = given.tokeniser or huggingface_hub.hf_hub_download(
        "openai-community/gpt2", "tokenizer.json"
    )

    distributed.init_process_group("gloo")
    rank, world = levada.rank_from_environment()
    torch.manual_seed(0)
    model = nn.parallel.DistributedDataParallel(Model())
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
    loader = levada.torch.Loader(training_input(given.pattern, tokeniser_file, world))

    done = 0
    if os.path.exists(given.state):
        state = torch.load(given.state)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        loader.load_state_dict(state["loader"])
        done = state["done"]

    for step, batch in zip(range(done + 1, given.steps + 1), loader):
        rows = batch["tokens"]
        loss = nn.functional.cross_entropy(model(rows[:, :-1]).flatten(0, 1), rows[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

        digest = digest_of(rows, world)
        if rank == 0:
            print(f"step {step} batch {digest:08x} loss {loss.item():.3f}", flush=True)
        if step % STEPS_BETWEEN_SAVES == 0:
            position = loader.state_dict()  # Every rank takes part.
            if rank == 0:
                state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
                torch.save({**state, "loader": position, "done": step}, given.state + ".new")
                os.replace(given.state + ".new", given.state)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
