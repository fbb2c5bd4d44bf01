#!/usr/bin/env bash
# Starts the example server, whose path is the argument, and talks to it on its loopback port.
set -euo pipefail

expect() {
  local line
  read -r -t 60 -u "$1" line
  [[ $line == "$2" ]] || { echo "the answer must be \"$2\", but is \"$line\"" >&2; exit 1; }
}

exec {output}< <(exec "$(realpath "$1")")
server=$!
trap 'kill -KILL "$server" 2>/dev/null || true' EXIT
read -r -t 60 -u "$output" _ _ _ port

# Connections are accepted in order, so once a later one is answered, a worker has this one.
exec {slow}<>"/dev/tcp/127.0.0.1/$port"
exec {gone}<>"/dev/tcp/127.0.0.1/$port" {gone}>&-

for pair in '600851475143=71 839 1471 6857' '8=2 2 2' '97=97' 'nine=send a number from 2 to 10^12'; do
  exec {client}<>"/dev/tcp/127.0.0.1/$port"
  echo "${pair%=*}" >&"$client"
  expect "$client" "${pair#*=}"
done

kill -TERM "$server"
echo 12 >&"$slow"
expect "$slow" '2 2 3'
expect "$output" 'shut down cleanly'
wait "$server"
trap - EXIT
