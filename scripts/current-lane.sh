#!/usr/bin/env bash
# Makes .venv-current: today's QIIME 2 framework (rachis) and the newest libraries, with the linters.
# PyPI has no q2-types, so Debian's copy is used, and tests/current_lane.py supplies `qiime2`.
set -euo pipefail
cd "$(dirname "$0")/.."

lane=.venv-current
[ ! $lane/installed -nt setup.py ] || [ ! $lane/installed -nt "$0" ] || exit 0
types=/usr/lib/python3/dist-packages/q2_types
[ -d $types ] || { echo "This lane needs Debian's q2-types: run 'make test' first." >&2; exit 1; }

/usr/bin/python3 -m venv --clear $lane
for_q2_types=(ijson scikit-bio setuptools)
$lane/bin/pip install --quiet --editable '.[test]' rachis "${for_q2_types[@]}" ruff mypy import-linter
site=$($lane/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -r $types $types-* "$site"
cp tests/current_lane.py "$site"
echo "import current_lane" >"$site/current_lane.pth"
touch $lane/installed
