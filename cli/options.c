#include "cli/options.h"

#include "lib/text/message.h"

#include <getopt.h>

#define MAX_OWN_OPTIONS 16
#define OPERAND 1 /* as getopt_long() returns it */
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

bool options_read_setting(enum setting setting, const char *text, struct settings *settings)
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

static void free_at_exit(int status, void *text)
{
	(void)status;
	free(text);
}

/* Joins the flag's value to its earlier ones. False after telling why it cannot have both. */
static bool add_value(const char **kept, const char *flag, const char *placeholder, const char *value)
{
	char *all;

	if (!*kept || strcmp(*kept, value) == 0) {
		*kept = value;
		return true;
	}
	if (!strstr(placeholder, ",...")) {
		say("--%s is given twice, as '%.200s' and '%.200s'; keep one", flag, *kept, value);
		return false;
	}
	if (asprintf(&all, "%s,%s", *kept, value) < 0) {
		say("out of memory");
		return false;
	}
	on_exit(free_at_exit, all);
	*kept = all;
	return true;
}

static bool read_flag(const struct command_line *line, int found, const char **value,
		      struct settings *settings)
{
	const int setting = found - FIRST_SETTING;

	if (found < FIRST_OWN)
		return options_read_setting(setting, optarg, settings) &&
		       add_value(value, setting_table[setting].flag, "", optarg);

	const struct own_option *own = &line->own_options[found - FIRST_OWN];
	if (!add_value(value, own->flag, own->placeholder, optarg ?: own->flag))
		return false;
	*own->ret = *value;
	return true;
}

static bool read_flags(const struct command_line *line, int argc, char **argv, struct settings *settings)
{
	struct option options[SETTING_COUNT + MAX_OWN_OPTIONS + 2] = { 0 };
	const char *values[SETTING_COUNT + MAX_OWN_OPTIONS] = { 0 };
	const struct settings defaults = settings ? *settings : settings_default();
	int operands = 0;

	list_options(line, options);
	for (int index = 0;;) {
		const char *argument = argv[optind];
		const int found =
			getopt_long(argc, argv, line->takes_operands ? "-:h" : "+:h", options, &index);

		if (found == -1)
			break;
		if (found == OPERAND) {
			argv[++operands] = optarg;
			continue;
		}
		if (found == 'h') {
			print_help(line, &defaults);
			exit(EXIT_SUCCESS);
		}
		if (found == ':') {
			say("%s needs a value; see gpunice %s --help", argument, argv[0]);
			return false;
		}
		if (found < FIRST_SETTING || !is_spelled_out(argument, options[index].name)) {
			say("'%s' is not an option of %s; see gpunice %s --help", argument, argv[0], argv[0]);
			return false;
		}
		if (!read_flag(line, found, &values[found - FIRST_SETTING], settings))
			return false;
	}
	/* Those found among the flags join those that follow a "--". */
	optind -= operands;
	memmove(argv + optind, argv + 1, operands * sizeof(*argv));
	if (optind == argc || line->takes_operands || line->takes_command)
		return true;
	say("%s takes no argument like '%s'; see gpunice %s --help", argv[0], argv[optind], argv[0]);
	return false;
}

void options_read(const struct command_line *line, int argc, char **argv, struct settings *settings)
{
	if (!read_flags(line, argc, argv, settings))
		exit(line->usage_status ?: EXIT_USAGE);
}
