/* Reads a command's flags: those of the settings table, and a few of its own. */
#pragma once

#include "lib/policy/settings.h"

#define ALL_SETTINGS ((1u << SETTING_COUNT) - 1)

struct own_option {
	const char *flag;
	const char *placeholder; /* NULL: it takes no value. If it ends in ",...", repeats add to a list */
	const char *help;
	const char **ret; /* the value, or the flag itself if it takes none */
};

struct command_line {
	const char *usage; /* printed before the list of flags */
	const char *example;
	unsigned settings_taken;	      /* a bit for each enum setting */
	const struct own_option *own_options; /* ended by one without a flag */
	bool takes_operands;		      /* before, between or after the flags */
	bool takes_command;		      /* whose own flags follow it, so ours end there */
	bool has_no_defaults;		      /* a setting that is not given stays as it is */
	int usage_status;		      /* to exit with after a mistake; 0: EXIT_USAGE */
};

/*
 * Exits after showing the help, or telling the user of a mistake. Otherwise the operands start at
 * argv[optind]. The help shows what settings hold on entry as the defaults, and settings_has() tells
 * afterwards which flags were given. They may be NULL if the command takes none.
 */
void options_read(const struct command_line *line, int argc, char **argv, struct settings *settings);

/* Takes the value of a setting's flag. False after telling the user why not. */
bool options_read_setting(enum setting setting, const char *text, struct settings *settings);
