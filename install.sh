#!/bin/sh
# Install facesim from this folder into .venv. With --tests, add what the tests need.
set -eu
cd "$(dirname "$0")"

# Drawing needs Mesa on Linux; other systems bring their own OpenGL.
packages="libegl1 libgl1 libgl1-mesa-dri"
target="."
if [ "${1:-}" = --tests ]; then
    packages="$packages libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1"  # for Blender's wheel
    grep -qs '^ID=debian' /etc/os-release && packages="$packages chromium firefox-esr"
    target="--editable .[dev]"
fi

supported='import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))'
for python in ${PYTHON:-python3 python3.13 python3.12 python3.11} ""; do
    [ -n "$python" ] || { echo "facesim needs Python 3.11, 3.12 or 3.13; install one, or name it in PYTHON" >&2; exit 1; }
    "$python" -c "$supported" 2>/dev/null && break
done

if command -v apt-get >/dev/null; then
    "$python" -c "import ensurepip" 2>/dev/null || packages="$packages ${python##*/}-venv"
    missing=""
    for package in $packages; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing="$missing $package"
    done
    if [ -n "$missing" ]; then
        echo "Installing system packages:$missing" >&2
        [ "$(id -u)" = 0 ] && root="" || root=sudo
        $root apt-get update -qq
        $root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
    fi
fi

"$python" -m venv .venv
echo "Installing facesim into .venv" >&2
set -f
.venv/bin/python -m pip install --quiet $target
