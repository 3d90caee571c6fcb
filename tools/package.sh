#!/bin/bash
# Usage: package.sh deb|rpm|pacman BUILD_DIRECTORY VERSION
# Builds a package from an archive of the source, with the distribution's own tool.
set -euo pipefail
build=$(realpath --canonicalize-missing "$2")
work=$build/$1
name=gpunice-$3
# A calling make's variables are not meant for the package's.
unset MAKEFLAGS BUILD WERROR

build_deb() {
	tar --extract --file "$name.tar.gz"
	env -C "$name" dpkg-buildpackage --build=binary --no-sign
	rm -f "$build"/gpunice*.deb
	cp gpunice_*.deb "$build"
}

build_rpm() {
	local elsewhere=()

	# Debian's rpm has no database of what is installed, nor Fedora's macros.
	[[ ! -e /etc/debian_version ]] || elsewhere=(--nodeps --load "$top/packaging/fedora.macros")
	rpmbuild -ba "${elsewhere[@]}" --define "_topdir $work" --define "_sourcedir $work" "$top/packaging/gpunice.spec"
	rm -f "$build"/gpunice*.rpm
	mv RPMS/*/"$name"-*.rpm "$build"
}

build_pacman() {
	local elsewhere=()

	[[ -e /etc/arch-release ]] || elsewhere=(--nodeps)
	cp "$top"/packaging/{PKGBUILD,gpunice.install} .
	rm -f "$build"/gpunice*.pkg.tar.*
	MAKEFLAGS=-j$(nproc) PKGDEST=$work makepkg "${elsewhere[@]}"
	mv "$name"-*.pkg.tar.* "$build"
}

top=$PWD
rm -rf "$work"
mkdir -p "$work"
tar --create --gzip --owner 0 --group 0 --transform "s|^|$name/|" --file "$work/$name.tar.gz" \
	LICENSE Makefile README.md base cli completion conf debian docs drm kernels lib man packaging service tools units
echo "Building the package; the log is $work/log"
trap '(($? == 0)) || tail -n 30 "$work/log" >&2' EXIT
(cd "$work" && exec &>log && "build_$1")
ls "$2"/gpunice*."${1/pacman/pkg.tar.}"*
