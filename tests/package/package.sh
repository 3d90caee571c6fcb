#!/bin/bash
# The package's life in the guest: install, upgrade, remove and purge. Then make install, as root.
# timeout: 1000
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_case
export DEBIAN_FRONTEND=noninteractive

# All names but those of homes and of the system's own records, and the contents of /etc.
list_files() {
	find / -xdev -regextype posix-extended \
		-regex '/(home|root|tmp|var/tmp|var/log/(journal|dpkg.log)|var/cache/debconf)' -prune -o -print | sort
	find /run /sys/fs/cgroup -path /run/user -prune -o -iname '*gpunice*' -print
	find /etc -type f -exec md5sum {} + | sort
}

# Prints the variable and the driver's version, which has a suffix in a program that is built for slicing.
over_ssh_as_hashcat() {
	# shellcheck disable=SC2016 # the user's shell expands it
	over_ssh alice 'echo "${OPENCL_LAYERS-unset} $(hashcat version)"'
}

job_state() {
	as_user alice gpunice queue --json "$1" | jq --raw-output '.jobs[0].state'
}

copy_client hashcat opencl-client
version=$(hashcat version)
layer=/usr/lib/gpunice/libgpunice.so
expect_equal "$(over_ssh_as_hashcat)" "unset $version"
list_files >before

step 'An upgrade from the last release keeps edited configuration, the queue and running jobs'
dpkg --install /srv/released.deb
log_in alice
printf '[Rule mine]\nExecutable=cruncher\nCPUWeight=7\n' >>/etc/gpunice/gpunice.conf
systemctl reload gpunice
load_simgpu devices=1
copy_client cruncher
ruled=$(spawn alice cruncher --jobs 1 --stay "$SIMGPU")
wait_for 60 cgroup_reads "$ruled" cpu.weight 7
scope=$(cgroup_of "$ruled")
mkfifo --mode 666 /tmp/go
in_session alice bash -ec 'gpunice submit -- cat /tmp/go; gpunice submit --after 1 -- echo second'
wait_for 60 pgrep --uid alice --exact cat
service=$(service_pid)
dpkg --install /srv/gpunice.deb
[[ $(service_pid) != "$service" ]]
grep 'Rule mine' /etc/gpunice/gpunice.conf
wait_for 60 cgroup_reads "$ruled" cpu.weight 7
expect_equal "$(job_state 1) $(job_state 2)" 'running waiting'
echo first >/tmp/go
as_user alice gpunice wait 1 2
expect_equal "$(as_user alice gpunice log 1) $(as_user alice gpunice log 2)" 'first second'

step 'The new service runs, and rules reach "ssh host command"'
systemctl is-enabled gpunice
systemctl is-active gpunice
[[ $(over_ssh_as_hashcat) == "$layer $version "?* ]]
journalctl --list-catalog | grep 5c1f0b6e8a2d4f7c9b3e6d4a1f8c2e70
as_user alice systemctl --user list-dependencies graphical-session.target | grep gpunice-agent.service

step 'gpunice run slices'
as_user alice env POCL_WORK_GROUP_SPECIALIZATION=0 GPUNICE_FORCE_SLICES=4 \
	gpunice run --report -- load launch 64 10 1 1 2>report
grep 'launches: .*(1 sliced' report || fail "$(<report)"

step 'A removal keeps the configuration and the jobs, and takes the layer out of new logins'
in_session alice gpunice submit -- tail -f /dev/null
wait_for 60 pgrep --uid alice --exact tail
dpkg --remove gpunice
expect_failure systemctl is-active gpunice
test -e /etc/profile.d/gpunice.sh -a -e /var/lib/gpunice/queue/queue.db
pgrep --uid alice --exact tail
cgroup_reads "$ruled" cpu.weight 100
expect_equal "$(in_session bob bash -lc 'printenv OPENCL_LAYERS; hashcat version')" "$version"

step 'A purge leaves nothing, and OpenCL works in a login that still has the variable'
dpkg --purge gpunice
expect_failure pgrep --uid alice --exact tail
# shellcheck disable=SC2016
spawn alice bash -c 'POCL_WORK_GROUP_SPECIALIZATION=0 load launch 64 10 1 1 && echo "ran with $OPENCL_LAYERS"'
wait_for 200 grep -x "ran with $layer" /tmp/spawned-alice
expect_equal "$(over_ssh_as_hashcat)" "unset $version"
kill "$ruled"
wait_for 30 test ! -e "$scope"
rm /usr/local/bin/cruncher
list_files | diff before -

step 'make install gives the same, and make uninstall puts /etc back'
env -C /srv/source sh install
systemctl enable --now gpunice
[[ $(over_ssh_as_hashcat) == "$layer $version "?* ]]
env -C /srv/source sh uninstall
expect_failure systemctl is-active gpunice
find /etc -type f -exec md5sum {} + | sort | diff <(grep '  /etc/' before) -
