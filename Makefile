VERSION := 0.1
BUILD ?= build
PREFIX ?= /usr/local
LAYER_DIRECTORY ?= $(PREFIX)/lib/gpunice

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla
DEFINES := -I. -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -DLAYER_DIRECTORY='"$(LAYER_DIRECTORY)"'
ALL_CFLAGS = -std=gnu17 -fPIC -fvisibility=hidden -pthread $(WARNINGS) $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all) $(DEFINES) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $(filter %.o %.a,$^)
LIBRARIES := -lOpenCL

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1))
MAINS := $(call objects,service/*/main.c)
LAYER_OBJECTS := $(call objects,kernels/common/*.c kernels/control/*.c kernels/layer/*.c)
CORE_OBJECTS := $(filter-out $(MAINS),$(call objects,service/*/*.c kernels/*/*.c))
C_FILES := $(wildcard $(addsuffix /*.[ch],service/* kernels/* tests/*))
SHELL_FILES := $(wildcard .ci/run tools/*.sh tests/*.sh tests/*/*.sh)

.PHONY: all clean demo test test-unit test-opencl test-sanitizers test-clients test-programs bench gpu-check \
	lint format
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/gpunice $(BUILD)/libgpunice.so

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# The compiler does not see what EMBED_TEXT reads.
$(call objects,kernels/layer/source.c kernels/layer/probe.c kernels/demo/workload.c): $(wildcard kernels/*/*.cl)

$(BUILD)/obj/core.a: $(CORE_OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/gpunice: $(BUILD)/obj/service/cli/main.o $(BUILD)/obj/core.a
	$(LINK) $(LIBRARIES)

# Its thread and the driver's callbacks outlive a dlclose.
$(BUILD)/libgpunice.so: $(LAYER_OBJECTS)
	$(LINK) -shared -Wl,-z,nodelete $(if $(SANITIZE),,-Wl,-z,defs)

clean:
	$(RM) -r $(BUILD)

# Tests

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
OPENCL_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/opencl/test_*.c))
TEST_LAYERS := $(addprefix $(BUILD)/tests/model/,engine.so spy.so quirks.so)
TEST_SUPPORT := $(call objects,$(filter-out tests/unit/test_% tests/opencl/test_%, \
	$(wildcard tests/unit/*.c tests/opencl/*.c)))

$(BUILD)/obj/test-support.a: $(TEST_SUPPORT)
	$(RM) $@
	$(AR) qcs $@ $^

$(UNIT_TESTS) $(OPENCL_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/test-support.a $(BUILD)/obj/core.a
	@mkdir -p $(@D)
	$(LINK) $(LIBRARIES) -lcmocka

$(BUILD)/tests/bench/load: $(BUILD)/obj/tests/bench/load.o $(BUILD)/obj/core.a
	@mkdir -p $(@D)
	$(LINK) $(LIBRARIES)

$(TEST_LAYERS): $(BUILD)/%.so: $(BUILD)/obj/%.o $(call objects,tests/model/test_layer.c kernels/common/*.c)
	@mkdir -p $(@D)
	$(LINK) -shared

test-programs: all $(UNIT_TESTS) $(OPENCL_TESTS) $(TEST_LAYERS) $(BUILD)/tests/bench/load

-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
