# shellcheck shell=bash
# A stand-in for /sys, for gpunice top and gpunice status. Set GPUNICE_SYSFS to its directory first.

# set_sensors GPU FILE=VALUE...: a reader sees the old value or the new, never an empty file.
set_sensors() {
	local pair file

	for pair in "${@:2}"; do
		file=$GPUNICE_SYSFS/devices/$1/${pair%%=*}
		[[ -d ${file%/*} ]] || mkdir -p "${file%/*}"
		if [[ -e $file ]]; then
			echo "${pair#*=}" >"$file.new" && mv "$file.new" "$file"
		else
			echo "${pair#*=}" >"$file"
		fi
	done
}

# add_gpu GPU DRIVER CARD_NUMBER [FILE=VALUE...]
add_gpu() {
	local device=$GPUNICE_SYSFS/devices/$1 nodes=("card$3" "renderD$((128 + $3))") node

	mkdir -p "$GPUNICE_SYSFS/class/drm" "${nodes[@]/#/$device/drm/}"
	set_sensors "$1" power/runtime_status=active "${@:4}"
	ln -s "../../bus/pci/drivers/$2" "$device/driver"
	for node in "${nodes[@]}"; do
		ln -s ../.. "$device/drm/$node/device"
		ln -s "../../devices/$1/drm/$node" "$GPUNICE_SYSFS/class/drm/"
	done
}

# add_radeon GPU CARD_NUMBER: 92% busy at 129 of 250 W.
add_radeon() {
	add_gpu "$1" amdgpu "$2" gpu_busy_percent=92 mem_busy_percent=20 mem_info_vram_used=5368709120 \
		mem_info_vram_total=8589934592 hwmon/hwmon0/{power1_average=129000000,power1_cap=250000000} \
		hwmon/hwmon0/{temp1_input=67000,temp1_crit=100000,freq1_input=1630000000}
}

# add_intel GPU CARD_NUMBER: an integrated one, which is never idle.
add_intel() {
	add_gpu "$1" i915 "$2" "drm/card$2"/{gt_act_freq_mhz=1300,gt/gt0/rc6_residency_ms=5000}
}
