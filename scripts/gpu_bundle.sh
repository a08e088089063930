#!/usr/bin/env bash
# Gathers what gpu_check.sh needs on a machine that has little but the CUDA toolkit.
# usage: gpu_bundle.sh BUILD_FOLDER BUNDLE_FOLDER
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
bundle=$2
rm -rf "$bundle"
mkdir -p "$bundle/lib" "$bundle/bench/peers"
# NVIDIA's libraries and the C and C++ runtimes are the other machine's own.
its_own='^lib(cu|nv|(c|m|dl|rt|pthread|gcc_s|stdc[+][+])[.])'
for program in "$1/tests/cuda/weft_gpu_tests" "$1/bench/weft_bench_gpu"; do
  strip -o "$bundle/$(basename "$program")" "$program"
  ldd "$program" | awk -v its_own="$its_own" '$2 == "=>" && $1 !~ its_own { print $3 }' |
    xargs -r cp -Lt "$bundle/lib"
done
cp "$root"/bench/*.py "$bundle/bench"
cp "$root"/bench/peers/*.py "$bundle/bench/peers"
cp "$root/scripts/gpu_check.sh" "$bundle"

size=$(du -sm "$bundle" | cut -f1)
echo "==> $bundle holds $size MiB" >&2
((size < 60))
