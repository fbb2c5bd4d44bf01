#!/usr/bin/env python3
"""Holds images to Pillow, through programs and the command. usage: pillow_test.py LEVADA [TEST...]

It runs in the Python that LEVADA_TEST_PYTHON names, and is skipped if that is unset.
"""

import os
import sys

PYTHON = os.environ.pop("LEVADA_TEST_PYTHON", None)
if PYTHON is not None:
    os.execve(PYTHON, [PYTHON, *sys.argv], os.environ | {"LEVADA_HAS_PEERS": "yes"})
if "LEVADA_HAS_PEERS" not in os.environ:
    sys.exit(77)

# ruff: noqa: E402
import io
import json
import struct
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageOps

LEVADA = os.path.abspath(sys.argv.pop(1))
FILTERS = {
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "nearest": Image.Resampling.NEAREST,
}
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
Op = dict[str, Any]


def noise(width: int, height: int, mode: str = "RGB") -> Image.Image:
    count = width * height * Image.getmodebands(mode)
    return Image.frombytes(mode, (width, height), np.random.default_rng(count).bytes(count))


def smooth(width: int, height: int) -> Image.Image:
    return noise(6, 5).resize((width, height), Image.Resampling.BICUBIC)


def saved(image: Image.Image, form: str = "PNG", **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def opened(file: bytes) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(io.BytesIO(file)))


def exif_with(orientation: int, endian: str = "<") -> bytes:
    exif = Image.Exif()
    exif.endian = endian
    exif.update({0x10F: "a maker", 0x112: orientation})
    return exif.tobytes()


def chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def made_png(kind: int, bits: int, interlaced: bool, last: bytes = b"") -> tuple[bytes, Any]:
    """A file and its samples, also in the forms that Pillow reads but does not write."""
    random = np.random.default_rng(kind + bits)
    samples = random.integers(0, 2**bits, (21, 37, {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[kind]))
    rows = b""
    for left, top, across, down in [*ADAM7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            each_bit = (row.reshape(-1, 1) >> np.arange(bits)[::-1]) & 1
            rows += b"\0" + np.packbits(each_bit).tobytes()
    file = b"\x89PNG\r\n\x1a\n"
    file += chunk(b"IHDR", struct.pack(">IIBBBBB", 37, 21, bits, kind, 0, 0, interlaced))
    file += chunk(b"gAMA", struct.pack(">I", 100_000))
    if kind == 3:
        file += chunk(b"PLTE", random.bytes(3 * 2**bits)) + chunk(b"tRNS", b"\0")
    return file + chunk(b"IDAT", zlib.compress(rows)) + last + chunk(b"IEND", b""), samples


def every_kind() -> dict[str, bytes]:
    colours = noise(37, 21)
    files = {
        "grey JPEG": saved(noise(37, 21, "L"), "JPEG"),
        "CMYK JPEG": saved(noise(37, 21, "CMYK"), "JPEG"),
        "RGB JPEG": saved(colours, "JPEG", keep_rgb=True),
        "JPEG with restarts": saved(colours, "JPEG", restart_marker_blocks=2),
        "several JPEGs in one": saved(colours, "MPO", save_all=True, append_images=[noise(9, 9)]),
        "PNG with a transparent colour": saved(colours, transparency=colours.getpixel((0, 0))),
    }
    for quality, optimize in ((1, False), (100, False), (100, True)):
        for name, image in (("noise", colours), ("smooth", smooth(37, 21))):
            files[f"JPEG of {name} {quality=} {optimize=}"] = saved(
                image, "JPEG", quality=quality, optimize=optimize
            )
    plain = saved(colours, "JPEG")
    tables, scan = plain.index(b"\xff\xc4"), plain.index(b"\xff\xda")
    files["JPEG from a video, without Huffman tables"] = plain[:tables] + plain[scan:]
    files["JPEG with spare bytes before its markers"] = files["JPEG with restarts"].replace(
        b"\xff\xd1", b"\1\2\xff\xff\xff\xd1"
    )
    inks = bytearray(files["CMYK JPEG"])
    inks[inks.index(b"Adobe") + 11] = 2
    files["YCCK JPEG"] = bytes(inks)
    for sampling in ("4:4:4", "4:2:2", "4:2:0"):
        for progressive in (False, True):
            files[f"JPEG {sampling} {progressive=}"] = saved(
                colours, "JPEG", subsampling=sampling, progressive=progressive, quality=90
            )
    depths = {0: (1, 2, 4, 8), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
    for kind, bits in ((kind, bits) for kind in depths for bits in depths[kind]):
        for interlaced in (False, True):
            files[f"PNG {kind=} {bits=} {interlaced=}"] = made_png(kind, bits, interlaced)[0]
    for form, mode in (("WEBP", "RGB"), ("WEBP", "RGBA"), ("PNG", "RGBA")):
        for lossless in (False, True):
            image, later = noise(37, 21, mode), noise(37, 21, "L").convert(mode)
            files[f"{form} {mode} {lossless=}"] = saved(image, form, lossless=lossless)
            files[f"animated {form} {mode} {lossless=}"] = saved(
                image, form, lossless=lossless, save_all=True, append_images=[later]
            )
    return files


class Images(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def levada(self, *arguments: str, status: int = 0) -> str:
        done = subprocess.run([LEVADA, *arguments], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def save_program(self, ops: Sequence[Op]) -> str:
        (self.folder / "program.json").write_text(json.dumps({"levada_program": 1, "ops": ops}))
        return "program.json"

    def tensors(self, *ops: Op, column: str = "data") -> Any:
        last: list[Op] = [
            {"op": "select", "columns": [column]},
            {"op": "write_npy", "path": "out.npy", "overwrite": True},
        ]
        self.levada("run", self.save_program([*ops, *last]))
        return np.load(self.folder / "out.npy")

    def table(self, **columns: Sequence[bytes]) -> Op:
        pq.write_table(pa.table(columns), self.folder / "in.parquet")
        return {"op": "read_parquet", "paths": "in.parquet"}

    def decoded(self, files: Sequence[bytes], **options: Any) -> Any:
        decode = {"op": "decode_image", "column": "data", **options}
        return self.tensors(self.table(data=files), decode)

    def assert_same(self, ours: Any, theirs: Any, what: object = "") -> None:
        np.testing.assert_array_equal(ours, np.asarray(theirs), str(what), strict=True)

    def test_every_kind_is_as_convert_gives_it(self) -> None:
        files = every_kind()
        colours = self.decoded(list(files.values()))
        greys = self.decoded(list(files.values()), colour="grey")
        for (name, file), colour, grey in zip(files.items(), colours, greys, strict=True):
            with self.subTest(name):
                image = opened(file)
                image.info.pop("transparency", None)
                self.assert_same(colour, image.convert("RGB"))
                self.assert_same(grey[..., 0], image.convert("L"))

    def test_grey_of_16_bits_keeps_its_high_byte(self) -> None:
        """Pillow reads the same numbers, but its `convert` makes all above 255 white."""
        files = [made_png(0, 16, interlaced)[0] for interlaced in (False, True)]
        for file, ours in zip(files, self.decoded(files), strict=True):
            high = Image.fromarray((np.asarray(opened(file)) >> 8).astype("uint8"))
            self.assert_same(ours, high.convert("RGB"))

    def test_indices_are_the_stored_numbers(self) -> None:
        forms = [(kind, bits, bits != 2) for kind in (0, 3) for bits in (1, 2, 4, 8)]
        files, samples = zip(*(made_png(*form) for form in forms), strict=True)
        for form, file, stored, ours in zip(
            forms, files, samples, self.decoded(files, colour="indices"), strict=True
        ):
            self.assert_same(ours, stored[..., 0].astype("uint8"), form)
            if form[0] == 3 or form[1] == 8:
                self.assert_same(ours, opened(file), form)
        wide = saved(Image.fromarray(np.asarray(noise(9, 4, "L")).astype("uint16")))
        self.assert_same(self.decoded([wide], colour="indices")[0], noise(9, 4, "L"))

    def test_orientations(self) -> None:
        files = [
            saved(noise(50, 35), form, exif=exif_with(orientation, endian))
            for form, endian in (("JPEG", "<"), ("JPEG", ">"), ("PNG", ">"), ("WEBP", "<"))
            for orientation in range(1, 9)
        ]
        files.append(made_png(2, 8, False, last=chunk(b"eXIf", exif_with(6)[6:]))[0])
        for number, ours in enumerate(self.decoded(files, height=27, width=30)):
            theirs = opened(files[number]).resize((30, 27), FILTERS["bilinear"])
            self.assert_same(ours, theirs, number)
        damaged = [
            saved(noise(50, 35), form, exif=exif_with(6)[:size])
            for form in ("JPEG", "PNG", "WEBP")
            for size in (7, 13, 20)
        ]
        self.assert_same(self.decoded(damaged), self.decoded(damaged, orient=False))

    def test_resizing(self) -> None:
        random = np.random.default_rng(0)
        sizes = [(1, 1), (1, 90), (90, 1), (40, 33), (40, 70), (9, 33), (700, 5), (3, 900)]
        images = [noise(*size) for size in [*sizes, *random.integers(2, 130, (30, 2)).tolist()]]
        files = [saved(each) for each in images]
        for name, resampling in FILTERS.items():
            for size in ((40, 33), (7, 100), (1, 2)):
                all_ours = self.decoded(files, width=size[0], height=size[1], filter=name)
                for image, ours in zip(images, all_ours, strict=True):
                    self.assert_same(ours, image.resize(size, resampling), (name, image.size, size))
        grey = self.decoded(files[-1:], width=40, height=33, colour="grey")[0, ..., 0]
        self.assert_same(grey, images[-1].convert("L").resize((40, 33), FILTERS["bilinear"]))

    def test_a_centre_crop_is_a_resize_of_the_shorter_side_and_then_the_middle(self) -> None:
        sizes = [(100, 75), (75, 100), (64, 64), (32, 47), (20, 51), (301, 40), (33, 32)]
        files = [saved(noise(*size), "JPEG", exif=exif_with(sum(size) % 8 + 1)) for size in sizes]
        for name, resampling in FILTERS.items():
            all_ours = self.decoded(files, height=28, width=28, crop="centre", filter=name)
            for image, ours in zip(map(opened, files), all_ours, strict=True):
                width, height = (32 * side // min(image.size) for side in image.size)
                left, top = round((width - 28) / 2), round((height - 28) / 2)
                theirs = image.resize((width, height), resampling)
                self.assert_same(ours, theirs.crop((left, top, left + 28, top + 28)), image.size)

    def test_random_crops_and_flips_of_images_and_their_masks(self) -> None:
        """Masks of each pixel's column and row, when magnified, show which crop was chosen."""
        kinds = [file for file in every_kind().values() if not file.startswith(b"\x89PNG")]
        files = [*kinds, made_png(2, 8, False)[0], made_png(3, 4, True)[0]]
        files += [saved(noise(21, 37), "JPEG", exif=exif_with(each)) for each in range(5, 9)]
        files *= 2
        options = {"crop": "random", "flip": True, "flip_vertically": True, "seed": 5}
        edges = []
        for places in np.meshgrid(np.arange(37, dtype="uint8"), np.arange(21, dtype="uint8")):
            table = self.table(data=files, mask=[saved(Image.fromarray(places))] * len(files))
            decode = {"op": "decode_image", "column": "data", "mask": "mask", **options}
            masks = self.tensors(table, decode | {"height": 40, "width": 40}, column="mask")
            edges.append([(int(each[0, 0]), int(each[-1, -1])) for each in masks])
        self.assertGreater(len(set(edges[0])), len(files) / 2)
        self.assertEqual(len({(x[0] > x[1], y[0] > y[1]) for x, y in zip(*edges, strict=True)}), 4)
        for name in ("bilinear", "bicubic"):
            all_ours = self.decoded(files, height=9, width=14, filter=name, **options)
            for file, x, y, ours in zip(files, *edges, all_ours, strict=True):
                image = opened(file)
                image.info.pop("transparency", None)
                part = image.convert("RGB").crop((min(x), min(y), max(x) + 1, max(y) + 1))
                theirs = np.asarray(part.resize((14, 9), FILTERS[name]))
                self.assert_same(ours, theirs[:: np.sign(y[1] - y[0]), :: np.sign(x[1] - x[0])])

    def test_channels_first_and_normalised(self) -> None:
        file = saved(noise(70, 9))
        pixels = np.asarray(opened(file))
        self.assert_same(self.decoded([file], channels_first=True)[0], pixels.transpose(2, 0, 1))
        options = {"mean": [0.485, 0.456, 0.406], "deviation": [0.229, 0.224, 0.225]}
        mean, deviation = (np.array(each, "float32") for each in options.values())
        floats = (pixels.astype("float32") / 255 - mean) / deviation
        self.assert_same(self.decoded([file], type="float32", **options)[0], floats)
        halves = self.decoded([file], type="float16", channels_first=True, **options)[0]
        self.assert_same(halves, floats.astype("float16").transpose(2, 0, 1))
        bits = floats.view("uint32")
        rounded = ((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000).view("float32")
        decode = {"op": "decode_image", "column": "data", "type": "bfloat16", **options}
        widen = {"op": "cast", "column": "data", "type": "float32"}
        self.assert_same(self.tensors(self.table(data=[file]), decode, widen)[0], rounded)

    def test_a_draft_is_pillows_and_near_the_full_decode(self) -> None:
        for side in (64, 128, 256, 512):
            file = saved(noise(side, side), "JPEG")
            image = Image.open(io.BytesIO(file))
            image.draft("RGB", (24, 24))
            ours = self.decoded([file], height=24, width=24, draft=True)[0]
            self.assert_same(ours, image.resize((24, 24), FILTERS["bilinear"]), side)
        files = [saved(smooth(401, 297), "JPEG", exif=exif_with(each)) for each in range(1, 9)]
        for crop in ("none", "centre", "random"):
            full, draft = (
                self.decoded(files, height=24, width=24, crop=crop, draft=each).astype(int)
                for each in (False, True)
            )
            self.assertTrue(0 < np.abs(full - draft).mean(axis=(1, 2, 3)).max() < 2, crop)

    def write_photos(self) -> list[Image.Image]:
        images = [noise(24, 24), smooth(24, 24), noise(24, 24, "L").convert("RGB")]
        names = ["ant/1.png", "bee/1.PNG", "bee/young/0.png"]
        with (
            tarfile.open(self.folder / "photos.tar", "w") as tar,
            zipfile.ZipFile(self.folder / "photos.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for number, (name, image) in enumerate(zip(names, images, strict=True)):
                path = self.folder / "photos" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                image.save(path)
                tar.add(path, f"{number}.png")
                archive.write(path, name)
        return images

    def test_folders_zips_tars_and_tfrecords(self) -> None:
        images = np.stack(self.write_photos())
        self.levada("convert", "photos.tar", "-o", "photos.tfrecord")
        for form, path, column in (
            ("images", "photos", "data"),
            ("images", "photos.zip", "data"),
            ("tar", "photos.tar", "png"),
            ("tfrecord", "photos.tfrecord", "png"),
        ):
            read = {"op": f"read_{form}", "paths": path}
            decode = {"op": "decode_image", "column": column}
            self.assert_same(self.tensors(read, decode, column=column), images, path)
            if form == "images":
                self.assertEqual(self.tensors(read, column="label").tolist(), [0, 1, 1])

    def tiles(self, *arguments: str) -> list[Any]:
        self.levada("preview", *arguments, "--size", "24", "--across", "2", "--overwrite")
        sheet = np.asarray(Image.open(self.folder / "preview.png"))
        corners = [(top, left) for top in range(4, len(sheet), 28) for left in (4, 32)]
        return [sheet[top : top + 24, left : left + 24] for top, left in corners]

    def test_a_preview_shows_files_as_they_are(self) -> None:
        images = self.write_photos()
        for path in ("photos", "photos.zip", "photos.tar", "photos/**"):
            self.assert_same(np.stack(self.tiles(path)[:3]), np.stack(images), path)
        self.assertEqual(len(self.tiles("photos", "--take", "2", "--permute")), 2)
        self.assertIn("--overwrite", self.levada("preview", "photos", status=2))
        (self.folder / "photos/bee/2.png").write_bytes(b"<html>")
        legend = self.levada("preview", "photos", "-o", "other.png")
        self.assertIn("row 1, column 2: photos/bee/1.PNG, label 1\n", legend)
        self.assertIn("2.png, label 1: the image must be a JPEG, PNG or WebP, but is HTML", legend)
        self.assertIn("not apply", self.levada("preview", "photos", "--columns", "a", status=2))
        images[0].save(self.folder / "photos/cover.png")
        self.assertIn(": photos/cover.png\n", self.levada("preview", "photos", "--overwrite"))
        (self.folder / "a.csv").write_text("a,b\n1,2\n")
        self.assertIn("a column must hold JPEG", self.levada("preview", "a.csv", status=1))

    def test_a_preview_shows_what_a_program_gives_and_writes_nothing_else(self) -> None:
        images = self.write_photos()
        read: Op = {"op": "read_images", "paths": "photos"}
        decode = {"op": "decode_image", "column": "data", "height": 12, "width": 12}
        program = self.save_program([read, decode, {"op": "write_jsonl", "path": "out.jsonl"}])
        small = images[1].resize((12, 12), FILTERS["bilinear"])
        self.assert_same(self.tiles("--program", program)[1], small.resize((24, 24), 0))
        self.assertFalse((self.folder / "out.jsonl").exists())
        self.assertIn("give --program", self.levada("preview", program, status=2))
        floats = {"op": "decode_image", "column": "data", "type": "float32", "mean": 0.5}
        batch = {"op": "batch", "size": 2}
        program = self.save_program([read, floats | {"channels_first": True}, batch])
        self.assert_same(self.tiles("--program", program)[0], images[0])


if __name__ == "__main__":
    unittest.main()
