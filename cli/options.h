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
	bool takes_operands;
	bool has_no_defaults; /* a setting that is not given stays as it is */
};

enum options_result {
	OPTIONS_READ,
	OPTIONS_HELP_SHOWN,
	OPTIONS_REFUSED, /* and the user has been told why */
};

/*
 * Operands start at argv[optind]. The help shows what settings hold on entry as the defaults, and
 * settings_has() tells afterwards which flags were given. They may be NULL if the command takes none.
 */
enum options_result options_read(const struct command_line *line, int argc, char **argv,
				 struct settings *settings);

/* For a process that reads a second command line. */
void options_start_anew(void);
