#!/usr/bin/env bash
# usage: mistakes_test.sh FILE COMPILER...
# Compiles FILE, and expects one error for each of its "// error:" comments, in order and with the
# comment's words.
set -euo pipefail

file=$1
shift
mapfile -t wanted < <(sed -n 's|^ *// error: ||p' "$file")
mapfile -t got < <(LC_ALL=C "$@" -std=c++20 -fsyntax-only "$file" 2>&1 | grep ' error: ')

status=0
for ((i = 0; i < ${#wanted[@]} || i < ${#got[@]}; ++i)); do
  if [[ ${got[i]-} != *"${wanted[i]-nothing more}"* ]]; then
    echo "error $((i + 1)) must say \"${wanted[i]-nothing more}\", but is: ${got[i]-absent}" >&2
    status=1
  fi
done
exit $status
