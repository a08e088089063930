#!/usr/bin/env bash
# What `./dev lint` runs. With files, clang-tidy looks at those alone.
# usage: lint.sh PYTHON [--fix] [FILE ...]
set -euo pipefail

python=$1
shift
cd "$(dirname "$(readlink -f "$0")")/.."
files() { git ls-files --cached --others --exclude-standard "$@"; }

if [[ ${1:-} == --fix ]]; then
  shift
  files '*.h' '*.cpp' '*.cu' '*.cuh' | xargs clang-format -i
  "$python" -m ruff format --quiet
fi

files '*.h' '*.cpp' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
"$python" scripts/check_includes.py
"$python" -m ruff format --quiet --check
"$python" -m ruff check --quiet
"$python" -m mypy --no-error-summary
files '*.sh' dev .ci/run bench/peers/run | xargs shellcheck --external-sources
"$python" scripts/tidy.py build/lint "$@"
echo "Lint found nothing."
