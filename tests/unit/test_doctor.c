/* Judgements on facts that tests/cli/test_doctor.sh cannot stage. */
#include "cli/doctor/judge.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fnmatch.h>

static struct gpu_facts gpus[3];
static struct runtime_facts runtime;
static struct facts facts;

/* Three Radeons, of which a runtime that gives no addresses lists none yet. */
static int reset(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(gpus); i++) {
		gpus[i] =
			(struct gpu_facts){ .gpu = { .driver = "amdgpu", .is_pci = true }, .path.count = 2 };
		gpus[i].path.devices[1].vendor = PCI_VENDOR_AMD;
		snprintf(gpus[i].gpu.name, sizeof(gpus[i].gpu.name), "gpu%zu", i);
	}
	runtime = (struct runtime_facts){ .file = "a.icd",
					  .library = "a.so",
					  .name = "a.icd libamdocl64.so",
					  .result.end = CHILD_RETURNED };
	facts = (struct facts){ .user = "ann",
				.gpus = gpus,
				.gpu_count = ARRAY_SIZE(gpus),
				.runtimes = &runtime,
				.runtime_count = 1,
				.layer_path = "/lib/libgpunice.so" };
	return 0;
}

static void list_a_gpu(void)
{
	const unsigned index = runtime.listing.inventory.count++;

	runtime.listing.inventory.devices[index] =
		(struct inventory_entry){ .vendor = PCI_VENDOR_AMD, .is_gpu = true };
	runtime.plain[index] = runtime.sliced[index] =
		(struct attempt){ .result.end = CHILD_RETURNED, .layer_joined = true, .slices = 4 };
}

/* "SEVERITY SUBJECT: CAUSE $ COMMAND" of the first finding with the id; empty if there is none. */
static struct phrase finding(const char *id)
{
	AUTO_PUT_JSON json_object *findings = judge(&facts);

	for (size_t i = 0; i < json_length(findings); i++) {
		const json_object *one = json_object_array_get_idx(findings, i);

		if (strcmp(json_get_text(one, "id"), id) == 0)
			return phrase("%s %s: %s $ %s", json_get_text(one, "severity"),
				      json_get_text(one, "subject") ?: "", json_get_text(one, "cause"),
				      json_get_text(one, "command") ?: "");
	}
	return (struct phrase){ "" };
}

static void assert_found(const char *id, const char *pattern)
{
	if (fnmatch(pattern, finding(id).text, 0) != 0)
		fail_msg("%s is '%s', not '%s'", id, finding(id).text, pattern);
}

TEST(gpus_without_addresses_are_counted)
{
	list_a_gpu();
	assert_int_equal(visibility_of(&facts, &gpus[0]), GPU_MAYBE_LISTED);
	gpus[0].kfd.is_left_out = gpus[2].kfd.is_left_out = true;
	assert_int_equal(visibility_of(&facts, &gpus[0]), GPU_UNLISTED);
	assert_int_equal(visibility_of(&facts, &gpus[1]), GPU_LISTED);
	list_a_gpu();
	list_a_gpu();
	assert_int_equal(visibility_of(&facts, &gpus[0]), GPU_LISTED);
	gpus[0].path.devices[1].vendor = PCI_VENDOR_INTEL;
	assert_int_equal(visibility_of(&facts, &gpus[0]), GPU_UNLISTED);
}

TEST(slicing_works_only_with_slices_and_equal_results)
{
	list_a_gpu();
	assert_found("slicing-works", "ok *4 slices*");
	runtime.sliced[0].slices = 1;
	assert_found("slicing-off", "warning *");
	runtime.sliced[0].checksum = 1;
	assert_found("slicing-wrong", "broken *");
	runtime.sliced[0].result.end = CHILD_STUCK;
	assert_found("slicing-fails", "broken *cannot be killed*");
	runtime.plain[0].result.returned = CL_OUT_OF_RESOURCES;
	assert_found("device-fails", "broken *CL_OUT_OF_RESOURCES*");
	assert_found("slicing-fails", "");
}

TEST(a_deadline_that_passed_is_reported_as_that)
{
	list_a_gpu();
	facts.timeout_ns = 10 * NS_PER_S;
	runtime.sliced[0].result.end = CHILD_TIMED_OUT;
	assert_found("deadline-passed", "warning *40s*under the layer* $ gpunice doctor --timeout *");
	assert_found("slicing-fails", "");
	runtime.plain[0].result.end = CHILD_TIMED_OUT;
	assert_found("device-fails", "");
	facts.timeout_ns = 300 * NS_PER_S;
	assert_found("device-fails", "broken *hung*");

	runtime = (struct runtime_facts){ .file = "a.icd", .library = "a.so", .result.end = CHILD_TIMED_OUT };
	assert_found("runtime-hangs", "broken * $ sudo mv *");
	facts.timeout_ns = NS_PER_S;
	assert_found("runtime-hangs", "broken *deadline of 1s* $ gpunice doctor --timeout *");
	facts.service = SERVICE_LATE;
	assert_found("service-silent", "*deadline of 5s* $ gpunice doctor --timeout *");
}

TEST(a_dead_gpu_that_is_still_listed)
{
	facts.gpu_count = 1;
	list_a_gpu();
	gpus[0].obstacle = (struct gpu_probe_error){ PROBE_ERROR_DIED, "GPU reset(1) failed" };
	assert_found("gpu-unseen", "");
	runtime.plain[0].result.returned = CL_OUT_OF_RESOURCES;
	assert_found("gpu-unseen", "broken gpu0: OpenCL cannot use *GPU reset(1) failed*reboot");
}

TEST(what_is_done_already_is_not_advised)
{
	facts.gpu_count = 1;
	facts.runtime_count = 0;
	facts.vendors_variable = "OCL_ICD_VENDORS";
	gpus[0].runtime_is_elsewhere = true;
	assert_found("gpu-no-runtime", "* $ unset OCL_ICD_VENDORS");
	gpus[0].render_node = (struct node_facts){ "/dev/dri/renderD128", EACCES, "render", true, true };
	assert_found("node-denied", "* $ newgrp render");
	gpus[0].gpu.driver[0] = '\0';
	assert_found("gpu-no-driver", "* $ sudo modprobe amdgpu; *");
	gpus[0].module_is_loaded = true;
	assert_found("gpu-no-driver", "* $ sudo journalctl *");
}

TEST(a_node_out_of_reach_gets_the_command_that_fits)
{
	gpus[1].own_node = (struct node_facts){ "/dev/kfd", EACCES, "render", true, false };
	assert_found("node-denied", "broken gpu1: */dev/kfd* $ sudo usermod -aG render ann");
	gpus[1].own_node.error = EPERM;
	assert_found("node-denied", "*DeviceAllow=/dev/kfd*");
	gpus[1].own_node.error = ENOENT;
	assert_found("node-missing", "broken gpu1: */dev/kfd*");
	strcpy(runtime.name, "rusticl.icd");
	assert_found("node-missing", "");
	assert_found("gpu-no-runtime", "broken * $ export RUSTICL_ENABLE=radeonsi");
}

TEST(compute_is_sent_to_a_card_without_a_display)
{
	for (size_t i = 0; i < ARRAY_SIZE(gpus); i++)
		list_a_gpu();
	assert_found("better-gpu", "");
	gpus[0].drives_display = true;
	gpus[1].path.devices[0] = (struct pci_device){ .address = "0000:00:08.1", .vendor = 0x1022 };
	assert_found("better-gpu", "note gpu2: *no display. $ gpunice run --device gpu2 *");
	gpus[2].drives_display = true;
	assert_found("better-gpu", "note gpu1: *likely slower*");
}

TEST(the_service_and_its_watchdog)
{
	AUTO_PUT_JSON json_object *description =
		json_tokener_parse("{ 'version': '0.0', 'configuration_error': 'f:1: bad', 'gpus': ["
				   "{ 'name': 'gpu0' }, { 'name': 'gpu1', 'watchdog': { 'state': 'held' } },"
				   "{ 'name': 'gpu2', 'watchdog': { 'state': 'given-up' } } ] }");

	facts.service = SERVICE_SILENT;
	assert_found("service-silent", "broken *");
	facts.service = SERVICE_RUNNING;
	facts.description = description;
	assert_found("service-version", "warning *0.0*");
	assert_found("config-stale", "warning *f:1: bad*");
	assert_found("watchdog-holding", "warning gpu1: *");
	assert_found("watchdog-given-up", "broken gpu2: *gpunice resume --device gpu2");
}

TEST(what_a_user_cannot_read_is_not_called_fine)
{
	facts.kernel_log_is_readable = true;
	facts.suspects.all.count = 2;
	assert_found("incidents-unknown", "note *2 lines that look like GPU errors*");
	assert_found("root-would-add", "");
	facts.kernel_log_is_readable = false;
	facts.incidents_result = -EACCES;
	gpus[0].kfd.is_left_out = true;
	assert_found("no-incidents", "");
	assert_found("root-would-add", "note *bridge*kernel's reason*incidents*");
	facts.is_root = true;
	assert_found("root-would-add", "");
}

TEST(text_is_wrapped_and_repeats_are_folded_but_commands_stay_whole)
{
	AUTO_PUT_JSON json_object *findings = json_object_new_array();
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	FOUND(findings, "b", SEVERITY_BROKEN, NULL, "/a/long/word/that/is/kept \033",
	      "Do:", "one two three four");
	FOUND(findings, "a", SEVERITY_NOTE, "x", "alike in all");
	FOUND(findings, "a", SEVERITY_NOTE, "y", "alike in all");
	findings_print(findings, 20, out);
	fclose(out);
	assert_string_equal(text, "note     x, y: alike\n         in all\n\n"
				  "broken   /a/long/word/that/is/kept\n         \\x1b\n         Do:\n"
				  "         $ one two three four\n\n1 thing is broken.\n");
}

TEST(any_configuration_space_is_read_within_its_bounds)
{
	uint64_t seed = 1;
	unsigned answers = 0;

	for (unsigned round = 0; round < 20000; round++) {
		const size_t size = 1 + random_below(&seed, PCI_CONFIG_SIZE);
		AUTO_FREE uint8_t *config = malloc(size);

		for (size_t i = 0; i < size; i++)
			config[i] = random_below(&seed, 4) ? random_below(&seed, 256) : 0x10;
		const enum pci_atomics atomics = pci_config_atomics(config, size);
		assert_true(size > 64 || atomics == PCI_ATOMICS_UNREAD);
		answers |= 1u << atomics;
		memset(config, 0xff, size);
		assert_int_equal(pci_config_atomics(config, size), PCI_ATOMICS_UNREAD);
		memset(config, 0x40, size);
		assert_int_equal(pci_config_atomics(config, size), PCI_ATOMICS_UNREAD);
	}
	assert_int_equal(answers, (2u << PCI_ATOMICS_BLOCKED) - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(gpus_without_addresses_are_counted, reset),
		cmocka_unit_test_setup(slicing_works_only_with_slices_and_equal_results, reset),
		cmocka_unit_test_setup(a_deadline_that_passed_is_reported_as_that, reset),
		cmocka_unit_test_setup(a_dead_gpu_that_is_still_listed, reset),
		cmocka_unit_test_setup(what_is_done_already_is_not_advised, reset),
		cmocka_unit_test_setup(a_node_out_of_reach_gets_the_command_that_fits, reset),
		cmocka_unit_test_setup(compute_is_sent_to_a_card_without_a_display, reset),
		cmocka_unit_test_setup(the_service_and_its_watchdog, reset),
		cmocka_unit_test_setup(what_a_user_cannot_read_is_not_called_fine, reset),
		cmocka_unit_test(text_is_wrapped_and_repeats_are_folded_but_commands_stay_whole),
		cmocka_unit_test(any_configuration_space_is_read_within_its_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
