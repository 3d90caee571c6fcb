#!/bin/bash
# Usage: missing-packages.sh DEBIAN_PACKAGE...
# If some of them are missing, fails and prints the command that installs them on this distribution.
# shellcheck disable=SC2317
set -euo pipefail
read -ra compiler <<<"${CC:-cc}"

has_program() { command -v "$1"; }
has_module() { "${PKG_CONFIG:-pkg-config}" --exists "$1"; }
has_header() {
	has_program "${compiler[0]}" &&
		[[ $("${compiler[@]}" -E -P -x c - <<<"#if !__has_include(<$1>)"$'\nabsent\n#endif') != *absent* ]]
}
has_file() { [[ -e $1 ]]; }

# How to find it, and its package for apt, dnf and pacman. Those that only tests need are not here.
known="\
program ${compiler[0]}                   gcc                 gcc                      gcc
header  stdio.h                          libc6-dev           glibc-devel              glibc
program ${PKG_CONFIG:-pkg-config}        pkgconf             pkgconf-pkg-config       pkgconf
header  CL/cl_layer.h                    opencl-c-headers    opencl-headers           opencl-headers
module  OpenCL                           ocl-icd-opencl-dev  ocl-icd-devel            ocl-icd
module  libdrm                           libdrm-dev          libdrm-devel             libdrm
module  libsystemd                       libsystemd-dev      systemd-devel            systemd-libs
module  inih                             libinih-dev         inih-devel               libinih
module  json-c                           libjson-c-dev       json-c-devel             json-c
module  sqlite3                          libsqlite3-dev      sqlite-devel             sqlite
module  ncursesw                         libncurses-dev      ncurses-devel            ncurses
module  wayland-client                   libwayland-dev      wayland-devel            wayland
module  wayland-protocols                wayland-protocols   wayland-protocols-devel  wayland-protocols
module  xcb-sync                         libxcb-sync-dev     libxcb-devel             libxcb
module  xcb-randr                        libxcb-randr0-dev   libxcb-devel             libxcb
module  xcb-res                          libxcb-res0-dev     libxcb-devel             libxcb
header  vulkan/vk_layer.h                libvulkan-dev       vulkan-headers           vulkan-headers
program glslangValidator                 glslang-tools       glslang                  glslang
header  spirv/unified1/spirv.h           spirv-headers       spirv-headers-devel      spirv-headers
program python3                          python3             python3                  python
program scdoc                            scdoc               scdoc                    scdoc
program rpmbuild                         rpm                 rpm-build                rpm-tools
program makepkg                          makepkg             pacman                   pacman
program pacman                           pacman-package-manager  pacman               pacman
program fakeroot                         fakeroot            fakeroot                 fakeroot
program bsdtar                           libarchive-tools    bsdtar                   libarchive
file    /etc/OpenCL/vendors/pocl.icd     pocl-opencl-icd     pocl                     pocl"

commands=('apt install' 'dnf install' 'pacman -S')
manager=0
for candidate in 2 1 0; do
	! command -v "${commands[candidate]% *}" >/dev/null || manager=$candidate
done

missing='' others=''
for package; do
	[[ $known == *" $package "* ]] || others+=" $package"
done
[[ -z $others ]] || echo "This may also need what Debian calls:$others" >&2
while read -ra row; do
	[[ " $* " != *" ${row[2]} "* ]] || "has_${row[0]}" "${row[1]}" &>/dev/null ||
		[[ "$missing " == *" ${row[2 + manager]} "* ]] || missing+=" ${row[2 + manager]}"
done <<<"$known"
[[ $missing ]] || exit 0
echo "Packages are missing. Install them with \"sudo ${commands[manager]}$missing\""
exit 1
