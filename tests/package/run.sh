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

# The guest has no make, so it gets the built source and the commands that make would run.
mkdir "$stage/srv/source"
tar --create --directory "$1/deb/gpunice" --exclude obj --exclude debian . | tar --extract --directory "$stage/srv/source"
for target in install uninstall; do
	env -u MAKEFLAGS -u BUILD make -C "$stage/srv/source" --no-print-directory --dry-run -o all "$target" \
		PREFIX=/usr >"$stage/srv/source/$target"
done

exec "$here/../vm/run" --stage "$stage" --results "$1/vm" "$here/package.sh"
