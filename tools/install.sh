#!/bin/bash
# Usage: install.sh install|uninstall, by way of make, which sets the variables.
set -euo pipefail
umask 022

action=$1
pam_env=$DESTDIR/etc/security/pam_env.conf

fill_in() {
	local text

	text=$(<"$1")
	text=${text//@LAYER@/"$LAYER_DIRECTORY/libgpunice.so"}
	text=${text//@LAYER_DIRECTORY@/"$LAYER_DIRECTORY"}
	printf '%s\n' "${text//@DOCUMENTATION_DIRECTORY@/"$DOCUMENTATION_DIRECTORY"}"
}

# file MODE SOURCE DIRECTORY
file() {
	local target
	target=$DESTDIR$3/$(basename "$2" .in)

	if [[ $action == uninstall ]]; then
		rm -f "$target"
	elif [[ $2 == *.in ]]; then
		fill_in "$2" | install -D -m "$1" /dev/stdin "$target"
	else
		install -D -m "$1" "$2" "$target"
	fi
}

# wanted_by TARGET USER_UNIT: enables it for all users, each of whom can still mask it.
wanted_by() {
	local directory=$DESTDIR$USER_UNIT_DIRECTORY/$1.wants

	rm -f "$directory/$2"
	if [[ $action == install ]]; then
		install -d "$directory"
		ln -s "../$2" "$directory"
	fi
}

# The administrator's file is never replaced, and is removed only if it is as we left it.
configuration() {
	local target=$DESTDIR/etc/gpunice/gpunice.conf

	if [[ ! -e $target ]] || cmp -s conf/gpunice.conf "$target"; then
		file 644 conf/gpunice.conf /etc/gpunice
	fi
}

# "ssh host command" and cron read no profile, and PAM has no directory for variables.
pam_environment() {
	[[ -e $pam_env ]] || return 0
	sed -i --follow-symlinks '/^# For gpunice, /d; /^OPENCL_LAYERS .*libgpunice\.so/d' "$pam_env"
	if [[ $action == install ]]; then
		[[ -z $(tail -c 1 "$pam_env") ]] || echo >>"$pam_env"
		fill_in units/pam_env.conf.in >>"$pam_env"
	fi
}

is_live() {
	[[ -z $DESTDIR && -d /run/systemd/system ]]
}

# It has to undo its changes while its files are still there.
if [[ $action == uninstall ]] && is_live; then
	systemctl disable --now gpunice.service || :
fi

file 755 "$BUILD/gpunice" "$PREFIX/bin"
file 755 "$BUILD/gpuniced" "$LAYER_DIRECTORY"
file 755 "$BUILD/gpunice-canary" "$LAYER_DIRECTORY"
file 755 "$BUILD/gpunice-agent" "$LAYER_DIRECTORY"
file 644 "$BUILD/libgpunice.so" "$LAYER_DIRECTORY"
file 644 conf/defaults.conf "$LAYER_DIRECTORY"
file 644 units/gpunice.service.in "$UNIT_DIRECTORY"
file 644 units/gpunice-agent.service.in "$USER_UNIT_DIRECTORY"
wanted_by graphical-session.target gpunice-agent.service
file 644 units/org.gpunice.Manager1.conf "$BUS_POLICY_DIRECTORY"
file 644 units/org.gpunice.policy "$POLKIT_DIRECTORY"
file 644 units/gpunice.catalog "$CATALOG_DIRECTORY"
file 644 units/gpunice.lay.in /etc/OpenCL/layers
file 644 units/60-gpunice.conf.in "$ENVIRONMENT_DIRECTORY"
file 644 units/gpunice.sh.in /etc/profile.d
for page in docs/*.md; do
	file 644 "$page" "$DOCUMENTATION_DIRECTORY"
done
configuration
pam_environment

if [[ $action == install ]]; then
	install -d "$DESTDIR/etc/gpunice/conf.d"
else
	for directory in /etc/gpunice/conf.d /etc/gpunice "$LAYER_DIRECTORY" "$DOCUMENTATION_DIRECTORY"; do
		[[ ! -d $DESTDIR$directory ]] || rmdir --ignore-fail-on-non-empty "$DESTDIR$directory"
	done
fi
if is_live; then
	systemctl daemon-reload
	systemctl reload dbus.service || :
	journalctl --update-catalog
	[[ $action == uninstall ]] || echo 'Start the service with: sudo systemctl enable --now gpunice'
fi
