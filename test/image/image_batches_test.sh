#!/usr/bin/env bash
# Runs examples/image_batches on folders with a bad image. usage: image_batches_test.sh PROGRAM
set -euo pipefail
image=$(dirname "${BASH_SOURCE[0]}")/../released/v1/pattern.png
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

mkdir -p "$folder"/{train/{cat,dog},validation/dog}
for name in train/cat/1 train/dog/1 validation/dog/1; do
  cp "$image" "$folder/$name.png"
done
head -c 100 "$image" | tee "$folder/train/dog/2.png" >"$folder/validation/dog/2.png"

"$(realpath "$1")" "$folder/train" "$folder/validation" >"$folder/output" 2>"$folder/errors"
diff - "$folder/output" <<'END'
epoch 0: 3 images in 451584 bytes, of which 1 are bad
epoch 1: 3 images in 451584 bytes, of which 1 are bad
evaluation: 1 of float32[3,224,224], starting with a dog
END
grep 'dog/2.png: column "data": the PNG is cut short' "$folder/errors"
