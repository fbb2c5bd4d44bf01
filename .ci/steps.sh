# shellcheck shell=bash
# Timed steps that carry on after a failure, so that one run shows every fault.

summary=()
failed_steps=0

# Runs a command, and gives its status. usage: step NAME COMMAND...
step() {
  local name=$1 start=$SECONDS status=0 verdict=ok
  shift
  echo "== $name"
  "$@" || status=$?
  if ((status != 0)); then
    verdict=FAILED
    failed_steps=$((failed_steps + 1))
  fi
  summary+=("$(printf '%-6s %5d s  %s' $verdict $((SECONDS - start)) "$name")")
  echo "== ${summary[-1]}"
  return $status
}

print_summary() {
  echo
  printf '%s\n' "${summary[@]}"
  printf '%12d s  in all\n' $SECONDS
}
