/* gpunice rule: the user's own rules. */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/own_files.h"
#include "cli/run/rules.h"
#include "kernels/control/handover.h"
#include "lib/policy/edit.h"
#include "lib/text/message.h"

#include <errno.h>
#include <sys/socket.h>

/* The service looks at a user's file whenever a program of theirs connects. Returns whether it answered. */
static bool tell_service(void)
{
	const char *socket_name = handover_service_socket();
	AUTO_CLOSE const int fd = *socket_name ? handover_ask(socket_name, SERVICE_PATIENCE_NS) : -ENOENT;

	return fd >= 0 || fd == -EAGAIN;
}

static bool load(struct own_rules_file *file, struct policy **ret)
{
	struct policy_error error;

	own_rules_read(file);
	if (own_rules_parse(file, ret, &error) == 0)
		return true;
	say("%s", error.text);
	return false;
}

static int list(struct own_rules_file *file)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	AUTO_FREE char *path = printable(file->path);

	if (!load(file, &policy))
		return EXIT_FAILURE;
	tell_service();
	printf("# %s\n", path ?: "");
	policy_print(policy, stdout);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	say("cannot write the rules: %s", strerror(errno));
	return EXIT_FAILURE;
}

/* The new text has to be read back before it may take the place of the old. */
static bool save(const struct own_rules_file *file)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_error error;

	if (own_rules_parse(file, &policy, &error) < 0) {
		say("%s is left as it was, since it would not be valid%s", file->path,
		    error.text + error.place_length);
		return false;
	}

	const int result = own_file_replace(file->path, file->text, file->size);
	if (result < 0)
		say("cannot write %s: %s", file->path, strerror(-result));
	return result == 0;
}

/* Without settings, it removes the rule. */
static bool change(struct own_rules_file *file, const char *name, const struct settings *settings)
{
	AUTO_CLOSE const int lock = own_file_lock_directory(file->path);
	AUTO_FREE_POLICY struct policy *policy = NULL;
	AUTO_FREE char *text = NULL;
	size_t size = 0;

	if (lock < 0) {
		say("cannot make the directory of %s: %s", file->path, strerror(-lock));
		return false;
	}
	FILE *out = load(file, &policy) ? open_memstream(&text, &size) : NULL;
	if (!out)
		return false;
	int result = settings ? rule_add(file, name, settings, out) : rule_remove(file, name, out);
	if (fclose(out) != 0)
		result = -ENOMEM;
	if (result == -ESRCH)
		say("you have no rule named '%s'; see gpunice rule list", name);
	else if (result < 0)
		say("cannot change the rules: %s", strerror(-result));
	file->error = size > OWN_RULES_MAX ? -EFBIG : 0;
	file->size = MIN(size, OWN_RULES_MAX);
	return result == 0 && memcpy(file->text, text, file->size) && save(file);
}

static int add(struct own_rules_file *file, char *name, struct settings *settings)
{
	if (!settings_has_any(settings))
		options_read_setting(SETTING_PRIORITY, "low", settings);
	if (!rules_allow(name, settings) || !change(file, name, settings))
		return EXIT_FAILURE;
	if (!tell_service())
		say("the service is not running, so the rule holds only under gpunice run");
	return EXIT_SUCCESS;
}

int command_rule(int argc, char **argv)
{
	const struct command_line line = {
		.usage =
			"Usage: gpunice rule add NAME [OPTION]...\n"
			"       gpunice rule list\n"
			"       gpunice rule remove NAME\n"
			"Keep settings for your own programs whose file is called NAME, however they are started.\n"
			"With no option, add gives a low priority. It needs no root, and loosens nothing in /etc.",
		.example = "gpunice rule add blender --share 30",
		.settings_taken = ALL_SETTINGS,
		.takes_operands = true,
		.has_no_defaults = true,
	};
	struct settings settings = settings_default();
	static struct own_rules_file file;

	options_read(&line, argc, argv, &settings);
	const char *verb = argv[optind] ?: "list";
	char *name = argc - optind == 2 ? argv[optind + 1] : NULL;
	const bool adds = name && strcmp(verb, "add") == 0, removes = name && strcmp(verb, "remove") == 0;
	const bool lists = argc - optind <= 1 && strcmp(verb, "list") == 0;

	if (!adds && (!(removes || lists) || settings_has_any(&settings))) {
		say("rule takes add NAME with options, list, or remove NAME, as in: %s", line.example);
		return EXIT_USAGE;
	}
	if (adds && rule_check_name(name)) {
		say("'%.200s' %s", name, rule_check_name(name));
		return EXIT_USAGE;
	}
	if (!own_config_path(OWN_RULES_FILE, file.path)) {
		say("you have no home directory to keep rules in; set XDG_CONFIG_HOME");
		return EXIT_FAILURE;
	}
	if (!removes)
		return adds ? add(&file, name, &settings) : list(&file);
	if (!change(&file, name, NULL))
		return EXIT_FAILURE;
	tell_service();
	return EXIT_SUCCESS;
}

int command_read_own_rules(int argc, char **argv)
{
	static struct own_rules_file file = { .error = -ENOENT };
	struct own_rules_places places;

	(void)argc, (void)argv;
	if (recv(STDIN_FILENO, &places, sizeof(places), 0) != sizeof(places)) {
		say("this command is for the service alone; see gpunice rule --help");
		return EXIT_USAGE;
	}
	for (size_t i = 0; file.error == -ENOENT && i < ARRAY_SIZE(places.paths); i++) {
		snprintf(file.path, sizeof(file.path), "%.*s", PATH_MAX - 1, places.paths[i]);
		own_rules_read(&file);
	}
	return send(STDIN_FILENO, &file, offsetof(struct own_rules_file, text) + file.size, MSG_NOSIGNAL) < 0;
}
