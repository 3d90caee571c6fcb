#!/bin/bash
# Usage: run.sh BUILD_DIRECTORY. Hands the package, and that of the last release, to a guest that has no gpunice.
set -euo pipefail
here=$(dirname "$0")
stage=$1/deb/stage
released=f4f9263

rm -rf "$stage"
install -D -t "$stage/usr/local/bin" "$1/tests/bench/load" "$1/tests/vm/programs/opencl-client"
install -D -m 644 "$1"/gpunice_*.deb "$stage/srv/gpunice.deb"

if [[ ! -d $1/$released/build ]]; then
	git archive --prefix "$released/" "$released" | tar --extract --directory "$1"
	env -u MAKEFLAGS -u BUILD make -C "$1/$released" deb
fi
install -m 644 "$1/$released"/build/gpunice_*.deb "$stage/srv/released.deb"

# The guest has no make, so it gets the built source and the commands that make would run.
mkdir "$stage/srv/source"
tar --create --directory "$1"/deb/gpunice-*/ --exclude obj --exclude debian . | tar --extract --directory "$stage/srv/source"
for target in install uninstall; do
	env -u MAKEFLAGS -u BUILD make -C "$stage/srv/source" --no-print-directory --dry-run -o all "$target" \
		PREFIX=/usr >"$stage/srv/source/$target"
done

exec "$here/../vm/run" --stage "$stage" --results "$1/vm" "$here/package.sh"
