#!/bin/bash
# Debian's podman, without root, Docker and Flatpak, on images made from the guest's packages. For the guest only.
# timeout: 1500
# shellcheck disable=SC2317
# shellcheck source=tests/vm/guest/cycler.sh
. /bed/guest/cycler.sh || exit
begin_service_case </dev/null
PATH=$PATH:/usr/sbin:/sbin
trap 'cat /tmp/spawned-alice || :; systemctl stop test-docker || :; loginctl disable-linger alice; end_service_case' EXIT

alice() {
	as_user alice env --chdir /home/alice "$@"
}

loginctl enable-linger alice
log_in alice

step 'Make the image'
mkdir -p image/{opt,tmp,usr/{bin,lib,lib64}}
ln -s usr/{bin,lib,lib64} image
dpkg --listfiles libc6 dash ocl-icd-libopencl1 pocl-opencl-icd | sed -nE '/gconv/d; s,^/(etc/|usr/lib/|lib|bin/),\1,p' |
	grep -Evx 'lib(64)?' | tar --create --directory / --no-recursion --files-from - |
	tar --extract --keep-directory-symlink --directory image
cp /usr/local/bin/cycler image/opt
tar --create --file /home/alice/image.tar --directory image .
install -d -m 1777 /srv/out
# The runtime comes from the host, as a GPU's does. The guest has no overlayfs, and would copy it each time.
options=(--network none --env POCL_WORK_GROUP_SPECIALIZATION=0 --env POCL_CACHE_DIR=/out/cache
	--env XDG_CACHE_HOME=/out/cache --volume /srv/out:/out --volume /etc/alternatives:/etc/alternatives:ro)
for directory in /usr/{bin,lib,share}; do options+=(--volume "$directory:$directory:ro"); done

shares_turns_with_service() {
	[[ $(awk '/SYSV/ { print $5 }' "/proc/$1/maps") == "$(awk '/SYSV/ { print $5 }' "/proc/$(service_pid)/maps")" ]]
}

has_ended() {
	[[ ! -e /proc/$1 ]]
}

# check_job FILE SUPERVISOR: sets $pid to the program, which counts its turns in the file.
check_job() {
	local slowed free

	wait_for 500 slowly exceeds 1 turns "$1"
	pid=$(pgrep --newest --exact cycler)
	grep -Eq '(-libraries|/sandbox/lib-.*)/libgpunice-core' "/proc/$pid/maps"
	shares_turns_with_service "$pid"
	expect_status 30 "any(.jobs[]; .supervisor == $2 and .settings.Share.state == \"enforced\")"
	slowed=$(device_percent "$pid")
	gpunice set "$2" --share 100
	free=$(device_percent "$pid")
	step "$slowed% of the device, and $free% once root has lifted the share"
	((slowed > 5 && slowed < 35 && 2 * slowed < free))
	alice gpunice pause "$2"
	wait_for 60 stands_still turns "$1"
	(($(device_percent "$pid") < 5))
	alice gpunice resume "$2"
	advances turns "$1"
}

check_podman() {
	step 'podman, with the program as another user than the one who starts it'
	podman=(podman --storage-driver vfs)
	wait_for 60 test -S "/run/user/$(id -u alice)/bus"
	alice "${podman[@]}" import --quiet image.tar localhost/test
	supervisor=$(spawn alice gpunice run --share 20 --time-slice 40ms --memory-max 900M -- \
		"${podman[@]}" run --rm --pull never --user 5 "${options[@]}" localhost/test /opt/cycler 200 0 /out/podman)
	check_job /srv/out/podman "$supervisor"
	(($(stat --format %u "/proc/$pid") > 65535))
	: </dev/dri/renderD128 # as a program on a GPU would, which makes the service look
	expect_status 200 ".jobs | length == 1 and any(.[0].processes[]; .pid == $pid)"
	cgroup_reads "$pid" memory.max $((900 << 20))
	kill "$supervisor"
	wait_for 200 has_ended "$supervisor"
	has_ended "$pid"
}

check_docker() {
	step 'Docker, detached, with the program as root'
	chown -R root /srv/out
	systemd-run --quiet --unit test-docker --property Type=notify --property TimeoutStartSec=400 --setenv "PATH=$PATH" \
		dockerd --group alice --storage-driver vfs --bridge none --iptables=false
	alice docker import image.tar localhost/test
	supervisor=$(spawn alice gpunice run --share 20 --time-slice 40ms -- \
		docker run --detach --pull never --name kept "${options[@]}" localhost/test /opt/cycler 200 0 /out/docker)
	check_job /srv/out/docker "$supervisor"

	step 'A hang ends the container, which can then be started again'
	gpunice set "$supervisor" --hang-timeout 10s
	alice docker exec --detach kept /opt/cycler 4000000000 0 /out/hung
	wait_for 400 slowly has_ended "$supervisor"
	grep 'kernel .* of cycler .* has made no progress' /tmp/spawned-alice
	expect_failure pgrep --exact cycler
	before=$(turns /srv/out/docker)
	alice docker start kept
	wait_for 300 slowly exceeds "$before" turns /srv/out/docker
	alice docker rm --force kept
}

check_flatpak() {
	step 'Flatpak, without network access, and with the host as its runtime'
	flatpak remotes # makes the system's repository
	mkdir -p runtime/{usr,files} app/{files/bin,export}
	printf '[Runtime]\nname=org.test.Platform\n' >runtime/metadata
	printf '[Application]\nname=org.test.App\nruntime=org.test.Platform/%s/master\ncommand=cycler\n' "$(uname -m)" >app/metadata
	cp /usr/local/bin/cycler app/files/bin
	flatpak build-export --runtime /srv/repository runtime
	flatpak build-export /srv/repository app
	chown -R alice /srv/out /srv/repository
	alice flatpak --user install --noninteractive --no-deps --no-related /srv/repository org.test.Platform org.test.App
	supervisor=$(spawn alice gpunice run --share 20 --time-slice 40ms -- flatpak run --user --usr-path=/usr --share=ipc \
		--no-session-bus --no-a11y-bus --no-documents-portal --filesystem=/srv/out --env=OCL_ICD_VENDORS=libpocl.so.2 \
		--env=POCL_WORK_GROUP_SPECIALIZATION=0 --env=POCL_CACHE_DIR=/srv/out/cache org.test.App 200 0 /srv/out/flatpak)
	check_job /srv/out/flatpak "$supervisor"
	alice flatpak kill org.test.App
	wait_for 100 has_ended "$supervisor"
	wait_for 100 has_ended "$pid"
}

# In the background, where a failed command still ends a check, but not the next.
status=0
for check in check_podman check_docker check_flatpak; do
	"$check" &
	wait $! || status=1
done
exit "$status"
