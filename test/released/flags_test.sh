#!/usr/bin/env bash
# usage: flags_test.sh LEVADA FILE
# Each line of FILE has a subcommand, and flags that a release has given it. Its help must list them.
set -euo pipefail

status=0
while read -r subcommand flags; do
  listed=$("$1" "$subcommand" --help | grep -oE -- '^ +-[-a-z0-9,]+' | tr -d ' ' | tr , '\n')
  for flag in $flags; do
    if ! grep -qxF -- "$flag" <<<"$listed"; then
      echo "levada $subcommand must keep the flag $flag" >&2
      status=1
    fi
  done
done <"$2"
exit $status
