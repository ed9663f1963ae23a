#!/usr/bin/env bash
# Installs the packages that write rollouts, whose own models check our fixtures.
# They need a newer Python than the other oracles, so they get an environment of their own.
set -euo pipefail

dir=${INTEROP_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/rollsift-interop}
export UV_SYSTEM_CERTS=1
uv=$dir/uv/bin/uv
python=$dir/formats/bin/python

if [ ! -x "$python" ]; then
  wanted=3.13
  for candidate in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.13*/bin/python; do
    [ -x "$candidate" ] && wanted=$candidate
  done
  "$uv" venv --quiet --python "$wanted" "$dir/formats"
fi

# Only their data models are used, so their servers, sandboxes and trainers are left out.
"$uv" pip install --quiet --python "$python" --no-deps openenv==0.10.0 nemo-gym==0.4.0 harbor==0.26.0
