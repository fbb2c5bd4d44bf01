"""Trains a small classifier on a folder that has a folder of images for each class.

python train_images.py FOLDER [EPOCHS]
"""

import sys

import torch
from torch import nn

import levada
import levada.torch

SIZE = 64


def main(folder: str, epochs: int) -> None:
    images = levada.read_images(folder)
    classes = levada.image_classes(folder)

    training = (
        images.permute(seed=1)
        .decode_image(
            "data", height=SIZE, width=SIZE, crop="random", flip=True, channels_first=True
        )
        .batch(32)
        .prefetch(2)
    )
    loader = levada.torch.Loader(training)

    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 5, stride=2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, len(classes)),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)

    for epoch in range(epochs):
        right = seen = 0
        for batch in loader:
            scores = model(batch["data"] / 255)
            loss = nn.functional.cross_entropy(scores, batch["label"])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            right += int((scores.argmax(1) == batch["label"]).sum())
            seen += len(scores)
        print(f"epoch {epoch}: {len(loader)} batches, {right / seen:.1%} right")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
