# shellcheck shell=bash
# Installs and builds what a command of ./dev needs, and says so first.

cache=${XDG_CACHE_HOME:-$HOME/.cache}

say() { echo "==> $*" >&2; }

refuse() {
  say "$@"
  exit 1
}

# Runs a command, and shows what it printed only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return 0
  echo "$output" >&2
  return 1
}

# Reads Ninja's output. On a terminal it keeps one line up to date, and elsewhere it prints one.
show_progress() {
  local line started=''
  while IFS= read -r line; do
    [[ $line =~ ^\[([0-9]+)/([0-9]+)\]\ (Building|Linking) ]] || continue
    if [[ -t 2 ]]; then
      printf '\r==> Building %s: step %s of %s\e[K' "$1" "${BASH_REMATCH[@]:1:2}" >&2
    elif [[ -z $started ]]; then
      printf '==> Building %s' "$1" >&2
    fi
    started=yes
  done
  [[ -z $started ]] || echo " ($((SECONDS - $2)) s)" >&2
}

# usage: build_folder FOLDER TARGET ...
build_folder() {
  local log=$1/build.log start=$SECONDS
  NINJA_STATUS='[%f/%t] ' cmake --build "$1" --parallel "$(nproc)" --target "${@:2}" 2>&1 |
    tee "$log" | show_progress "${*:2}" "$start" && return 0
  cat "$log" >&2
  refuse "The build failed. This log is in $log"
}

# Installs the Debian packages that are missing. Elsewhere CMake finds or fetches the libraries.
need_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "As root, please run: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  # Two commands of ./dev may run at once, and apt-get would refuse the second.
  local apt=(flock "${BASH_SOURCE[0]}" "${as_root[@]}")
  quietly "${apt[@]}" apt-get update -qq &&
    quietly "${apt[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Makes a private Python environment with these PyPI packages, and sets $python to it.
need_python() {
  local home=$cache/weft/$1
  shift
  python=$home/bin/python
  [[ $(cat "$home/packages" 2>/dev/null) == "$*" ]] && return 0
  need_packages python3 python3-venv
  say "Installing into $home: $*"
  python3 -m venv "$home"
  "$python" -m pip install --quiet --disable-pip-version-check "$@" >&2
  echo "$*" >"$home/packages"
}
