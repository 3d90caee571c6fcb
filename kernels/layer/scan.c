#include "kernels/layer/scan.h"

#include "kernels/layer/includes.h"

#include <ctype.h>

#define SPACE " \t\r\f\v"

static const char *const id_builtins[] = {
	"get_global_id",     "get_group_id", "get_num_groups",	     "get_global_size",
	"get_global_offset", "get_work_dim", "get_global_linear_id",
};

/* Identifiers, by their beginning. */
static const struct {
	const char *prefix;
	struct scan_result result;
} signs[] = {
	{ "__builtin_amdgcn_workgroup_id", { WHOLE_READS_IDS, 0 } },
	{ "__builtin_amdgcn_grid_size", { WHOLE_READS_IDS, 0 } },
	{ "__builtin_amdgcn_dispatch_ptr", { WHOLE_READS_IDS, 0 } },
	{ "__builtin_amdgcn_implicitarg_ptr", { WHOLE_READS_IDS, 0 } },
	{ "__builtin_IB_get_", { WHOLE_READS_IDS, 0 } },
	{ "__nvvm_read_ptx_sreg_ctaid", { WHOLE_READS_IDS, 0 } },
	{ "__nvvm_read_ptx_sreg_nctaid", { WHOLE_READS_IDS, 0 } },
	{ "__ockl_get_", { WHOLE_READS_IDS, 0 } },
	{ "__spirv_BuiltIn", { WHOLE_READS_IDS, 0 } },
	{ "_Z12get_group_id", { WHOLE_READS_IDS, 0 } },
	{ "_Z13get_global_id", { WHOLE_READS_IDS, 0 } },
	{ "enqueue_kernel", { WHOLE_DEVICE_ENQUEUE, 0 } },
	{ "atomic_", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "atom_", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "volatile", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "__volatile", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "__atomic_", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "__opencl_atomic_", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "__sync_", { .traits = TRAIT_GROUPS_MAY_WAIT } },
	{ "get_local_", { .traits = TRAIT_SEES_GROUPS } },
	{ "get_enqueued_", { .traits = TRAIT_SEES_GROUPS } },
	{ "get_group_id", { .traits = TRAIT_SEES_GROUPS } },
	{ "get_num_", { .traits = TRAIT_SEES_GROUPS } },
	{ "get_sub_group_", { .traits = TRAIT_SEES_GROUPS } },
	{ "sub_group_", { .traits = TRAIT_SEES_GROUPS } },
	{ "intel_sub_group_", { .traits = TRAIT_SEES_GROUPS } },
	{ "work_group_", { .traits = TRAIT_SEES_GROUPS } },
	{ "async_work_group_", { .traits = TRAIT_SEES_GROUPS } },
	{ "barrier", { .traits = TRAIT_SEES_GROUPS } },
	{ "local", { .traits = TRAIT_SEES_GROUPS } },
	{ "__local", { .traits = TRAIT_SEES_GROUPS } },
};

static const char *const id_registers[] = { "%ctaid", "%nctaid", "%envreg" };

struct scan {
	struct scan_result result;
	struct includes includes;
};

struct scan_result scan_merge(struct scan_result a, struct scan_result b)
{
	return (struct scan_result){ a.verdict != VERDICT_SLICED ? a.verdict : b.verdict,
				     a.traits | b.traits };
}

static void note(struct scan *scan, enum verdict verdict)
{
	scan->result = scan_merge(scan->result, (struct scan_result){ .verdict = verdict });
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && memcmp(text, word, length) == 0;
}

/* Joins continued lines, in place. */
static void splice_lines(char *text)
{
	char *out = text;

	for (const char *in = text; *in;) {
		const size_t gap = *in == '\\' ? strspn(in + 1, SPACE) : 0;

		if (*in == '\\' && in[gap + 1] == '\n')
			in += gap + 2;
		else
			*out++ = *in++;
	}
	*out = '\0';
}

/* Turns each comment into a space, in place. Literals stay: assembly is in them. */
static void strip_comments(char *text)
{
	char *out = text;
	char quote = 0;

	for (const char *in = text; *in;) {
		if (!quote && in[0] == '/' && (in[1] == '/' || in[1] == '*')) {
			const char *close = in[1] == '*' ? strstr(in + 2, "*/") : NULL;

			in = close ? close + 2 : in + strcspn(in, in[1] == '/' ? "\r\n" : "");
			*out++ = ' ';
			continue;
		}
		if (quote && in[0] == '\\' && in[1])
			*out++ = *in++;
		else if (quote ? *in == quote || *in == '\n' : *in == '"' || *in == '\'')
			quote = quote ? 0 : *in;
		*out++ = *in++;
	}
	*out = '\0';
}

/* With in_condition, naming an id built-in is a hazard: the prelude makes it a macro. */
static void scan_words(struct scan *scan, const char *text, bool in_condition)
{
	for (size_t length; *text; text += MAX(length, 1)) {
		length = identifier_length(text);
		for (size_t i = 0; *text == '%' && i < ARRAY_SIZE(id_registers); i++)
			if (strncmp(text, id_registers[i], strlen(id_registers[i])) == 0)
				note(scan, WHOLE_READS_IDS);
		if (length < strlen("atom_")) {
			/* A pasted name could be any built-in. */
			if (is_word(text, length, "get_"))
				scan->result.traits |= TRAIT_SEES_GROUPS;
			continue;
		}
		for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
			if (*text == *signs[i].prefix &&
			    strncmp(text, signs[i].prefix, strlen(signs[i].prefix)) == 0)
				scan->result = scan_merge(scan->result, signs[i].result);
		for (size_t i = 0; in_condition && i < ARRAY_SIZE(id_builtins); i++)
			if (is_word(text, length, id_builtins[i]))
				note(scan, WHOLE_REDEFINES_IDS);
	}
}

static void scan_line(struct scan *scan, const char *line, const char *directory)
{
	const char *directive = line + strspn(line, SPACE);
	size_t length = 0;

	if (*directive == '#') {
		directive += 1 + strspn(directive + 1, SPACE);
		length = identifier_length(directive);
	}
	const char *operand = directive + length + strspn(directive + length, SPACE);

	if (is_word(directive, length, "include") || is_word(directive, length, "include_next")) {
		includes_follow(&scan->includes, operand, directory);
		return;
	}
	if (is_word(directive, length, "define"))
		includes_define(&scan->includes, operand);
	scan_words(scan, line,
		   (length > 0 && (strncmp(directive, "if", 2) == 0 || strncmp(directive, "elif", 4) == 0)) ||
			   strstr(line, "push_macro"));
}

static void scan_text(void *context, const char *text, const char *directory)
{
	struct scan *scan = context;
	AUTO_FREE char *copy = strdup(text);

	if (!copy) {
		note(scan, WHOLE_UNREAD_INCLUDE);
		return;
	}
	splice_lines(copy);
	strip_comments(copy);
	char *rest = copy + strspn(copy, "\xef\xbb\xbf");
	while (rest)
		scan_line(scan, strsep(&rest, "\r\n"), directory);
}

/* Cuts the next option off the text, and takes its quotes away. */
static char *next_option(char **rest)
{
	char *in = *rest + strspn(*rest, SPACE "\n");
	char *option = in, *out = in;
	bool quoted = false;

	if (!*in)
		return NULL;
	for (; *in && (quoted || !isspace((unsigned char)*in)); in++)
		if (*in == '"')
			quoted = !quoted;
		else
			*out++ = *in;
	*rest = in + (*in != '\0');
	*out = '\0';
	return option;
}

/* Returns the value of an option that is written as "-Ivalue" or "-I value". */
static char *option_value(char *option, const char *name, char **rest)
{
	if (strncmp(option, name, strlen(name)) != 0)
		return NULL;
	return option[strlen(name)] ? option + strlen(name) : next_option(rest);
}

static void scan_options(struct scan *scan, char *rest)
{
	for (char *option, *value; (option = next_option(&rest));) {
		if ((value = option_value(option, "-I", &rest)) ||
		    (value = option_value(option, "-isystem", &rest))) {
			includes_add_directory(&scan->includes, value);
		} else if ((value = option_value(option, "-D", &rest))) {
			if (strchr(value, '='))
				*strchr(value, '=') = ' ';
			includes_define(&scan->includes, value);
			scan_words(scan, value, false);
		} else if (option_value(option, "-include", &rest)) {
			/*
			 * Such a file comes before the prelude, so its functions would see a slice's own ids.
			 */
			note(scan, WHOLE_UNREAD_INCLUDE);
		}
	}
}

struct scan_result scan_source(const char *source, const char *options, const char *const *headers,
			       unsigned header_count)
{
	struct scan scan = { .includes = { .read = scan_text, .context = &scan } };
	AUTO_FREE char *option_text = strdup(options ? options : "");

	if (!option_text)
		return (struct scan_result){ .verdict = WHOLE_UNREAD_INCLUDE };
	scan_options(&scan, option_text);
	for (unsigned i = 0; i < header_count; i++)
		scan_text(&scan, headers[i], ".");
	scan_text(&scan, source, ".");
	if (scan.includes.incomplete)
		note(&scan, WHOLE_UNREAD_INCLUDE);
	includes_free(&scan.includes);
	return scan.result;
}
