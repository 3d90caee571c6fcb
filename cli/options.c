#include "cli/options.h"

#include "lib/text/message.h"

#include <getopt.h>

#define MAX_OWN_OPTIONS 16
#define FIRST_SETTING 256
#define FIRST_OWN (FIRST_SETTING + SETTING_COUNT)

static void print_flag(const char *flag, const char *placeholder, const char *help)
{
	const int width = printf("  --%s %s", flag, placeholder ? placeholder : "");

	printf("%*s%s", MAX(29 - width, 1), "", help);
}

static void print_help(const struct command_line *line, const struct settings *defaults)
{
	printf("%s\n\n", line->usage);
	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		const struct setting_info *info = &setting_table[i];

		if (line->settings_taken & 1u << i) {
			print_flag(info->flag, info->type->placeholder, info->help);
			if (line->has_no_defaults)
				putchar('\n');
			else
				printf(" (%s)\n", setting_format(i, defaults->values[i]).text);
		}
	}
	for (const struct own_option *own = line->own_options; own && own->flag; own++) {
		print_flag(own->flag, own->placeholder, own->help);
		putchar('\n');
	}
	print_flag("help", NULL, "show this help");
	printf("\n\nExample: %s\n", line->example);
}

static void list_options(const struct command_line *line, struct option *options)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (line->settings_taken & 1u << i)
			*options++ = (struct option){ setting_table[i].flag, required_argument, NULL,
						      FIRST_SETTING + i };
	for (int i = 0; line->own_options && line->own_options[i].flag; i++)
		*options++ = (struct option){ line->own_options[i].flag,
					      line->own_options[i].placeholder != NULL, NULL, FIRST_OWN + i };
	*options = (struct option){ "help", no_argument, NULL, 'h' };
}

static bool read_setting(enum setting setting, const char *text, struct settings *settings)
{
	struct origin origin = { .kind = ORIGIN_FLAG };
	char cause[SETTING_CAUSE_SIZE];

	snprintf(origin.text, sizeof(origin.text), "--%s", setting_table[setting].flag);
	if (settings_assign(settings, setting, text, &origin, cause))
		return true;
	say("%s '%s' %s", origin.text, text, cause);
	return false;
}

/* An abbreviation would stop working as soon as a new flag shared its beginning. */
static bool is_spelled_out(const char *argument, const char *flag)
{
	return strncmp(argument + 2, flag, strlen(flag)) == 0;
}

/* Returns the flag's value with its earlier ones, or NULL after telling why it cannot have both. */
static const char *add_value(char **kept, const char *flag, const char *placeholder, const char *value)
{
	char *all = NULL;

	if (*kept && strcmp(*kept, value) == 0)
		return *kept;
	if (*kept && !strstr(placeholder, ",...")) {
		say("--%s is given twice, as '%.200s' and '%.200s'; keep one", flag, *kept, value);
		return NULL;
	}
	if (asprintf(&all, "%s%s%s", *kept ?: "", *kept ? "," : "", value) < 0) {
		say("out of memory");
		return NULL;
	}
	free(*kept);
	return *kept = all;
}

/* A command line can take several calls, between its operands. */
static char *values[SETTING_COUNT + MAX_OWN_OPTIONS];

void options_start_anew(void)
{
	optind = 1;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		free(values[i]);
		values[i] = NULL;
	}
}

static bool read_flag(const struct command_line *line, int found, const char *argument,
		      struct settings *settings)
{
	const int setting = found - FIRST_SETTING;

	if (found < FIRST_OWN)
		return read_setting(setting, optarg, settings) &&
		       add_value(&values[setting], setting_table[setting].flag, "", optarg);

	const struct own_option *own = &line->own_options[found - FIRST_OWN];
	*own->ret = optarg ? add_value(&values[setting], own->flag, own->placeholder, optarg) : argument;
	return *own->ret;
}

enum options_result options_read(const struct command_line *line, int argc, char **argv,
				 struct settings *settings)
{
	struct option options[SETTING_COUNT + MAX_OWN_OPTIONS + 2] = { 0 };
	const struct settings defaults = settings ? *settings : settings_default();

	list_options(line, options);
	for (int index = 0;;) {
		const char *argument = argv[optind];
		const int found = getopt_long(argc, argv, "+:h", options, &index);

		if (found == -1)
			break;
		if (found == 'h') {
			print_help(line, &defaults);
			return OPTIONS_HELP_SHOWN;
		}
		if (found == ':') {
			say("%s needs a value; see gpunice %s --help", argument, argv[0]);
			return OPTIONS_REFUSED;
		}
		if (found < FIRST_SETTING || !is_spelled_out(argument, options[index].name)) {
			say("'%s' is not an option of %s; see gpunice %s --help", argument, argv[0], argv[0]);
			return OPTIONS_REFUSED;
		}
		if (!read_flag(line, found, argument, settings))
			return OPTIONS_REFUSED;
	}
	if (optind == argc || line->takes_operands)
		return OPTIONS_READ;
	say("%s takes no argument like '%s'; see gpunice %s --help", argv[0], argv[optind], argv[0]);
	return OPTIONS_REFUSED;
}
