#!/usr/bin/env bash
# What `./dev adopt` runs: tests/consumer trains a model with Weft taken in each of these ways.
#
#   moved     find_package from an installed and moved prefix: GCC, static, the system's libraries
#   fetch     FetchContent from a git URL: the same, unoptimised
#   current   as moved, but Clang, shared, unoptimised, and the Eigen and fmt in $WEFT_CURRENT_PREFIX,
#             which by default micromamba fills from conda-forge
#   deb       the package; also measures the program's compile time and size
#
# usage: adopt.sh [WAY ...]
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=scripts/environment.sh
source "$root/scripts/environment.sh"
work=$root/build/adopt
export CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_BASEDIR=$root
launcher=$(command -v ccache || true)

consume() {
  cmake -DWORK="$work/$1" -DGENERATOR=Ninja -DCXX="$2" -DLAUNCHER="$launcher" "${@:3}" \
    -P "$root/tests/package_test.cmake"
}

moved() {
  "$root/dev" package
  consume moved g++ -DBUILD="$root/build/package"
}

fetch() { consume fetch g++ -DFETCH=ON; }

current() {
  local prefix=${WEFT_CURRENT_PREFIX:-$cache/weft/current} build=$work/current-library name
  if [[ ! -d $prefix ]]; then
    command -v micromamba >/dev/null ||
      refuse "Install micromamba, or set WEFT_CURRENT_PREFIX to a prefix with Eigen and fmt"
    say "Installing into $prefix: eigen fmt"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge eigen fmt >&2
  fi
  need_packages clang
  cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" -DBUILD_SHARED_LIBS=ON \
    -DCMAKE_PREFIX_PATH="$prefix" -DWEFT_WERROR=ON -DWEFT_CUDA=OFF \
    -DWEFT_BUILD_TESTS=OFF -DWEFT_BUILD_SAMPLES=OFF -DWEFT_BUILD_BENCH=OFF >/dev/null
  for name in Eigen3 fmt; do
    grep -qF "${name}_DIR:PATH=$prefix" "$build/CMakeCache.txt" || refuse "$prefix has no $name"
  done
  cmake --build "$build" --parallel "$(nproc)"
  consume current clang++ -DBUILD="$build" -DPREFIX="$prefix"
}

deb() {
  local packages=$root/build/package program=$work/deb/program library bytes
  "$root/dev" package
  consume deb g++ -DDEB="$(find "$packages" -maxdepth 1 -name '*.deb' | sort -V | tail -1)"
  library=$(find "$work/deb/root" -name libweft.a)
  objdump --disassemble "$library" >"$work/deb/code.txt"
  grep -q '%zmm' "$work/deb/code.txt" || refuse "The package lacks the loops for AVX-512"

  local TIMEFORMAT="==> The README's program compiles and links at -O2 in %U s user, %S s system"
  time g++ -std=c++20 -O2 -s -I "$work/deb/root/usr/include" "$root/tests/consumer/main.cpp" \
    "$library" -lfmt -lz -pthread -o "$program"
  bytes=$(stat --format=%s "$program")
  say "Stripped, with the library in it, it has $bytes bytes"
  ((bytes < 8000000)) || refuse "That is over 8 MB"
}

(($#)) || set -- moved fetch current deb
for way; do
  [[ $way =~ ^(moved|fetch|current|deb)$ ]] ||
    refuse "There is no way '$way'. These are: moved fetch current deb"
done
for way; do
  say "Adopting Weft: $way"
  "$way"
done
