VERSION := 0.2
BUILD ?= build
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
LAYER_DIRECTORY ?= $(LIBDIR)/gpunice
DOCUMENTATION_DIRECTORY ?= $(PREFIX)/share/doc/gpunice
ZSH_DIRECTORY ?= $(PREFIX)/share/zsh/site-functions
# systemd looks under these two prefixes alone.
SYSTEMD_PREFIX := $(or $(filter /usr,$(PREFIX)),/usr/local)
UNIT_DIRECTORY ?= $(SYSTEMD_PREFIX)/lib/systemd/system
USER_UNIT_DIRECTORY ?= $(SYSTEMD_PREFIX)/lib/systemd/user
ENVIRONMENT_DIRECTORY ?= $(SYSTEMD_PREFIX)/lib/environment.d
CATALOG_DIRECTORY ?= $(SYSTEMD_PREFIX)/lib/systemd/catalog
# So does the Vulkan loader.
VULKAN_DIRECTORY ?= $(SYSTEMD_PREFIX)/share/vulkan/implicit_layer.d
# D-Bus, polkit and Debian's PAM tool look nowhere else.
BUS_POLICY_DIRECTORY ?= /usr/share/dbus-1/system.d
POLKIT_DIRECTORY ?= /usr/share/polkit-1/actions
PAM_PROFILE_DIRECTORY ?= /usr/share/pam-configs

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
PACKAGES := libdrm libsystemd inih json-c sqlite3 wayland-client xcb xcb-randr xcb-sync xcb-res
DEFINES := -I. -isystem $(BUILD) -isystem $(BUILD)/obj \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) 2>/dev/null --cflags $(PACKAGES))) \
	-D_GNU_SOURCE -DVERSION='"$(VERSION)"' -DLAYER_DIRECTORY='"$(LAYER_DIRECTORY)"' \
	-DBINARY_DIRECTORY='"$(PREFIX)/bin"'
ALL_CFLAGS = -std=gnu17 -fPIC -fvisibility=hidden -pthread $(WARNINGS) $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all) $(DEFINES) \
	$(filter-out $(UNWANTED),$(CPPFLAGS) $(CFLAGS))
ALL_LDFLAGS = $(filter-out $(UNWANTED),$(LDFLAGS)) -Wl,--as-needed
LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^)
# What loads into programs has to work in an older container. These flags make it need libgcc_s, or a glibc after 2.34.
$(BUILD)/obj/kernels/%.o $(BUILD)/generated/vulkan.o $(BUILD)/libgpunice%.so $(BUILD)/libgpunice.so: \
	UNWANTED := -fexceptions -mtls-dialect=gnu2 %,pack-relative-relocs %,mark-plt
LIBRARIES = -lOpenCL $(shell $(PKG_CONFIG) --libs $(PACKAGES) ncursesw)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))
sources_in = $(wildcard $(addsuffix /*.c,$1) $(addsuffix /*/*.c,$1))
parts_of = $(call objects,$(filter-out %/main.c $2,$(call sources_in,$1)))
C_FILES := $(wildcard $(foreach top,cli service lib drm kernels base tests,$(top)/*.[ch] $(top)/*/*.[ch] $(top)/*/*/*.[ch]))
# With the version in its name, so that a front end never gets the core of another copy of gpunice.
CORE := $(BUILD)/libgpunice-core-$(VERSION).so
VULKAN_LAYER := $(BUILD)/libgpunice-vulkan.so $(BUILD)/vulkan/implicit_layer.d/gpunice.json
VULKAN_REGISTRY ?= /usr/share/vulkan/registry/vk.xml
MANUALS := $(patsubst %.scd,$(BUILD)/%.in,$(if $(shell command -v scdoc),$(wildcard man/*.scd)))
SHELL_FILES := $(wildcard .ci/run completion/*.bash debian/p* tools/*.sh tests/*.sh tests/*/*.sh \
	units/*.sh.in units/slurm-*.in tests/integrations/stage-packages tests/runtimes/fetch tests/runtimes/with \
	packaging/PKGBUILD packaging/*.install tests/portable/in-debian tests/clients/denoise tools/bundle/* \
	$(addprefix tests/vm/,run build-image image/init image/customize guest/* cases/*))
# The test driver is kernel code, which clang-tidy cannot read without the kernel's headers.
TIDY_CHECKS := $(addprefix tidy-,$(filter-out tests/vm/simgpu/simgpu_%,$(filter %.c,$(C_FILES))))

.PHONY: all clean install uninstall deb rpm pacman demo format fuzz gpu-check gpu-bundle vm-stage FORCE \
	lint $(addprefix lint-,packages shell format layout python) $(TIDY_CHECKS) \
	test $(addprefix test-,programs unit opencl vulkan cuda intel runtimes install sanitizers clients vm) \
	$(addprefix test-,package portable arm64 integrations desktops) \
	bench bench-layer bench-vulkan bench-cuda bench-tune bench-service bench-queue
.SECONDARY:
.DELETE_ON_ERROR:

BUILD_PACKAGES := gcc libc6-dev pkgconf opencl-c-headers ocl-icd-opencl-dev libdrm-dev libsystemd-dev libinih-dev \
	libjson-c-dev libsqlite3-dev libncurses-dev libwayland-dev wayland-protocols libxcb-sync-dev \
	libxcb-randr0-dev libxcb-res0-dev libvulkan-dev glslang-tools spirv-headers python3
ifneq ($(filter all install,$(or $(MAKECMDGOALS),all)),)
MISSING := $(shell CC='$(subst ',,$(CC) $(CPPFLAGS) $(CFLAGS))' PKG_CONFIG='$(PKG_CONFIG)' \
	tools/missing-packages.sh $(BUILD_PACKAGES))
$(if $(MISSING),$(error $(MISSING)))
endif

all: $(addprefix $(BUILD)/,gpunice gpuniced gpunice-agent gpunice-canary libgpunice.so) $(VULKAN_LAYER) $(MANUALS)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Shaders and other texts, as the initializers of arrays.
COMPILE_SHADER = glslangValidator --quiet -V -x $(SHADER_FLAGS) -o $@ $<
$(BUILD)/obj/%.spv.inc: %.comp
	@mkdir -p $(@D)
	$(COMPILE_SHADER)

$(BUILD)/obj/%.inc: %
	@mkdir -p $(@D)
	od -An -v -tx1 $< | sed 's/ /\\x/g; s/.*/"&"/' >$@

define depend_on_included
$(call objects,$1) tidy-$1: $(addprefix $(BUILD)/obj/,$(shell sed -n 's/^#include "\(.*\.inc\)"/\1/p' $1))
endef
$(foreach file,$(shell grep -l '\.inc"' $(C_FILES)),$(eval $(call depend_on_included,$(file))))

# So that "make; make install PREFIX=/usr" installs programs that look in the right place.
$(call objects,$(shell grep -rlE --include='*.c' '(LAYER|BINARY)_DIRECTORY' cli service lib)): $(BUILD)/obj/layer-directory
$(BUILD)/obj/layer-directory: FORCE
	@mkdir -p $(@D)
	@echo '$(PREFIX) $(LAYER_DIRECTORY)' | cmp -s - $@ || echo '$(PREFIX) $(LAYER_DIRECTORY)' >$@

# The agent's Wayland protocols.
PROTOCOLS := $(addprefix $(BUILD)/generated/,ext-idle-notify-v1 kde-idle)
vpath %.xml service/agent $(shell $(PKG_CONFIG) 2>/dev/null --variable=pkgdatadir wayland-protocols)/staging/ext-idle-notify
$(call objects,service/agent/wayland.c) tidy-service/agent/wayland.c: $(PROTOCOLS:=.h)
$(PROTOCOLS:=.h): $(BUILD)/generated/%.h: %.xml
	@mkdir -p $(@D)
	wayland-scanner client-header $< $@
$(PROTOCOLS:=.o): $(BUILD)/generated/%.o: %.xml
	@mkdir -p $(@D)
	wayland-scanner private-code $< $(@:.o=.c)
	$(CC) $(ALL_CFLAGS) -c -o $@ $(@:.o=.c)

# An archive for each part. A program lists its own, and those below it.
$(BUILD)/obj/cli.a: $(call parts_of,cli)
$(BUILD)/obj/service.a: $(call parts_of,service,service/agent/%)
$(BUILD)/obj/agent.a: $(call parts_of,service/agent) $(PROTOCOLS:=.o)
$(BUILD)/obj/lib.a: $(call parts_of,lib)
$(BUILD)/obj/drm.a: $(call parts_of,drm)
$(BUILD)/obj/kernels.a: $(call parts_of,kernels/workload kernels/icd kernels/control)
$(BUILD)/obj/opencl.a: $(call parts_of,kernels/opencl)
$(BUILD)/obj/core.a: $(call parts_of,kernels/core)
SHARED_PARTS := $(patsubst %,$(BUILD)/obj/%.a,lib drm kernels)
ALL_PARTS := $(patsubst %,$(BUILD)/obj/%.a,cli service agent opencl core) $(SHARED_PARTS)

$(BUILD)/obj/%.a:
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/gpunice: $(BUILD)/obj/cli/main.o $(BUILD)/obj/cli.a $(SHARED_PARTS)
$(BUILD)/gpuniced: $(BUILD)/obj/service/main.o $(BUILD)/obj/service.a $(SHARED_PARTS)
$(BUILD)/gpunice-agent: $(BUILD)/obj/service/agent/main.o $(BUILD)/obj/agent.a $(SHARED_PARTS)
$(BUILD)/gpunice-canary: $(BUILD)/obj/service/canary/main.o $(SHARED_PARTS)
$(addprefix $(BUILD)/,gpunice gpuniced gpunice-agent gpunice-canary):
	$(LINK) $(LIBRARIES)

# What loads into programs. The worker and a driver's callbacks outlive a dlclose.
LINK_LIBRARY = $(LINK) -shared -Wl,-z,nodelete $(if $(SANITIZE),,-Wl,-z,defs)
LINK_FRONT_END = $(LINK_LIBRARY) $(CORE) -Wl,-rpath,'$$ORIGIN'

$(call parts_of,kernels/core): ALL_CFLAGS += -fvisibility=default
$(CORE): $(call parts_of,kernels/core kernels/control) kernels/core/exports.map
	$(LINK_LIBRARY) -Wl,-soname,$(@F) -Wl,--version-script,kernels/core/exports.map

$(BUILD)/libgpunice.so: $(call parts_of,kernels/opencl kernels/icd) $(BUILD)/obj/kernels.a $(CORE)
	$(LINK_FRONT_END)

# It is unloaded from a program that has no limits, and otherwise keeps itself.
$(BUILD)/libgpunice-vulkan.so: $(call parts_of,kernels/vulkan) $(BUILD)/generated/vulkan.o $(BUILD)/obj/kernels.a $(CORE)
	$(filter-out %nodelete,$(LINK_FRONT_END))

$(BUILD)/generated/vulkan.o: kernels/vulkan/generate.py $(VULKAN_REGISTRY) $(wildcard kernels/vulkan/*.h kernels/co*/*.h)
	@mkdir -p $(@D)
	python3 $< $(VULKAN_REGISTRY) >$(@:.o=.c)
	$(CC) $(ALL_CFLAGS) -c -o $@ $(@:.o=.c)

$(BUILD)/vulkan/implicit_layer.d/gpunice.json: units/gpunice-vulkan.json.in
	@mkdir -p $(@D)
	sed 's|@LAYER_DIRECTORY@|../..|' $< >$@

CUDA_FRONT_END := $(call objects,kernels/cuda/*.c) $(BUILD)/obj/kernels.a $(CORE)
all: $(addprefix $(BUILD)/libgpunice-,cuda.so hip.so audit.so)

# Only its name is used: see lib/cuda/links.h.
$(BUILD)/obj/libgpunice-cuda-driver.so:
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-soname,$(@F) -o $@ -x c /dev/null

$(BUILD)/libgpunice-cuda.so: $(call objects,kernels/cuda/nvidia/*.c) $(CUDA_FRONT_END) $(BUILD)/obj/libgpunice-cuda-driver.so
	$(LINK_FRONT_END) -Wl,-Bsymbolic,-z,separate-code,-soname,libcuda.so.1,-rpath,'$$ORIGIN/gpunice' \
		-Wl,--no-as-needed $(lastword $^)

$(BUILD)/libgpunice-hip.so: kernels/cuda/hip/dlsym.S $(call objects,kernels/cuda/hip/*.c) $(CUDA_FRONT_END)
	$(LINK_FRONT_END) -Wl,-Bsymbolic $<

# It has a namespace of its own in the program, where no sanitizer can run.
$(BUILD)/libgpunice-audit.so: kernels/cuda/audit/audit.c kernels/control/handover.h
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -fno-sanitize=all $(ALL_LDFLAGS) -shared -o $@ $<

$(BUILD)/man/%.in: man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

clean:
	$(RM) -r $(BUILD)

# Installing

INSTALLER = $(foreach name,BUILD CORE DESTDIR PREFIX LAYER_DIRECTORY DOCUMENTATION_DIRECTORY UNIT_DIRECTORY \
	USER_UNIT_DIRECTORY ENVIRONMENT_DIRECTORY CATALOG_DIRECTORY BUS_POLICY_DIRECTORY \
	POLKIT_DIRECTORY PAM_PROFILE_DIRECTORY VULKAN_DIRECTORY ZSH_DIRECTORY MANUALS,$(name)='$($(name))') tools/install.sh

install: all
	@$(INSTALLER) install

uninstall:
	@$(INSTALLER) uninstall

deb:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) build-essential debhelper scdoc
	@tools/package.sh deb $(BUILD) $(VERSION)

rpm:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) rpm scdoc
	@tools/package.sh rpm $(BUILD) $(VERSION)

pacman:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) makepkg pacman-package-manager libarchive-tools fakeroot scdoc
	@tools/package.sh pacman $(BUILD) $(VERSION)

# Tests

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
OPENCL_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/opencl/test_*.c))
VM_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/vm/programs/*.c) tests/model/bus-peer.c)
VM_LIBRARIES := $(BUILD)/tests/vm/test-nvml.so $(BUILD)/tests/model/quirks.so
TEST_LAYERS := $(addprefix $(BUILD)/tests/model/,engine.so spy.so quirks.so)
TEST_SUPPORT := $(call objects,$(filter-out tests/unit/test_% tests/opencl/test_%, \
	$(wildcard tests/unit/*.c tests/opencl/*.c)))

$(BUILD)/obj/test-support.a: $(TEST_SUPPORT)

$(BUILD)/tests/unit/test_vulkan: $(call objects,kernels/vulkan/spirv.c kernels/vulkan/replay.c)
$(UNIT_TESTS) $(OPENCL_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/test-support.a $(ALL_PARTS)
	@mkdir -p $(@D)
	$(LINK) $(LIBRARIES) -lcmocka

$(addprefix $(BUILD)/tests/,bench/load bench/odd model/steer package/list-keys) $(VM_PROGRAMS): \
		$(BUILD)/%: $(BUILD)/obj/%.o $(ALL_PARTS)
	@mkdir -p $(@D)
	$(LINK) $(LIBRARIES)

$(TEST_LAYERS): $(BUILD)/%.so: $(BUILD)/obj/%.o $(call objects,tests/model/test_layer.c kernels/icd/*.c)
	@mkdir -p $(@D)
	$(LINK) -shared

$(BUILD)/tests/model/runtime.so: $(BUILD)/obj/tests/model/runtime.o
	@mkdir -p $(@D)
	$(LINK) -shared

$(BUILD)/tests/model/i915.so: $(call objects,tests/model/i915*.c)
	@mkdir -p $(@D)
	$(LINK) -shared

$(BUILD)/tests/model/libnvidia-ml.so.1: $(call objects,tests/model/nvml.c)
$(BUILD)/tests/vm/test-nvml.so: $(call objects,tests/vm/simgpu/nvml.c)
$(BUILD)/tests/model/libnvidia-ml.so.1 $(BUILD)/tests/vm/test-nvml.so:
	@mkdir -p $(@D)
	$(LINK) -shared

VULKAN_LOAD := $(BUILD)/tests/vulkan/load
VULKAN_LAYERS := $(foreach kind,so json,$(patsubst %,$(BUILD)/tests/model/vulkan/%.$(kind),engine quirks))

%/count.spv.inc: SHADER_FLAGS := -DREADS_COUNT
%/count_new.spv.inc: SHADER_FLAGS := -DREADS_COUNT --target-env vulkan1.2
%/atomic.spv.inc: SHADER_FLAGS := -DATOMIC
$(BUILD)/obj/tests/vulkan/%.spv.inc: tests/vulkan/mix.comp
	@mkdir -p $(@D)
	$(COMPILE_SHADER)

$(VULKAN_LOAD): $(call objects,tests/vulkan/*.c kernels/workload/*.c kernels/icd/*.c)
	@mkdir -p $(@D)
	$(LINK) -lvulkan -lOpenCL

$(BUILD)/tests/model/vulkan/%.so: $(BUILD)/obj/tests/model/vulkan/%.o $(call objects,tests/model/vulkan/layer.c)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,nodelete

$(BUILD)/tests/model/vulkan/%.json: tests/model/vulkan/layer.json.in
	@mkdir -p $(@D)
	sed s/@NAME@/$*/ $< >$@

test-programs: $(VULKAN_LOAD) $(VULKAN_LAYERS) $(BUILD)/tests/model/steer

CUDA_TESTS := $(BUILD)/tests/cuda
CUDA_PROGRAMS := $(addprefix $(CUDA_TESTS)/,libcuda.so.1 old/libcuda.so.1 libamdhip64.so.5 client loader next.so \
	linked-cuda linked-hip plug-in.so libnvidia-opencl.so.1 cuda-plug-in.so cudart)
STAND_IN_GPU := $(call objects,tests/cuda/gpu*.c)

$(CUDA_TESTS)/old/libcuda.so.1: private CUDA_FLAGS = -DOLD_DRIVER
$(CUDA_TESTS)/libamdhip64.so.5: private CUDA_FLAGS = -Wl,--version-script,tests/cuda/libamdhip64.map
$(CUDA_TESTS)/linked-cuda: private CUDA_FLAGS = -DCUDA
$(CUDA_TESTS)/libnvidia-opencl.so.1 $(CUDA_TESTS)/cuda-plug-in.so: private CUDA_FLAGS = -DCUDA -DOPENCL -lOpenCL
$(CUDA_TESTS)/libcuda.so.1 $(CUDA_TESTS)/old/libcuda.so.1: tests/cuda/libcuda.c $(STAND_IN_GPU)
$(CUDA_TESTS)/libamdhip64.so.5: tests/cuda/libamdhip64.c $(STAND_IN_GPU)
$(CUDA_TESTS)/client: $(call objects,tests/cuda/api.c tests/cuda/client*.c) $(BUILD)/obj/kernels.a
$(CUDA_TESTS)/loader: tests/cuda/loader.c
$(CUDA_TESTS)/next.so: tests/cuda/next.c
$(CUDA_TESTS)/cudart: tests/cuda/cudart.c
$(addprefix $(CUDA_TESTS)/,linked-cuda libnvidia-opencl.so.1 cuda-plug-in.so): tests/cuda/linked.c $(CUDA_TESTS)/libcuda.so.1
$(CUDA_TESTS)/linked-hip $(CUDA_TESTS)/plug-in.so: tests/cuda/linked.c $(CUDA_TESTS)/libamdhip64.so.5
$(CUDA_PROGRAMS):
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(if $(findstring .so,$(@F)),-shared -Xlinker -soname=$(@F)) -o $@ $^ $(CUDA_FLAGS)

test-cuda:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(CUDA_PACKAGES)
	@$(SUBMAKE) all $(CUDA_PROGRAMS) $(TEST_LAYERS)
	@tests/run.sh $(BUILD) cuda

bench-cuda:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	@$(SUBMAKE) all $(CUDA_PROGRAMS)
	@tests/bench/cuda.sh $(BUILD)

test-programs: $(CUDA_PROGRAMS)
test-programs: $(BUILD)/tests/model/libnvidia-ml.so.1
test-programs: all $(UNIT_TESTS) $(OPENCL_TESTS) $(TEST_LAYERS) $(BUILD)/tests/bench/load $(BUILD)/tests/bench/odd \
	$(BUILD)/tests/model/runtime.so $(BUILD)/tests/model/i915.so \
	$(BUILD)/tests/model/bus-peer $(addprefix $(BUILD)/tests/vm/programs/,notification-server slice-watcher)

# These install what they need, and then build in a second make, which finds the new headers.
INSTALL_PACKAGES := tools/install-packages.sh
VM_PACKAGES := $(BUILD_PACKAGES) mesa-vulkan-drivers qemu-system-x86 mmdebstrap e2fsprogs kmod xz-utils fakeroot make libelf1
INTEL_PACKAGES := libllvm14 libclang-cpp14
CLIENT_PACKAGES := ffmpeg hashcat clblast-tests piglit python3-pyopencl clpeak
VULKAN_PACKAGES := mesa-vulkan-drivers vulkan-validationlayers
CUDA_PACKAGES := libamdhip64-5 ffmpeg umockdev strace procps pocl-opencl-icd
TEST_PACKAGES := $(BUILD_PACKAGES) $(CUDA_PACKAGES) $(VULKAN_PACKAGES) libcmocka-dev pocl-opencl-icd mesa-opencl-icd procps tmux bsdutils dbus \
	systemd-journal-remote umockdev strace jq vulkan-tools xvfb xauth bubblewrap sway xvfb x11-xserver-utils $(INTEL_PACKAGES) $(CLIENT_PACKAGES)
MANUAL_PACKAGES := scdoc man-db bash-completion zsh
LINT_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev clang-format clang-tidy shellcheck mypy
SUBMAKE = $(MAKE) --no-print-directory -s -j$(shell nproc)

demo:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)
	@$(SUBMAKE) all $(BUILD)/tests/model/engine.so
	@tools/demo.sh $(BUILD)

# The guest is built on the core that the other tests leave idle.
test:
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES) $(MANUAL_PACKAGES) $(VM_PACKAGES)
	@$(SUBMAKE) test-programs
	@trap wait EXIT; chrt --idle 0 tests/vm/build-image >/dev/null & \
		$(MAKE) --no-print-directory test-unit test-opencl test-vulkan test-cuda test-intel test-install test-sanitizers && \
		tests/clients/test_clients.sh $(BUILD)
	@$(MAKE) --no-print-directory test-vm

test-unit: $(UNIT_TESTS)
	@tests/run.sh $(BUILD) unit

test-opencl: test-programs
	@tests/run.sh $(BUILD) pocl rusticl cli

test-vulkan:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(VULKAN_PACKAGES) pocl-opencl-icd jq
	@$(SUBMAKE) all $(VULKAN_LOAD) $(VULKAN_LAYERS) $(TEST_LAYERS) $(BUILD)/tests/model/steer $(BUILD)/tests/bench/load
	@tests/run.sh $(BUILD) vulkan

test-intel:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(INTEL_PACKAGES)
	@$(SUBMAKE) all $(BUILD)/tests/model/i915.so $(BUILD)/tests/bench/load
	@tests/run.sh $(BUILD) intel-gpu

test-runtimes:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(VULKAN_PACKAGES) libcmocka-dev mmdebstrap
	@$(SUBMAKE) test-programs
	@tests/run.sh $(BUILD) $(or $(RUNTIMES),pocl-7 rusticl-25 intel-cpu)

test-sanitizers:
	@$(SUBMAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined test-programs
	@$(SUBMAKE) BUILD=$(BUILD)/tsan SANITIZE=thread test-programs
	@TEST_CACHE=$(abspath $(BUILD))/cache tests/run.sh $(BUILD)/asan unit pocl cli vulkan-results cuda-safety
	@TEST_CACHE=$(abspath $(BUILD))/cache tests/run.sh $(BUILD)/tsan threads vulkan-threads cuda-threads

# What the guest gets: the product as "make install" leaves it, and the programs that test it.
vm-stage:
	@$(INSTALL_PACKAGES) $(VM_PACKAGES)
	@$(RM) -r $(BUILD)/stage
	@$(SUBMAKE) install $(VM_PROGRAMS) $(VM_LIBRARIES) $(VULKAN_LOAD) $(CUDA_PROGRAMS) DESTDIR=$(abspath $(BUILD))/stage
	@install -D -t $(BUILD)/stage/usr/local/bin $(VM_PROGRAMS)
	@install -D -t $(BUILD)/stage/usr/local/lib $(VM_LIBRARIES)
	@install $(CUDA_TESTS)/client $(BUILD)/stage/usr/local/bin/cuda-client
	@install -D -t $(BUILD)/stage/usr/local/lib/cuda $(CUDA_TESTS)/libcuda.so.1
	@install $(VULKAN_LOAD) $(BUILD)/stage/usr/local/bin/vulkan-load
	@install -D -t $(BUILD)/stage/usr/local/lib/vulkan $(addprefix $(shell $(PKG_CONFIG) --variable libdir vulkan)/,libvulkan.so.1 libvulkan_lvp.so)

test-vm: vm-stage
	@tests/vm/run --stage $(BUILD)/stage --results $(BUILD)/vm $(CASES)

test-integrations: vm-stage
	@tests/integrations/stage-packages $(BUILD)/integrations
	@GPUNICE_VM_TIMEOUT=3600 tests/vm/run --stage $(BUILD)/stage --stage $(BUILD)/integrations \
		--results $(BUILD)/vm $(or $(CASES),tests/integrations/*.sh)

test-install:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) pocl-opencl-icd $(MANUAL_PACKAGES)
	@$(SUBMAKE) all $(BUILD)/tests/bench/load $(BUILD)/tests/package/list-keys
	@tests/package/test_install.sh $(BUILD)
	@tests/package/test_manual.sh $(BUILD)

test-portable:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(VULKAN_PACKAGES) pocl-opencl-icd jq git mmdebstrap rpmlint clang
	@$(SUBMAKE) all $(BUILD)/tests/bench/load $(VULKAN_LOAD) $(CUDA_PROGRAMS)
	@tests/portable/test_portable.sh $(BUILD)

# Needs "dpkg --add-architecture arm64". test-portable runs it on a Debian of its own.
ARM64_LIBRARIES := $(filter-out libvulkan-dev,$(filter %-dev,$(BUILD_PACKAGES))) libcmocka-dev
test-arm64:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(ARM64_LIBRARIES:=:arm64) pkgconf:arm64 gcc-aarch64-linux-gnu qemu-user
	@$(SUBMAKE) BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar PKG_CONFIG=aarch64-linux-gnu-pkg-config \
		all $(patsubst $(BUILD)/%,$(BUILD)/arm64/%,$(UNIT_TESTS) $(CUDA_PROGRAMS))
	@tools/check-libraries.sh $(BUILD)/arm64/libgpunice*.so
	@tests/run.sh $(BUILD)/arm64 arm64

test-package: deb
	@$(INSTALL_PACKAGES) $(VM_PACKAGES) lintian
	@lintian --allow-root --fail-on error,warning $(BUILD)/deb/*.changes
	@$(SUBMAKE) $(BUILD)/tests/bench/load $(BUILD)/tests/vm/programs/opencl-client
	@tests/package/run.sh $(BUILD)

test-clients:
	@$(INSTALL_PACKAGES) $(TEST_PACKAGES) darktable oclgrind vulkan-tools xvfb xauth mmdebstrap
	@$(SUBMAKE) test-programs
	@tests/clients/test_vulkan_clients.sh $(BUILD); status=$$?; \
		tests/clients/test_cuda_clients.sh $(BUILD) || status=1; \
		FULL=1 tests/clients/test_clients.sh $(BUILD) && exit $$status

bench:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) tmux procps dbus pocl-opencl-icd time
	@$(SUBMAKE) all $(TEST_LAYERS) $(BUILD)/tests/bench/load $(BUILD)/tests/model/bus-peer
	@tests/bench/incidents.sh $(BUILD)
	@$(MAKE) --no-print-directory bench-layer bench-vulkan bench-cuda
	@tests/bench/top.sh $(BUILD)
	@tests/bench/doctor.sh $(BUILD)
	@$(MAKE) --no-print-directory bench-tune bench-service bench-queue

bench-layer:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(INTEL_PACKAGES) pocl-opencl-icd mesa-opencl-icd ffmpeg dbus-daemon
	@$(SUBMAKE) all $(TEST_LAYERS) $(addprefix $(BUILD)/tests/,bench/load bench/odd model/i915.so)
	@tests/bench/desktops.sh $(BUILD); status=$$?; tests/bench/bench.sh $(BUILD) || status=1; \
		tests/runtimes/with $(BUILD) intel-gpu tests/bench/intel.sh $(BUILD) && exit $$status

bench-vulkan:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) $(VULKAN_PACKAGES) jq
	@$(SUBMAKE) all $(VULKAN_LOAD) $(VULKAN_LAYERS)
	@tests/bench/vulkan.sh $(BUILD)

bench-tune:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) pocl-opencl-icd dbus-daemon
	@$(SUBMAKE) all $(TEST_LAYERS) $(BUILD)/tests/bench/load $(BUILD)/tests/vm/programs/cycler
	@tests/bench/tune.sh $(BUILD)

bench-service: vm-stage
	@GPUNICE_VM_GUESTS=1 tests/vm/run --stage $(BUILD)/stage --results $(BUILD)/vm \
		tests/bench/service.sh tests/bench/drivers.sh tests/bench/watchdog.sh tests/bench/crowd.sh tests/bench/usage.sh
	@cat $(BUILD)/vm/service.log $(BUILD)/vm/drivers.log $(BUILD)/vm/watchdog.log $(BUILD)/vm/crowd.log \
		$(BUILD)/vm/usage.log

test-desktops:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) dbus xvfb xdotool sway wtype kwin-wayland mutter mpv
	@$(SUBMAKE) all $(BUILD)/tests/model/bus-peer
	@tests/desktops/test_desktops.sh $(BUILD)

FUZZERS := $(basename $(wildcard tests/fuzz/*.c))

$(addprefix $(BUILD)/,$(FUZZERS)): $(BUILD)/%: $(BUILD)/obj/%.o $(ALL_PARTS)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(LIBRARIES)

fuzz:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) clang libclang-rt-dev
	@$(SUBMAKE) CC=clang BUILD=$(BUILD)/fuzz SANITIZE=address,undefined,fuzzer-no-link \
		$(addprefix $(BUILD)/fuzz/,$(FUZZERS))
	@tests/fuzz/run.sh $(BUILD)/fuzz

bench-queue: vm-stage
	@GPUNICE_VM_TIMEOUT=3100 tests/vm/run --stage $(BUILD)/stage --results $(BUILD)/vm tests/bench/queue.sh
	@cat $(BUILD)/vm/queue.log

BUNDLED := $(CORE) $(addprefix $(BUILD)/,gpunice libgpunice.so libgpunice-vulkan.so tests/bench/load tests/vulkan/load \
	libgpunice-cuda.so libgpunice-hip.so tests/cuda/client \
	tests/model/spy.so tests/model/quirks.so $(addprefix tests/opencl/test_,geometry queues transfers programs))

gpu-bundle:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) libcmocka-dev binutils
	@$(SUBMAKE) all $(BUNDLED)
	@tools/bundle/pack $(BUILD) $(BUNDLED)

gpu-check:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES) libcmocka-dev
	@$(SUBMAKE) all $(BUNDLED)
	@tests/gpu-check.sh $(BUILD) $(BUILD)/gpunice-report.txt

lint-packages:
	@$(INSTALL_PACKAGES) $(LINT_PACKAGES)

lint: lint-packages
	@$(SUBMAKE) --keep-going lint-layout lint-python lint-shell lint-format $(TIDY_CHECKS)

lint-layout:
	tools/check-layout.sh

lint-python:
	mypy --strict --cache-dir $(BUILD)/mypy --ignore-missing-imports kernels/vulkan/generate.py tests/cuda/frameworks.py

lint-shell:
	shellcheck -x $(SHELL_FILES)

lint-format:
	clang-format --dry-run --Werror $(C_FILES)

$(TIDY_CHECKS): tidy-%:
	clang-tidy --quiet $* -- -std=gnu17 -fno-caret-diagnostics $(WARNINGS) $(DEFINES)

format:
	clang-format -i $(C_FILES)

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
