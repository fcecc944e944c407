#!/usr/bin/env bash
# Tests and measures Weft on this machine's GPU, in under 8 minutes, and writes REPORT.
# It needs NVIDIA's driver, the CUDA toolkit and PyTorch. A part that fails does not stop the others.
#
# usage: check.sh [REPORT [PART...]], where a part is tests, fuzzer, memcheck, racecheck or benchmarks
set -uo pipefail
report=$(realpath "${1:-report.md}")
parts=("${@:2}")
((${#parts[@]} > 0)) || parts=(tests fuzzer memcheck racecheck benchmarks)
cd "$(dirname "$0")" || exit
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# The sanitizer would count the driver errors that the tests of the runtime cause on purpose.
sanitize() {
  timeout 240 compute-sanitizer --tool "$1" --report-api-errors no --error-exitcode 1 \
    ./gpu_tests '~[toolkit]'
}

run_part() {
  case $1 in
    tests) timeout 240 ./gpu_tests ;;
    fuzzer) timeout 240 ./weft_fuzz --gpu-only=1 --emulate-every=4 --library-jit-every=1 --seconds=45 --shrink=0 \
      --patience=100 "--seed=$((RANDOM * 1000000))" ;;
    memcheck | racecheck) sanitize "$1" ;;
    benchmarks) timeout 210 ./weft_gpu_race ;;
    *) echo "There is no such part." && return 2 ;;
  esac
}

record() {
  local start=$SECONDS verdict=passed
  run_part "$1" >"$logs/$1" 2>&1 || verdict="FAILED with status $?"
  echo "## $1: $verdict, in $((SECONDS - start)) s" >"$logs/$1.title"
}

# The checks run side by side. The benchmarks then have the GPU to themselves.
for part in "${parts[@]}"; do
  [[ $part == benchmarks ]] || record "$part" &
done
wait
[[ " ${parts[*]} " != *" benchmarks "* ]] || record benchmarks

{
  echo "# $(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader)"
  for part in "${parts[@]}"; do
    printf '\n%s\n\n%s\n' "$(cat "$logs/$part.title")" "$(tail -n 60 "$logs/$part")"
  done
} | tee "$report"
! grep -q FAILED "$logs"/*.title
