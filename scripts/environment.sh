# shellcheck shell=bash
# Installs what a command of ./dev needs, and says so first.

cache=${XDG_CACHE_HOME:-$HOME/.cache}

say() { echo "==> $*" >&2; }

refuse() {
  say "$@"
  exit 1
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
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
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
