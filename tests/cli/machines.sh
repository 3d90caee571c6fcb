# shellcheck shell=bash
# Machines in the format of umockdev-record, with only the attributes that matter. Each function prints.

# config PORT_TYPE DEVCAP2 DEVCTL2: a configuration space whose second capability is PCI Express.
# CONFIG_BYTES=64 ends it where the kernel does for all but root.
config() {
	local bytes
	printf -v bytes '%0104d40%022d0150%028d1000%x200%064d%02x%02x0000%02x00%0268d' \
		0 0 0 "$1" 0 $(($2 & 255)) $(($2 >> 8)) "$3" 0
	echo "H: config=${bytes:0:${CONFIG_BYTES:-256}*2}"
}

# pci PATH ID CLASS DRIVER LANES/MOST SPEED/MOST [LINE]...
pci() {
	printf '%s\n' "P: /devices/pci0000:00/$1" 'E: SUBSYSTEM=pci' "A: vendor=0x${2%:*}\\n" \
		"A: device=0x${2#*:}\\n" "A: class=0x$3\\n" "A: current_link_width=${5%/*}\\n" \
		"A: max_link_width=${5#*/}\\n" "A: current_link_speed=${6%/*} GT/s PCIe\\n" \
		"A: max_link_speed=${6#*/} GT/s PCIe\\n" "A: power/runtime_status=${POWER:-active}\\n" \
		${4:+"L: driver=../../../bus/pci/drivers/$4"} "${@:7}" ''
}

# bridge PATH ID LANES/MOST SPEED/MOST PORT_TYPE DEVCAP2 [DEVCTL2]
ROOT_PORT=4 UPSTREAM=5 DOWNSTREAM=6 ROUTES=0x40 COMPLETES=0x180
bridge() { pci "$1" "$2" 060400 pcieport "$3" "$4" "$(config "$5" "$6" "${7:-0}")"; }

# nodes PATH NUMBER CONNECTOR_STATUS [LINE OF THE CARD]...
nodes() {
	local drm=/devices/pci0000:00/$1/drm render=renderD$((128 + $2))

	printf '%s\n' "P: $drm/card$2" "N: dri/card$2=00" 'E: SUBSYSTEM=drm' "L: device=../../../${1##*/}" "${@:4}" '' \
		"P: $drm/card$2/card$2-DP-1" 'E: SUBSYSTEM=drm' "A: status=$3\\n" '' \
		"P: $drm/$render" "N: dri/$render=00" 'E: SUBSYSTEM=drm' "L: device=../../../${1##*/}" ''
}

# virtual SUBSYSTEM NAME [LINE]...: a device that is only there for its node or its attributes.
virtual() { printf '%s\n' "P: /devices/virtual/$1/$2" "E: SUBSYSTEM=$1" "${@:3}" ''; }

# kernel_log LINE...
kernel_log() { virtual mem kmsg "N: kmsg=$(printf '%s\n' "$@" | od -An -v -tx1 | tr -d ' \n' | tr a-f A-F)"; }

intel_laptop() {
	pci 0000:00:02.0 "${CHIP:-8086:9a49}" 030000 i915 0/255 Unknown/Unknown 'A: boot_vga=1\n'
	nodes 0000:00:02.0 0 connected 'A: engine/rcs0/preempt_timeout_ms=7500\n' \
		'A: engine/bcs0/preempt_timeout_ms=640\n' "A: engine/rcs0/heartbeat_interval_ms=${HEARTBEAT:-2500}\\n"
}

# hybrid_laptop ID DRIVER
hybrid_laptop() {
	intel_laptop
	POWER=suspended bridge 0000:00:01.0 8086:9a01 4/4 2.5/16.0 $ROOT_PORT $COMPLETES
	POWER=suspended pci 0000:00:01.0/0000:01:00.0 "$1" 030200 "$2" 4/16 2.5/16.0 "$(config 0 0 0)"
	nodes 0000:00:01.0/0000:01:00.0 1 disconnected
}

# vega PORT FIRST_BUS NUMBER LANES SPEED CONNECTOR_STATUS: the card has a switch of its own.
vega() {
	local path
	printf -v path '%s/0000:%02x:00.0' "$1" "$2"
	bridge "$path" 1022:1470 "$4/16" "$5/8.0" $UPSTREAM $ROUTES
	printf -v path '%s/0000:%02x:00.0' "$path" $(($2 + 1))
	bridge "$path" 1022:1471 16/16 8.0/8.0 $DOWNSTREAM $ROUTES
	printf -v path '%s/0000:%02x:00.0' "$path" $(($2 + 2))
	pci "$path" "${CHIP:-1002:687f}" 030000 amdgpu 16/16 8.0/8.0 "$(config 0 0 0)"
	nodes "$path" "$3" "$6"
}

# four_vegas BUS:FLAGS...: the cards that amdkfd has taken. Only 03:00.0 has atomics; 06:00.0 is on the
# chipset, 0b:00.0 behind a port that does not route them, and 11:00.0 behind a switch that blocks them.
four_vegas() {
	local switch card number=0 topology=('A: topology/nodes/0/properties=location_id 0\ndrm_render_minor 0\n')

	bridge 0000:00:01.0 8086:1901 16/16 8.0/8.0 $ROOT_PORT $COMPLETES
	vega 0000:00:01.0 0x01 0 16 8.0 connected
	bridge 0000:00:1c.0 8086:a290 1/1 5.0/5.0 $ROOT_PORT 0
	vega 0000:00:1c.0 0x04 1 1 5.0 disconnected
	bridge 0000:00:01.1 8086:1905 16/16 8.0/8.0 $ROOT_PORT $COMPLETES
	bridge "${switch:=0000:00:01.1/0000:07:00.0}" 10b5:8747 16/16 8.0/8.0 $UPSTREAM $ROUTES
	bridge "$switch/0000:08:08.0" 10b5:8747 16/16 8.0/8.0 $DOWNSTREAM 0
	vega "$switch/0000:08:08.0" 0x09 2 16 8.0 disconnected
	bridge 0000:00:01.2 8086:1909 16/16 8.0/8.0 $ROOT_PORT $COMPLETES
	switch=0000:00:01.2/0000:0d:00.0
	bridge "$switch" 10b5:8747 16/16 8.0/8.0 $UPSTREAM $ROUTES 0x80
	bridge "$switch/0000:0e:08.0" 10b5:8747 16/16 8.0/8.0 $DOWNSTREAM $ROUTES
	vega "$switch/0000:0e:08.0" 0x0f 3 16 8.0 disconnected
	for card; do
		number=$((number + 1))
		topology+=("A: topology/nodes/$number/properties=location_id $((0x${card%:*} << 8))\\ndomain 0\\n"
			"A: topology/nodes/$number/io_links/0/properties=type 2\\nflags ${card#*:}\\n")
	done
	virtual kfd kfd 'N: kfd=00' "${topology[@]}"
}

# desktop ID DRIVER: one card, on which the machine has booted. With no driver it has no nodes.
desktop() {
	pci 0000:00:03.0 "$1" 030000 "$2" 16/16 8.0/8.0 'A: boot_vga=1\n'
	[[ -z $2 ]] || nodes 0000:00:03.0 0 connected
}

nvidia_nodes() {
	virtual misc nvidiactl 'N: nvidiactl=00'
	virtual misc nvidia-uvm 'N: nvidia-uvm=00'
}

wsl() {
	pci 0000:00:00.0 1414:008e 030200 dxgkrnl 0/255 Unknown/Unknown
	virtual misc dxg 'N: dxg=00'
}

server_without_gpu() { pci 0000:00:1f.6 8086:15b8 020000 e1000e 0/255 Unknown/Unknown; }
