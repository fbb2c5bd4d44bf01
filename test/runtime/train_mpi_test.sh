#!/usr/bin/env bash
# Kills a training on 4 ranks in the middle of an epoch, and resumes it on 3, all on this host.
# usage: train_mpi_test.sh TRAIN_MPI FASHION_MNIST_FOLDER
set -euo pipefail

if (($# == 0)) || ! command -v mpirun >/dev/null; then
  echo 'skipped: this needs MPI'
  exit 77
fi
program=$(realpath "$1") data=$2

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_mpi_yield_when_idle=1

folder=$(mktemp -d)
launcher=''
trap '[[ -z $launcher ]] || kill "$launcher"; rm -rf "$folder"' EXIT

fail() {
  echo "$*" >&2
  exit 1
}

# Copies the first records of an IDX file. usage: cut_down NAME HEADER_BYTES RECORD_BYTES COUNT
cut_down() {
  gzip -dc "$data/$1.gz" >"$folder/whole"
  {
    head -c 6 "$folder/whole"
    printf '%b' "$(printf '\\x%02x' $(($4 / 256)) $(($4 % 256)))"
    head -c $(($2 + $3 * $4)) "$folder/whole" | tail -c +9
  } | gzip -1 >"$folder/$1.gz"
}

# Neither 4 nor 3 divides 1,502. The one save of an epoch comes after 1,200 records.
cut_down train-images-idx3-ubyte 16 784 1502
cut_down train-labels-idx1-ubyte 8 1 1502
cut_down t10k-images-idx3-ubyte 16 784 200
cut_down t10k-labels-idx1-ubyte 8 1 200

# Starts the trainer, with its output on the descriptor `output`. usage: launch RANKS STATE EPOCHS
launch() {
  local command=(mpirun -host "localhost:$1" -n "$1" "$program" "$folder/$2" "$3" "$folder")
  exec {output}< <(exec "${command[@]}" </dev/null)
  launcher=$!
}

# Reads up to a line that starts as the pattern says, and leaves its one group in `found`.
expect() {
  local line
  while read -r -u "$output" line; do
    echo "$line"
    if [[ $line =~ ^$1 ]]; then
      found=${BASH_REMATCH[1]:-}
      return
    fi
  done
  fail "the trainer must print \"$1\", but ended without"
}

finish() {
  local ending=$launcher
  cat <&"$output"
  launcher=''
  wait "$ending"
}

whole_epoch='1500 records, 0 of them repeated; last loss ([0-9.]+)$'

launch 4 state 1000000
expect "epoch 0: $whole_epoch"
read -r -a ranks < <(cat /proc/"$launcher"/task/*/children && echo)
((${#ranks[@]} == 4)) || fail "mpirun must have 4 children, but has ${#ranks[@]}"
kill -KILL "${ranks[@]}" || true  # mpirun may already have ended the later ones.
if finish; then
  fail 'the training must have been killed'
fi

launch 1 state 0
expect '1 ranks start in epoch ([0-9]+), after 1200 records'
epoch=$found
finish

launch 3 state $((epoch + 1))
expect "3 ranks start in epoch $epoch, after 1200 records"
expect "epoch $epoch: $whole_epoch"
resumed=$found
finish

# The model was saved with its place only if a run that was never stopped comes to the same one.
launch 3 unbroken $((epoch + 1))
expect "epoch $epoch: $whole_epoch"
finish
awk -v a="$resumed" -v b="$found" 'BEGIN { exit !((a - b) ^ 2 < 1e-8) }' ||
  fail "the loss after resuming must be $found, but is $resumed"
