#!/usr/bin/env bash
# What lowering costs in constant evaluation: g++ counts operations, and clang counts steps.
#   budget.sh check COMPILER [FLAGS...]     fails if a plan has outgrown its allowance
#   budget.sh measure COMPILER [FLAGS...]   finds each plan's cost, to within 2%
set -euo pipefail

mode=$1
shift
compiler=("$@")
source_file=$(dirname "$0")/lower_plan.cpp

# Each plan with its allowance under g++ and under clang. The chains show that cost is linear.
plans=(
  'gemm_without_carries 3000000 250000'
  'gemm_plan<float> 3700000 305000'
  'blur::plan 1700000 140000'
  'harness::diamonds_plan<10> 5800000 480000'
  'harness::diamonds_plan<20> 11600000 960000'
  'harness::diamonds_plan<40> 23200000 1920000'
)

if [[ $("$1" --version) == *clang* ]]; then
  is_clang=1 limit_flag=-fconstexpr-steps
else
  is_clang=0 limit_flag=-fconstexpr-ops-limit
fi

fits() { "${compiler[@]}" "-DPLAN=$1" "$limit_flag=$2" "$source_file"; }

for row in "${plans[@]}"; do
  read -r plan for_gcc for_clang <<<"$row"
  high=$((is_clang ? for_clang : for_gcc))
  fits "$plan" "$high"
  if [[ $mode == measure ]]; then
    low=0
    while ((50 * (high - low) > high)); do
      middle=$(((low + high) / 2))
      if fits "$plan" "$middle" 2>/dev/null; then high=$middle; else low=$middle; fi
    done
  fi
  printf '%-30s %s=%d\n' "$plan" "$limit_flag" "$high"
done
