#!/usr/bin/env bash
# Stops the example, whose path is the argument, in the middle of a pipe. What it wrote
# and what it left in the pipe must add up to what was sent.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkfifo "$folder/pipe"
"$(realpath "$1")" "$folder/lines.txt" "$folder/lines.jsonl.gz" <"$folder/pipe" &
copier=$!
exec {producer}>"$folder/pipe"

# This is more than a pipe holds, so once it is written the example is reading.
seq 100000 >&"$producer"
exec {leftovers}<"$folder/pipe"
seq 100001 200000 >&"$producer" &
kill -TERM "$copier"
exec {producer}>&-
wait "$copier"

cmp <(cat "$folder/lines.txt" - <&"$leftovers") <(seq 200000)
cmp <(gzip -dc "$folder/lines.jsonl.gz") <(sed 's/.*/{"text":"&"}/' "$folder/lines.txt")
