#!/bin/bash
# make install and make uninstall, for a packager and for an ordinary user.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
top=$(realpath "$(dirname "$0")/../..")
root="$scratch/a root"
unset MAKEFLAGS

# staged STATUS MAKE_ARGUMENT...: "-o all" installs the programs as they are, where another PREFIX would rebuild them.
staged() {
	expect "$1" make -C "$top" -o all BUILD="$build" DESTDIR="$root" "${@:2}"
}

files_under() { (cd "$1" && find . ! -type d | sort | xargs); }

test_uninstall_removes_all_but_the_administrators_changes() {
	staged 0 install PREFIX=/opt/g
	lacks "$out" 'Left out'
	has "$root/usr/local/lib/systemd/system/gpunice.service" '^ExecStart=/opt/g/lib/gpunice/gpuniced$'
	has "$root/opt/g/share/man/man8/gpuniced.8" /opt/g/lib/gpunice/gpuniced
	same "$(<"$root/etc/OpenCL/layers/gpunice.lay")" /opt/g/lib/gpunice/libgpunice.so
	same "$(grep -rlIE '@(LAYER|COMMAND|[A-Z]+_DIRECTORY)@' "$root")" ''
	echo '# mine' >>"$root/etc/gpunice/gpunice.conf"
	staged 0 install PREFIX=/opt/g
	staged 0 uninstall PREFIX=/opt/g
	same "$(files_under "$root")" ./etc/gpunice/gpunice.conf
	has "$root/etc/gpunice/gpunice.conf" '# mine'
	rm -r "$root"
}

test_a_prefix_that_cannot_work_is_refused_or_gets_no_service() {
	# shellcheck disable=SC2088 # as a shell that does not expand it there passes it on
	staged 2 install PREFIX='~/.local'
	has "$err" 'has to be a full path'
	for prefix in '/opt/my gpu' /home/alice/.local; do
		staged 0 install PREFIX="$prefix" MANUALS=
		has "$out" 'Left out: the service'
		has "$out" 'Left out: the man pages'
		[[ ! -e $root/etc && -x $root$prefix/bin/gpunice ]] || fail "$(files_under "$root")"
		staged 0 uninstall PREFIX="$prefix" MANUALS=
		same "$(files_under "$root")" ''
	done
	rm -r "$root"
}

test_a_packagers_library_directory_is_used() {
	staged 0 install PREFIX=/usr LIBDIR=/usr/lib64
	same "$(<"$root/etc/OpenCL/layers/gpunice.lay")" /usr/lib64/gpunice/libgpunice.so
	[[ -e $root/usr/lib64/gpunice/libgpunice.so && ! -e $root/usr/lib/gpunice ]] || fail "$(files_under "$root")"
	rm -r "$root"
}

test_the_libraries_work_in_an_older_container() {
	expect 0 "$top/tools/check-libraries.sh" "$build"/libgpunice*.so
	cp "$gpunice" "$scratch/libgpunice-heavy.so"
	expect 1 "$top/tools/check-libraries.sh" "$scratch/libgpunice-heavy.so"
	has "$err" 'needs libsystemd'
}

test_a_missing_dependency_is_named_for_each_distribution() {
	local manager

	mkdir "$scratch/bin"
	ln -s "$(command -v cc)" "$scratch/bin"
	install /dev/stdin "$scratch/bin/pkg-config" <<<$'#!/bin/sh\ncase $2 in inih | xcb-*) exit 1 ;; esac'
	for manager in 'pacman -S libinih libxcb' 'dnf install inih-devel libxcb-devel' 'apt install libinih-dev'; do
		ln -s /bin/true "$scratch/bin/${manager%% *}"
		expect 1 env PATH="$scratch/bin" "$top/tools/missing-packages.sh" gcc libdrm-dev libinih-dev libxcb-{res0,sync}-dev
		has "$out" "sudo $manager( libxcb-sync-dev libxcb-res0-dev)?\"$"
	done
	expect 2 make -C "$top" BUILD="$scratch/build" PKG_CONFIG="$scratch/bin/pkg-config"
	has "$err" 'Packages are missing.*inih'
}

test_a_users_installation_slices_with_the_checkout_gone() {
	local home="$scratch/my home" as_user=()

	# The objects come along, so that only those which depend on PREFIX are compiled again.
	mkdir -p "$home/clone/build"
	cp -a "$top"/{Makefile,base,cli,completion,conf,docs,drm,kernels,lib,man,service,tools,units} "$home/clone"
	cp -a "$build/obj" "$home/clone/build"
	cp "$load" "$home"
	if ((EUID == 0)); then
		chmod a+x "$scratch"
		chown -R nobody "$home"
		as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
	fi
	as_user+=(env -i -C "$home" "HOME=$home" "PATH=$home/.local/bin:/usr/bin:/bin" OCL_ICD_VENDORS=pocl.icd
		GPUNICE_SERVICE_SOCKET= "GPUNICE_CONFIG_DIRECTORY=$scratch/etc")

	expect 0 "${as_user[@]}" make -C clone -j "$(nproc)" install PREFIX="$home/.local"
	has "$out" 'Left out: the service.*only root'
	rm -r "$home/clone"

	expect 0 "${as_user[@]}" GPUNICE_FORCE_SLICES=4 gpunice run --report -- ./load launch 64 10 1 1
	(($(reported slices <"$err") >= 2)) || fail 'it was not sliced'
	expect 0 "${as_user[@]}" gpunice check-config
	has "$out" '^\[Rule hashcat\]'
	expect 0 "${as_user[@]}" man --where gpunice.conf
	same "$(<"$out")" "$home/.local/share/man/man5/gpunice.conf.5"
}

run_tests
