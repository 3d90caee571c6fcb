#!/bin/bash
# Usage: install.sh install|uninstall, by way of make, which sets the variables.
set -euo pipefail
umask 022

action=$1
LOGIND_DIRECTORY=${USER_UNIT_DIRECTORY%/user}/logind.conf.d

if [[ $PREFIX/ != /* || $PREFIX == *:* ]]; then
	echo "PREFIX=$PREFIX has to be a full path without a colon, such as PREFIX=\"\$HOME/.local\"" >&2
	exit 1
fi

fill_in() {
	local text

	text=$(<"$1")
	text=${text//@LAYER@/"$LAYER_DIRECTORY/libgpunice.so"}
	text=${text//@COMMAND@/"$PREFIX/bin/gpunice"}
	text=${text//@LAYER_DIRECTORY@/"$LAYER_DIRECTORY"}
	printf '%s\n' "${text//@DOCUMENTATION_DIRECTORY@/"$DOCUMENTATION_DIRECTORY"}"
}

# file MODE SOURCE DIRECTORY [NAME]
file() {
	local target
	target=$DESTDIR$3/${4:-$(basename "$2" .in)}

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

# Prints why the service cannot be installed, if it cannot.
obstacle() {
	if [[ -z $DESTDIR && ! -w /etc ]]; then
		echo 'only root can install them'
	elif [[ $PREFIX$LAYER_DIRECTORY == *[[:space:]\"\'\\\$%#@]* ]]; then
		echo 'systemd and PAM would misread a space or another character in PREFIX'
	elif [[ $LAYER_DIRECTORY =~ ^/(home|root|tmp|var/tmp)/ ]]; then
		echo "the service's sandbox hides ${BASH_REMATCH[0]}"
	fi
}

remove_if_empty() {
	local directory

	for directory; do
		[[ ! -d $DESTDIR$directory ]] || rmdir --ignore-fail-on-non-empty "$DESTDIR$directory"
	done
}

program_files() {
	local page

	file 755 "$BUILD/gpunice" "$PREFIX/bin"
	file 755 "$BUILD/gpunice-agent" "$LAYER_DIRECTORY"
	file 644 "$CORE" "$LAYER_DIRECTORY"
	file 644 "$BUILD/libgpunice.so" "$LAYER_DIRECTORY"
	file 644 "$BUILD/libgpunice-audit.so" "$LAYER_DIRECTORY"
	file 644 "$BUILD/libgpunice-cuda.so" "$LAYER_DIRECTORY"
	file 644 "$BUILD/libgpunice-hip.so" "$LAYER_DIRECTORY"
	file 644 "$BUILD/libgpunice-vulkan.so" "$LAYER_DIRECTORY"
	file 644 "$BUILD/vulkan/implicit_layer.d/gpunice.json" "$LAYER_DIRECTORY/vulkan/implicit_layer.d"
	file 644 conf/defaults.conf "$LAYER_DIRECTORY"
	file 644 completion/gpunice.bash "$PREFIX/share/bash-completion/completions" gpunice
	file 644 completion/_gpunice "$ZSH_DIRECTORY"
	for page in docs/*.md; do
		file 644 "$page" "$DOCUMENTATION_DIRECTORY"
	done
	for page in man/*.scd; do
		page=${page%.scd}
		[[ $action == install && -z $MANUALS ]] || file 644 "$BUILD/$page.in" "$PREFIX/share/man/man${page##*.}"
	done
}

service_files() {
	file 755 "$BUILD/gpuniced" "$LAYER_DIRECTORY"
	file 755 "$BUILD/gpunice-canary" "$LAYER_DIRECTORY"
	file 644 units/gpunice.service.in "$UNIT_DIRECTORY"
	file 644 units/gpunice.slice "$UNIT_DIRECTORY"
	file 644 units/60-gpunice-logind.conf "$LOGIND_DIRECTORY"
	file 644 units/gpunice-agent.service.in "$USER_UNIT_DIRECTORY"
	wanted_by graphical-session.target gpunice-agent.service
	file 644 units/org.gpunice.Manager1.conf "$BUS_POLICY_DIRECTORY"
	file 644 units/org.gpunice.policy "$POLKIT_DIRECTORY"
	file 644 units/gpunice.catalog "$CATALOG_DIRECTORY"
	file 644 units/gpunice.lay.in /etc/OpenCL/layers
	file 644 units/gpunice-vulkan.json.in "$VULKAN_DIRECTORY" gpunice.json
	file 644 units/60-gpunice.conf.in "$ENVIRONMENT_DIRECTORY"
	file 644 units/gpunice.sh.in /etc/profile.d
	file 644 units/pam_env.conf.in "$LAYER_DIRECTORY"
	[[ -z $PAM_PROFILE_DIRECTORY ]] || file 644 units/pam-profile.in "$PAM_PROFILE_DIRECTORY" gpunice
	file 644 units/50-gpunice-boinc.conf.in "$UNIT_DIRECTORY/boinc-client.service.d"
	file 755 units/slurm-task-prolog.in "$LAYER_DIRECTORY"
	file 755 units/slurm-health-check.in "$LAYER_DIRECTORY"
	configuration
}

has_systemd() {
	[[ -z $DESTDIR && -d /run/systemd/system ]]
}

# Debian's way to change the PAM stack without editing another package's file.
has_pam_profiles() {
	[[ -z $DESTDIR && -x /usr/sbin/pam-auth-update ]]
}

tell_systemd() {
	has_systemd || return 0
	systemctl daemon-reload
	systemctl reload dbus.service || :
	systemctl kill --kill-who main --signal HUP systemd-logind.service || :
	journalctl --update-catalog
}

install_service() {
	service_files
	install -d "$DESTDIR/etc/gpunice/conf.d"
	tell_systemd
	if has_pam_profiles; then
		/usr/sbin/pam-auth-update --package
	elif [[ -z $DESTDIR ]]; then
		echo 'For "ssh host command" to get the layer, add this line to /etc/pam.d/sshd:'
		fill_in units/pam-profile.in | sed -n 's/^\t/session /p'
	fi
	! has_systemd || echo 'Start the service with: sudo systemctl enable --now gpunice'
}

uninstall_service() {
	# It has to undo its changes while its files are still there.
	! has_systemd || systemctl disable --now gpunice.service || :
	! has_pam_profiles || /usr/sbin/pam-auth-update --package --remove gpunice
	service_files
	remove_if_empty /etc/gpunice/conf.d /etc/gpunice "$UNIT_DIRECTORY/boinc-client.service.d" "$LOGIND_DIRECTORY"
	tell_systemd
}

cause=$(obstacle)
if [[ $action == uninstall ]]; then
	[[ $cause ]] || uninstall_service
	program_files
	remove_if_empty "$LAYER_DIRECTORY"{/vulkan/implicit_layer.d,/vulkan,} "$DOCUMENTATION_DIRECTORY"
	exit
fi

program_files
[[ $MANUALS ]] || echo 'Left out: the man pages, since scdoc is not installed.'
if [[ $cause ]]; then
	echo "Left out: the service, its queue and /etc/gpunice, since $cause. gpunice run works without them."
else
	install_service
fi
