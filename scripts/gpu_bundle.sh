#!/usr/bin/env bash
# Gathers what gpu_check.sh needs on a machine that has little but the CUDA toolkit.
# usage: gpu_bundle.sh BUILD_FOLDER BUNDLE_FOLDER
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
bundle=$2
rm -rf "$bundle"
mkdir -p "$bundle/lib" "$bundle/bench/peers"
for program in "$1/tests/cuda/weft_gpu_tests" "$1/bench/weft_bench_gpu"; do
  strip -o "$bundle/$(basename "$program")" "$program"
  ldd "$program" | awk '$1 ~ /^lib(fmt|z|gtest|gmock)[._]/ { print $3 }' | xargs -r cp -Lt "$bundle/lib"
done
cp "$root"/bench/*.py "$bundle/bench"
cp "$root"/bench/peers/*.py "$bundle/bench/peers"
cp "$root/scripts/gpu_check.sh" "$bundle"

size=$(du -sm "$bundle" | cut -f1)
echo "==> $bundle holds $size MiB" >&2
((size < 60))
