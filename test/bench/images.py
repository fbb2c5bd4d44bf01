"""The peers of images.cpp. Each line of input is a request and a folder.

"write" makes the photographs, and "has" with a module's name answers 1 if that is installed. Any
other request is a peer: the answer is the sum of each label plus one, and the seconds of one pass.
A pass reads each JPEG, cuts a random part, resizes it to 224 x 224 with an antialiased bilinear
filter, flips half of the images, and makes batches of 64 as uint8, on all cores.
"""

import functools
import importlib.util
import os
import random
import sys
from pathlib import Path
from typing import Any

from files import Run, timed

CORES = int(os.environ["LEVADA_BENCH_CORES"])
BACKGROUNDS = Path("/usr/share/backgrounds/mate/nature")


def write_photos(folder: Path) -> int:
    """Parts of real photographs, in the sizes and the quality that ImageNet's usually have."""
    from PIL import Image

    sources = [Image.open(each).convert("RGB") for each in sorted(BACKGROUNDS.glob("*.jpg"))]
    draw = random.Random(0)
    draft = folder.with_suffix(".draft")
    for number in range(4096):
        label = draw.randrange(len(sources))
        source = sources[label]
        width, height = draw.choice([(500, 375), (500, 375), (500, 333), (375, 500)])
        scale = draw.uniform(1, min(source.width / width, source.height / height))
        left = draw.uniform(0, source.width - width * scale)
        top = draw.uniform(0, source.height - height * scale)
        box = (left, top, left + width * scale, top + height * scale)
        path = draft / f"class{label:02}" / f"{number:06}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo = source.resize((width, height), Image.Resampling.BICUBIC, box)
        photo.save(path, quality=96, subsampling=draw.choice(["4:4:4", "4:2:0"]))
    draft.rename(folder)
    return 0


def torch_pass(folder: str, with_pillow: bool) -> Run:
    from torch.utils.data import DataLoader
    from torchvision import datasets, io
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(224, antialias=True), v2.RandomHorizontalFlip()]
    if with_pillow:
        images = datasets.ImageFolder(folder, v2.Compose([*steps, v2.PILToTensor()]))
    else:
        images = datasets.ImageFolder(folder, v2.Compose(steps), loader=io.decode_image)
    loader = DataLoader(images, 64, shuffle=True, num_workers=CORES, persistent_workers=True)
    next(iter(loader))
    return lambda: sum(int(labels.sum()) + len(labels) for _, labels in loader)


def tensorflow_pass(folder: str) -> Run:
    import tensorflow as tf

    def prepare(path: Any, label: Any) -> tuple[Any, Any]:
        data = tf.io.read_file(path)
        start, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(data),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            area_range=(0.08, 1),
            aspect_ratio_range=(3 / 4, 4 / 3),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        image = tf.io.decode_and_crop_jpeg(data, tf.concat([start[:2], size[:2]], 0), channels=3)
        image = tf.image.resize(image, (224, 224), antialias=True)
        return tf.image.random_flip_left_right(tf.cast(image, tf.uint8)), label

    paths, labels = zip(*labelled_files(folder), strict=True)
    files = tf.data.Dataset.from_tensor_slices((list(paths), list(labels)))
    batches = files.shuffle(len(paths)).map(prepare, CORES).batch(64).prefetch(2)
    return lambda: int(batches.reduce(0, lambda total, each: total + tf.reduce_sum(each[1] + 1)))


def dali_pass(folder: str) -> Run:
    from nvidia import dali

    pipeline = dali.Pipeline(batch_size=64, num_threads=CORES, device_id=None)
    with pipeline:
        data, label = dali.fn.readers.file(file_root=folder, shuffle_after_epoch=True, name="files")
        image = dali.fn.decoders.image_random_crop(
            data, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3]
        )
        image = dali.fn.resize(image, size=[224, 224], antialias=True)
        pipeline.set_outputs(dali.fn.flip(image, horizontal=dali.fn.random.coin_flip()), label)
    pipeline.build()
    steps = pipeline.epoch_size("files") // 64
    return lambda: sum(int(pipeline.run()[1].as_array().sum()) + 64 for _ in range(steps))


def labelled_files(folder: str) -> list[tuple[str, int]]:
    paths = sorted(Path(folder).glob("*/*"))
    classes = sorted({each.parent.name for each in paths})
    return [(str(each), classes.index(each.parent.name)) for each in paths]


def grain_pass(folder: str) -> Run:
    """Grain decodes nothing itself, so it gets torchvision, the quickest of the decoders here."""
    import grain
    import torch
    from torchvision import io
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    steps = v2.Compose([v2.RandomResizedCrop(224, antialias=True), v2.RandomHorizontalFlip()])
    files = grain.MapDataset.source(labelled_files(folder)).shuffle(seed=1)
    images = files.map(lambda file: (steps(io.decode_image(file[0])).numpy(), file[1]))
    batches = images.to_iter_dataset(grain.ReadOptions(CORES, 128)).batch(64)
    return lambda: sum(int(labels.sum()) + len(labels) for _, labels in batches)


def is_installed(module: str) -> int:
    try:
        return int(importlib.util.find_spec(module) is not None)
    except ModuleNotFoundError:
        return 0


@functools.cache
def run_for(request: str, argument: str) -> Run:
    if request == "has":
        return lambda: is_installed(argument)
    if request == "write":
        return lambda: write_photos(Path(argument))
    if request in ("torch", "pillow"):
        return torch_pass(argument, with_pillow=request == "pillow")
    passes = {"tensorflow": tensorflow_pass, "dali": dali_pass, "grain": grain_pass}
    return passes[request](argument)


if __name__ == "__main__":
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Some peers print notes there.
    for line in sys.stdin:
        print(*timed(run_for(*line.rstrip("\n").split(" ", 1))), file=answers, flush=True)
