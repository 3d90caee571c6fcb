#!/bin/bash
# Usage: run.sh BUILD_DIRECTORY. Hands the package, and a later version of it, to a guest that has no gpunice.
set -euo pipefail
here=$(dirname "$0")
stage=$1/deb/stage

rm -rf "$stage" "$1/deb/later"
install -D -t "$stage/usr/local/bin" "$1/tests/bench/load" "$1/tests/vm/programs/opencl-client"
install -D -m 644 "$1"/gpunice_*.deb "$stage/srv/gpunice.deb"

dpkg-deb --raw-extract "$stage/srv/gpunice.deb" "$1/deb/later"
sed -i 's/^Version: .*/&+later/' "$1/deb/later/DEBIAN/control"
dpkg-deb --root-owner-group -Zgzip --build "$1/deb/later" "$stage/srv/later.deb" >/dev/null

exec "$here/../vm/run" --stage "$stage" --results "$1/vm" "$here/package.sh"
