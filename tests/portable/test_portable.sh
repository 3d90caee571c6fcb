#!/bin/bash
# Other distributions' flags, compilers, packages and processors. Needs root, for the other Debians.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
cd "$(dirname "$0")/../.." || exit
unset MAKEFLAGS
ours=$(realpath --relative-to . "$build")
others=$ours/portable
jobs=-j$(nproc)
hardened=('CPPFLAGS=-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 -Werror=format-security'
	'CFLAGS=-O2 -flto=auto -ffat-lto-objects -fexceptions -fstack-protector-strong -fstack-clash-protection -fcf-protection -mtls-dialect=gnu2'
	'LDFLAGS=-flto=auto -Wl,-Bsymbolic-functions -Wl,-z,relro -Wl,-z,pack-relative-relocs -Wl,-z,now')

on() { expect 0 tests/portable/in-debian "$@"; }

# installs_and_paces NAME MAKE_ARGUMENT...: from a clone, which is gone by the time it is used.
installs_and_paces() {
	git clone --quiet "file://$PWD" "$scratch/clone"
	expect 0 make -C "$scratch/clone" "$jobs" install WERROR=1 PREFIX="$scratch/$1" "${@:2}"
	rm -rf "$scratch/clone"
	expect 0 tools/check-libraries.sh "$scratch/$1"/lib*/gpunice/*.so
	expect 0 tests/portable/paces.sh "$build" "$scratch/$1/bin/gpunice"
}

test_the_flags_of_fedora_and_ubuntu() {
	installs_and_paces fedora LIBDIR="$scratch/fedora/lib64" "${hardened[@]}"
	readelf --dynamic "$scratch/fedora/bin/gpunice" "$scratch/fedora/lib64/gpunice/libgpunice.so" >"$out"
	same "$(grep -c '(FLAGS) *BIND_NOW' "$out") $(grep -c '(RELR)' "$out")" '2 1'
}

test_clang() { installs_and_paces clang CC=clang; }

# With the hardening too, whose checks show only when the code runs.
test_the_newest_gcc_and_libraries() {
	on sid make test-install WERROR=1 BUILD="$others/sid" "${hardened[@]}"
	on sid tools/install-packages.sh libcmocka-dev
	on sid make test-vulkan test-unit BUILD="$others/sid" "${hardened[@]}"
}

# On Debian 13, which has the other distributions' package tools too.
# package_paces INSTALL_COMMAND REMOVE_COMMAND
package_paces() {
	on trixie tools/install-packages.sh pocl-opencl-icd mesa-vulkan-drivers libvulkan1 rpm pacman-package-manager \
		ocl-icd-libopencl1 libinih1 libjson-c5 libncursesw6 libxcb-res0
	on trixie sh -c "$1"
	on trixie tests/portable/paces.sh "$ours" /usr/bin/gpunice
	on trixie sh -c "$2"
	on trixie find /etc /usr -ipath '*gpunice*'
	same "$(<"$out")" ''
}

test_the_deb_from_here_on_debian_13() {
	expect 0 make deb BUILD="$ours"
	package_paces "apt-get install -y --no-install-recommends ./$ours/gpunice_*.deb" 'dpkg --purge gpunice'
}

test_the_deb_of_debian_13() {
	on trixie make deb BUILD="$others/trixie"
	on trixie tools/install-packages.sh lintian
	on trixie sh -c "lintian --allow-root --fail-on error,warning $others/trixie/deb/*.changes"
	expect 0 tools/check-libraries.sh "$others"/trixie/deb/gpunice-*/build/libgpunice*.so
	package_paces "apt-get install -y --no-install-recommends ./$others/trixie/gpunice_*.deb" 'dpkg --purge gpunice'
}

test_the_rpm() {
	expect 0 make rpm BUILD="$ours"
	expect 0 rpmlint --strict --rpmlintrc tests/portable/rpmlintrc packaging/gpunice.spec "$ours"/gpunice*.rpm
	expect 0 rpm --query --provides --requires --list "$ours"/gpunice*.rpm
	has "$out" '/man1/gpunice.1.gz$'
	lacks "$out" '^lib(cuda|gpunice)'
	package_paces "rpm --install --nodeps $ours/gpunice*.rpm" 'rpm --erase gpunice'
}

# makepkg refuses root. The flags are Arch's, whose objects hold nothing but the optimizer's code.
test_the_pkgbuild() {
	tools/install-packages.sh makepkg pacman-package-manager libarchive-tools fakeroot scdoc
	chmod a+x "$scratch"
	install -d -o nobody "$scratch/arch"
	git archive HEAD | tar --extract --directory "$scratch/arch"
	cat >"$scratch/arch/.makepkg.conf" <<-'EOF'
		CFLAGS='-O2 -fno-plt -fexceptions -Wp,-D_FORTIFY_SOURCE=3 -Werror=format-security -fstack-clash-protection -fcf-protection'
		LDFLAGS='-Wl,-O1 -Wl,--sort-common -Wl,--as-needed -Wl,-z,relro -Wl,-z,now -Wl,-z,pack-relative-relocs'
		OPTIONS+=(lto)
	EOF
	expect 0 setpriv --reuid nobody --regid nogroup --clear-groups env -u XDG_CONFIG_HOME HOME="$scratch/arch" \
		make -C "$scratch/arch" pacman
	install -D "$scratch"/arch/build/gpunice*.pkg.tar.* "$others/gpunice.pkg.tar"
	package_paces "pacman --config /dev/null --upgrade --noconfirm -dd $others/gpunice.pkg.tar" \
		'pacman --config /dev/null --remove --noconfirm gpunice'
}

test_arm64() {
	on trixie dpkg --add-architecture arm64
	on trixie make test-arm64 WERROR=1 BUILD="$others"
}

run_tests
