#!/bin/bash
# Usage: deb.sh BUILD_DIRECTORY. Builds from a copy, as dpkg-buildpackage writes into the source and above it.
set -euo pipefail

work=$(realpath --canonicalize-missing "$1/deb")
rm -rf "$work" "$1"/gpunice*.deb
mkdir -p "$work/gpunice"
cp -r Makefile base cli completion conf debian docs drm kernels lib man service tools units "$work/gpunice"

echo "Building the package; the log is $work/log"
# A calling make's BUILD and PREFIX are not meant for this one.
if ! env -C "$work/gpunice" -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign &>"$work/log"; then
	tail -n 30 "$work/log" >&2
	exit 1
fi
lintian --allow-root --fail-on error,warning "$work"/*.changes
mv "$work"/gpunice_*.deb "$1"
ls "$1"/gpunice_*.deb
