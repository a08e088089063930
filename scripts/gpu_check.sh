#!/usr/bin/env bash
# Checks Weft on a real GPU. It runs from the bundle that `./dev gpu-check --prepare` makes, and
# needs only the NVIDIA driver, the CUDA toolkit, cuDNN if it was built with that, and
# for the benchmarks, python3 with PyTorch.
# usage: gpu_check.sh [models] [kernels] [ops] [bench] [sanitizer]      default: all, in this order
# A part that fails or runs out of time does not stop the next. All output is also in
# gpu-report.txt, in the current folder.
set -uo pipefail

bundle=$(dirname "$(readlink -f "$0")")
toolkit=${CUDA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v nvcc || echo /usr/local/cuda/bin/nvcc)")")")}
export PATH=$PATH:$toolkit/bin
report=$PWD/gpu-report.txt
# For Weft's programs alone: PyTorch has CUDA libraries of its own, which must not be mixed with these.
with_libraries=(env "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64:$bundle/lib")
gpu_tests=("$bundle/weft_gpu_tests" --gtest_brief=1)
models='*/tiny:*/mlp:*/cnn:*/gpt:*/pinn:*/imported_inference:*/half_*:*/epilogues_*:*/odd_vocabulary'
# Together they stay under ten minutes.
declare -A seconds_for=([models]=60 [kernels]=60 [ops]=90 [bench]=300 [sanitizer]=60)

run_part() {
  local limit=(timeout --kill-after=5 "${seconds_for[$1]}") tool status=0
  case $1 in
    models) "${limit[@]}" "${with_libraries[@]}" "${gpu_tests[@]}" "--gtest_filter=$models" ;;
    kernels) "${limit[@]}" "${with_libraries[@]}" "${gpu_tests[@]}" "--gtest_filter=-$models:*/op_*" ;;
    ops) "${limit[@]}" "${with_libraries[@]}" "${gpu_tests[@]}" '--gtest_filter=*/op_*' ;;
    bench) "${limit[@]}" python3 -u "$bundle/bench/gpu_compare.py" "${with_libraries[@]}" "$bundle/weft_bench_gpu" ;;
    sanitizer)
      # NVIDIA's own kernels are left out, since racecheck may flag them.
      for tool in memcheck racecheck synccheck; do
        timeout --kill-after=2 $((seconds_for[sanitizer] / 3)) "${with_libraries[@]}" \
          compute-sanitizer --tool "$tool" --kernel-name kns=weft --error-exitcode 1 \
          "${gpu_tests[@]}" '--gtest_filter=All/*:-*/op_*' || status=$?
      done
      return $status
      ;;
  esac
}

check() {
  local part status verdicts=() failed=0
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
  for part; do
    echo "==> $part"
    run_part "$part"
    status=$?
    case $status in
      0) verdicts+=("$part: passed") ;;
      124 | 137) verdicts+=("$part: ran out of its ${seconds_for[$part]} s") ;;
      *) verdicts+=("$part: FAILED") ;;
    esac
    ((status == 0)) || failed=1
  done
  printf '%s\n' "==> Summary" "${verdicts[@]}"
  return $failed
}

parts=()
for part in "${@:-all}"; do
  case $part in
    all) parts+=(models kernels ops bench sanitizer) ;;
    tests) parts+=(models kernels ops) ;;
    models | kernels | ops | bench | sanitizer) parts+=("$part") ;;
    *)
      echo "error: there is no part '$part'; there are models, kernels, ops, bench and sanitizer" >&2
      exit 2
      ;;
  esac
done
probe=$("${with_libraries[@]}" "$bundle/weft_gpu_tests" --gtest_filter='*/casts') || echo "$probe" >&2
if grep -m1 "no GPU can be used" <<<"$probe" >&2; then
  echo "Nothing was checked." >&2
  exit 1
fi
check "${parts[@]}" 2>&1 | tee "$report"
