#include "tests/vulkan/load.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>

static const struct load *const tables[] = { recording_loads, submitting_loads, measuring_loads };

static void read_option(struct options *options, const char *text)
{
	const struct {
		const char *prefix;
		uint32_t *value;
	} known[] = {
		{ "rounds=", &options->rounds },     { "groups=", &options->groups },
		{ "count=", &options->count },	     { "ms=", &options->milliseconds },
		{ "priority=", &options->priority }, { "mib=", &options->mib },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (strncmp(text, known[i].prefix, strlen(known[i].prefix)) == 0) {
			*known[i].value = strtoul(text + strlen(known[i].prefix), NULL, 10);
			return;
		}
	errx(EXIT_FAILURE, "%s is no option", text);
}

static void run(const struct load *load, const struct options *options)
{
	struct rig rig;

	rig_open(&rig, options, load->version ?: VK_API_VERSION_1_3, load->shader);
	load->run(&rig);
	printf("checksum %" PRIx64 "\n", rig_checksum(&rig));
	rig_close(&rig);
}

int main(int argc, char **argv)
{
	struct options options = { .rounds = 20, .groups = 997, .count = 3 };

	setlinebuf(stdout);
	options.device = strtoul(getenv("GPUNICE_TEST_VULKAN_DEVICE") ?: "0", NULL, 10);
	for (int i = 2; i < argc; i++)
		read_option(&options, argv[i]);
	rig_expect(options.groups <= GROUPS_MAX, "the buffers are too small for so many groups");
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(tables); i++)
		for (const struct load *load = tables[i]; load->name; load++)
			if (strcmp(load->name, argv[1]) == 0) {
				run(load, &options);
				return EXIT_SUCCESS;
			}
	fputs("Usage: load NAME [rounds=N] [groups=N] [count=N] [ms=N] [mib=N] [priority=N]\nNames:", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct load *load = tables[i]; load->name; load++)
			fprintf(stderr, " %s", load->name);
	fputs("\n", stderr);
	return EXIT_FAILURE;
}
