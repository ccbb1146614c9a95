#!/usr/bin/env bash
# Makes .venv: this checkout on top of the active QIIME 2 environment or, without one, Debian's.
# With the argument `test`, also installs what the tests compare against.
set -euo pipefail
cd "$(dirname "$0")/.."

RUN=(qiime q2cli q2-types q2-feature-table python3-venv
     python3-numba python3-plotly python3-threadpoolctl python3-tqdm python3-jinja2
     python3-sklearn python3-statsmodels python3-xgboost libopenblas0-pthread)
TEST=(python3-pytest python3-selenium chromium chromium-driver python3-rpy2 r-bioc-deseq2
      r-bioc-edger r-bioc-limma r-bioc-metagenomeseq r-cran-statmod r-cran-lmertest r-cran-nlme
      r-cran-vegan r-cran-exactranktests r-cran-metafor r-cran-cluster python3-hypothesis)

explain() {
    cat >&2 <<TEXT
QIIME 2 was not found, and cannot be installed from here. Do one of these, then run make again:
  - install a QIIME 2 distribution, 2024.10 or later (https://library.qiime2.org), and activate it
  - on Debian 12: sudo apt-get install $*
TEXT
    exit 1
}

install_debian_packages() {
    local missing=() as_root=()
    command -v apt-get >/dev/null || explain "$@"
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing Debian packages: ${missing[*]}"
    { "${as_root[@]}" apt-get update -qq &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
            --no-install-recommends "${missing[@]}" >/dev/null; } || explain "${missing[@]}"
}

base=$(python3 -c 'import sys, qiime2, q2cli, q2_types; print(sys.executable)' 2>/dev/null || true)
if [ -z "$base" ] || [ "$base" = "$PWD/.venv/bin/python3" ]; then
    base=$(cat .venv/base 2>/dev/null || true)
    [ -x "$base" ] || base=/usr/bin/python3
fi
project=.
if [ "${1:-}" = test ]; then
    project='.[test]'
    RUN+=("${TEST[@]}")
fi
[ "$base" != /usr/bin/python3 ] || install_debian_packages "${RUN[@]}"

[ "$(cat .venv/base 2>/dev/null)" = "$base" ] || "$base" -m venv --clear --system-site-packages .venv
echo "$base" >.venv/base
if [ ! ".venv/installed$project" -nt setup.py ]; then
    # QIIME 2's compiled packages would break under another NumPy.
    numpy=$(.venv/bin/python -c 'import numpy; print(numpy.__version__)')
    .venv/bin/python -m pip install --quiet --editable "$project" "numpy==$numpy"
    touch ".venv/installed$project"
fi
printf '#!/bin/sh\nexec "%s" -m q2cli "$@"\n' "$PWD/.venv/bin/python" >.venv/bin/qiime
chmod +x .venv/bin/qiime
.venv/bin/qiime dev refresh-cache >/dev/null
