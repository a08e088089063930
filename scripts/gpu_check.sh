#!/usr/bin/env bash
# Checks Weft on a real GPU. It runs from the bundle that `./dev gpu-check --prepare` makes, and
# needs only the NVIDIA driver, the CUDA toolkit and, for the benchmarks, python3 with PyTorch.
# usage: gpu_check.sh [tests] [sanitizer] [bench]      default: all three
set -uo pipefail

bundle=$(dirname "$(readlink -f "$0")")
toolkit=${CUDA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)")")")}
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64:$bundle/lib
export PATH=$PATH:$toolkit/bin

tests() { "$bundle/weft_gpu_tests" --gtest_brief=1; }

# The scenarios with every kernel family and the models; the op table adds little but time here.
sanitizer() {
  if ! command -v compute-sanitizer >/dev/null; then
    echo "compute-sanitizer was not found" >&2
    return 1
  fi
  for tool in memcheck racecheck synccheck; do
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$bundle/weft_gpu_tests" --gtest_brief=1 \
      --gtest_filter='All/*:-*/op_*' || return 1
  done
}

bench() { python3 "$bundle/bench/gpu_compare.py" "$bundle/weft_bench_gpu"; }

(($#)) || set -- tests sanitizer bench
for part; do
  if [[ ! $part =~ ^(tests|sanitizer|bench)$ ]]; then
    echo "error: there is no part '$part'; there are tests, sanitizer and bench" >&2
    exit 2
  fi
done
probe=$("$bundle/weft_gpu_tests" --gtest_filter='*/casts') || echo "$probe" >&2
if grep -m1 "no GPU can be used" <<<"$probe" >&2; then
  echo "Nothing was checked." >&2
  exit 1
fi

failed=()
for part; do
  echo "==> $part"
  case $part in
    tests) tests ;;
    sanitizer) sanitizer ;;
    bench) bench ;;
  esac || failed+=("$part")
done
((${#failed[@]} == 0)) || {
  echo "Failed: ${failed[*]}" >&2
  exit 1
}
