/* gpunice protect: one switch that has all of a user's compute programs sliced. */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/own_files.h"
#include "cli/run/environment.h"
#include "kernels/control/handover.h"
#include "lib/policy/own_rules.h"
#include "lib/text/json.h"
#include "lib/text/message.h"

#include <libgen.h>

/* systemd hands these variables to a desktop session. An installed service's own file comes before it. */
#define SESSION_FILE "environment.d/61-gpunice-protect.conf"
/* The Vulkan loader reads this at each start of a program. */
#define VULKAN_FILE "vulkan/implicit_layer.d/gpunice-protect.json"
#define VULKAN_MANIFEST "vulkan/implicit_layer.d/gpunice.json"

/* Without a text, it removes the file. False after telling the user. */
static bool put_file(const char *name, const char *text)
{
	char path[PATH_MAX];
	int error;

	if (!own_config_path(name, path)) {
		say("you have no home directory to keep this in; set XDG_CONFIG_HOME");
		return false;
	}
	if (text) {
		AUTO_CLOSE const int lock = own_file_lock_directory(path);

		error = lock < 0 ? lock : own_file_replace(path, text, strlen(text));
	} else {
		error = unlink(path) < 0 && errno != ENOENT ? -errno : 0;
	}
	if (error)
		say("cannot %s %s: %s", text ? "write" : "remove", path, strerror(-error));
	return !error;
}

/* The manifest beside the layers names its library by a relative path, so a link to it would not do. */
static bool offer_vulkan_layer(const char *opencl_layer)
{
	const char *directory = dirname(strdupa(opencl_layer));
	char manifest_path[PATH_MAX], library[PATH_MAX];

	/* A second one could outlast this copy of gpunice, and hide the machine's. */
	if (access("/usr/share/" VULKAN_MANIFEST, R_OK) == 0 ||
	    access("/usr/local/share/" VULKAN_MANIFEST, R_OK) == 0)
		return put_file(VULKAN_FILE, NULL);
	snprintf(manifest_path, sizeof(manifest_path), "%s/" VULKAN_MANIFEST, directory);
	snprintf(library, sizeof(library), "%s/libgpunice-vulkan.so", directory);

	AUTO_PUT_JSON json_object *manifest = json_object_from_file(manifest_path);
	if (!manifest) {
		say("cannot read %s; install gpunice again", manifest_path);
		return false;
	}
	json_put(json_object_object_get(manifest, "layer"), "library_path", json_object_new_string(library));
	return put_file(VULKAN_FILE,
			json_object_to_json_string_ext(manifest, JSON_C_TO_STRING_NOSLASHESCAPE));
}

static bool turn_on(const char *layer)
{
	char session[PATH_MAX + 128];

	if (strpbrk(layer, "$\"'`\\{}\n")) {
		say("%s cannot be named in a session's environment, as its path has a special character; move it",
		    layer);
		return false;
	}
	snprintf(session, sizeof(session),
		 "# From gpunice protect on.\nOPENCL_LAYERS=\"${OPENCL_LAYERS:-%s}\"\n", layer);
	return offer_vulkan_layer(layer) && put_file(SESSION_FILE, session) && put_file(PROTECT_FILE, "");
}

static void print_coverage(const char *layer)
{
	const char *present = getenv("OPENCL_LAYERS") ?: "";
	const bool has_layer = strstr(present, LAYER_FILE_NAME);
	AUTO_FREE char *shown = printable(layer);

	puts("Protection is on: your compute programs are sliced, at full share. One that draws is left alone.");
	printf("Covered now: %sVulkan programs that you start from here on.\n",
	       has_layer ? "OpenCL and " : "");
	if (!has_layer && *present)
		printf("Not covered: OpenCL programs, as OPENCL_LAYERS names other layers. End it with :%s\n",
		       shown);
	else if (!has_layer)
		printf("Needs a new login: OpenCL programs on a desktop that systemd manages. For a shell, or your profile:\n"
		       "  export OPENCL_LAYERS='%s'\n",
		       shown);
	puts("Not covered: programs that are running already, and CUDA and HIP, which need gpunice run.");
}

int command_protect(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice protect [on|off]\n"
			 "Have all your compute programs sliced and kept behind the desktop, at full share.\n"
			 "A program that draws is left alone. It needs neither root nor the service.\n"
			 "With no argument, say whether it is on and what it covers.",
		.example = "gpunice protect on",
		.takes_operands = true,
	};

	options_read(&line, argc, argv, NULL);
	const char *word = argv[optind] ?: "";
	const bool turns_on = strcmp(word, "on") == 0, turns_off = strcmp(word, "off") == 0;

	if (argc - optind != (turns_on || turns_off)) {
		say("protect takes on or off, as in: %s", line.example);
		return EXIT_USAGE;
	}
	if (turns_off &&
	    !(put_file(PROTECT_FILE, NULL) && put_file(SESSION_FILE, NULL) && put_file(VULKAN_FILE, NULL)))
		return EXIT_FAILURE;
	if (!turns_on && !user_config_exists(PROTECT_FILE)) {
		puts(turns_off ? "Protection is off. Programs that are running stay sliced until they end."
			       : "Protection is off.");
		return EXIT_SUCCESS;
	}

	AUTO_FREE char *layer = environment_find_layer();
	if (!layer || (turns_on && !turn_on(layer)))
		return EXIT_FAILURE;
	print_coverage(layer);
	return EXIT_SUCCESS;
}
