#!/usr/bin/env bash
# Installs Strida with pip in each way that users do, and tries the module and the command outside the checkout.
# `./dev package` runs it. The git URL gives the last commit, not the working tree.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
export SKBUILD_BUILD_DIR=build/wheel # The same relative paths in every build let ccache share them.

only_runtimes() {
  if readelf -d "$@" | grep NEEDED | grep -vE '\[(ld-linux|lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so)'; then
    echo "These are needed beyond the C and C++ runtimes" >&2
    return 1
  fi
}

check() {
  echo "==> pip install $1" >&2
  python -m venv --clear venv
  venv/bin/pip install --quiet --disable-pip-version-check "$1"
  local package
  package=$(venv/bin/python -c 'import strida; print(*strida.__path__)')
  ls "$package/py.typed" "$package/_native.pyi" >/dev/null
  only_runtimes venv/bin/strida "$package"/_native.*.so
  bash "$root/examples/digits/demo.sh" "$work/venv/bin/strida" >/dev/null
  venv/bin/python - "$root/examples/digits/model.onnx" <<'END'
import importlib.metadata, sys
import numpy as np, strida
assert strida.__version__ == importlib.metadata.version("strida")
strida.convert(sys.argv[1], "model.strida")
session = strida.Session("model.strida")
inputs = {p.name: np.zeros([n if isinstance(n, int) else 32 for n in p.shape], p.dtype) for p in session.inputs}
assert list(session.run(inputs)) == [p.name for p in session.outputs]
END
}

rm -rf "${root:?}/$SKBUILD_BUILD_DIR"
check "$root"
echo "==> Building an sdist, and a wheel from it" >&2
python -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log && exit 1; }
check dist/*.whl
check "git+file://$root"
echo "==> Every way of installing works" >&2
