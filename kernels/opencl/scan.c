#include "kernels/opencl/scan.h"

#include "kernels/opencl/includes.h"
#include "kernels/opencl/words.h"

#include <ctype.h>

#define SPACE " \t\r\f\v"

static const char *const id_builtins[] = {
	"get_global_id",     "get_group_id", "get_num_groups",	     "get_global_size",
	"get_global_offset", "get_work_dim", "get_global_linear_id",
};

/* Ways to a slice's own ids that no macro of the prelude covers: identifiers, by their beginning. */
static const char *const direct_reads[] = {
	"__builtin_amdgcn_workgroup_id",
	"__builtin_amdgcn_grid_size",
	"__builtin_amdgcn_dispatch_ptr",
	"__builtin_amdgcn_implicitarg_ptr",
	"__builtin_amdgcn_kernarg_segment_ptr",
	"__builtin_amdgcn_cluster_id",
	"__builtin_r600_",
	"__builtin_IB_get_",
	"__builtin_spirv_BuiltIn",
	"__nvvm_read_ptx_sreg_ctaid",
	"__nvvm_read_ptx_sreg_nctaid",
	"__nvvm_read_ptx_sreg_clusterid",
	"__ockl_get_",
	"__spirv_BuiltIn",
	"__spirv_Global",
	"__spirv_NumWorkgroups",
	"__spirv_WorkDim",
	"__spirv_WorkgroupId",
	"_global_offset_",
	"_group_id_",
	"_num_groups_",
	"_work_dim",
};

static const char *const id_registers[] = { "%ctaid", "%nctaid", "%envreg", "%clusterid", "%nclusterid" };

static const char *const group_signs[] = {
	"get_local_",	     "get_enqueued_", "get_group_id", "get_num_", "work_group_",
	"async_work_group_", "barrier",	      "local",	      "__local",
};

struct scan {
	struct scan_result result;
	struct includes includes;
	FILE *code; /* all that was read, without comments */
	bool is_cplusplus, allows_variables;
};

struct scan_result scan_link(struct scan_result a, struct scan_result b)
{
	struct scan_result both = { .verdict = a.verdict ?: b.verdict, .traits = a.traits | b.traits };

	/* Calls from one into the other are not followed. */
	if (!name_set_is_empty(&a.waiting) || !name_set_is_empty(&b.waiting))
		name_set_fill(&both.waiting);
	return both;
}

static void note(struct scan *scan, enum verdict verdict)
{
	scan->result.verdict = scan->result.verdict ?: verdict;
}

/* Trigraphs and digraphs can spell a directive, a splice or a brace. In place. */
static void translate_spellings(char *text)
{
	static const char trigraphs[] = "=/<>'", digraphs[] = "%:<%%>";
	char *out = text;

	for (const char *in = text; *in;) {
		const char *third = in[0] == '?' && in[1] == '?' && in[2] ? strchr(trigraphs, in[2]) : NULL;
		size_t pair = 0;

		while (pair < 3 && (in[0] != digraphs[2 * pair] || in[1] != digraphs[2 * pair + 1]))
			pair++;
		*out++ = third ? "#\\{}^"[third - trigraphs] : pair < 3 ? "#{}"[pair] : *in;
		in += third ? 3 : pair < 3 ? 2 : 1;
	}
	*out = '\0';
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

static bool reads_ids(const char *word, size_t length)
{
	if (*word != '_')
		return is_word(word, length, "llvm") && word[length] == '.'; /* an intrinsic, as a label */
	/* A mangled name, or a runtime's own name for a built-in. */
	for (size_t i = 0; i < ARRAY_SIZE(id_builtins); i++)
		if (memmem(word, length, id_builtins[i], strlen(id_builtins[i])))
			return true;
	/* A beginning counts too where the rest may be pasted on. */
	const bool is_pasted =
		length > strlen("__") && strncmp(word + length + strspn(word + length, SPACE), "##", 2) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(direct_reads); i++)
		if (strncmp(word, direct_reads[i],
			    is_pasted ? MIN(length, strlen(direct_reads[i])) : strlen(direct_reads[i])) == 0)
			return true;
	return false;
}

/* With in_condition, naming an id built-in is a hazard: the prelude makes it a macro. */
static void scan_word(struct scan *scan, const char *word, size_t length, bool in_condition)
{
	if (reads_ids(word, length))
		note(scan, WHOLE_READS_IDS);
	if (starts_with_any(word, (const char *[]){ "__has_include", "__has_embed", "embed" }, 3))
		scan->result.traits |= TRAIT_READS_FILES;
	if (starts_with_any(word, (const char *[]){ "__TIME__", "__DATE__", "__TIMESTAMP__" }, 3))
		note(scan, WHOLE_UNREAD_INCLUDE);
	if (is_word(word, length, "enqueue_kernel"))
		note(scan, WHOLE_DEVICE_ENQUEUE);
	/* The first could hide an #undef from the epilogue, and a raw string could hide code from us. */
	if (is_word(word, length, "pop_macro") ||
	    (scan->is_cplusplus && word[length - 1] == 'R' && word[length] == '"'))
		note(scan, WHOLE_REDEFINES_IDS);
	for (size_t i = 0; in_condition && i < ARRAY_SIZE(id_builtins); i++)
		if (is_word(word, length, id_builtins[i]))
			note(scan, WHOLE_REDEFINES_IDS);
	/* A pasted name could be any built-in. */
	if (starts_with_any(word, group_signs, ARRAY_SIZE(group_signs)) || is_word(word, length, "get_"))
		scan->result.traits |= TRAIT_SEES_GROUPS;
	if (memmem(word, length, "sub_group", strlen("sub_group")))
		scan->result.traits |= TRAIT_SEES_GROUPS | TRAIT_SEES_SUB_GROUPS;
}

static void scan_words(struct scan *scan, const char *text, bool in_condition)
{
	for (size_t length; *text; text += MAX(length, 1)) {
		length = identifier_length(text);
		if (length > 0)
			scan_word(scan, text, length, in_condition);
		else if (*text == '%' && starts_with_any(text, id_registers, ARRAY_SIZE(id_registers)))
			note(scan, WHOLE_READS_IDS);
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

	fprintf(scan->code, "%s\n", line);
	if (is_word(directive, length, "include") || is_word(directive, length, "include_next") ||
	    is_word(directive, length, "import")) {
		scan->result.traits |= TRAIT_READS_FILES;
		includes_follow(&scan->includes, operand, directory);
		return;
	}
	if (is_word(directive, length, "define"))
		includes_define(&scan->includes, operand);
	scan_words(scan, line,
		   length > 0 && (strncmp(directive, "if", 2) == 0 || strncmp(directive, "elif", 4) == 0));
}

static void scan_text(void *context, const char *text, const char *directory)
{
	struct scan *scan = context;
	AUTO_FREE char *copy = strdup(text);

	if (!copy) {
		note(scan, WHOLE_UNREAD_INCLUDE);
		return;
	}
	translate_spellings(copy);
	splice_lines(copy);
	strip_comments(copy);
	char *rest = copy + strspn(copy, "\xef\xbb\xbf");
	while (rest)
		scan_line(scan, strsep(&rest, "\r\n"), directory);
	fputs(OUTLINE_FILE_END, scan->code);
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
	/* These bring in code that we do not read, or that comes before the prelude. */
	static const char *const opaque_options[] = { "-i", "--include", "-x", "-Xclang", "-Wp,", "@" };

	for (char *option, *value; (option = next_option(&rest));) {
		if ((value = option_value(option, "-I", &rest)) ||
		    (value = option_value(option, "-isystem", &rest))) {
			includes_add_directory(&scan->includes, value);
		} else if ((value = option_value(option, "-D", &rest))) {
			if (strchr(value, '='))
				*strchr(value, '=') = ' ';
			includes_define(&scan->includes, value);
			scan_words(scan, value, false);
			fprintf(scan->code, "#define %s\n", value);
		} else if (strncmp(option, "-cl-std=", strlen("-cl-std=")) == 0) {
			scan->is_cplusplus = strstr(option, "++");
			scan->allows_variables = !strcasestr(option, "=CL1.");
		} else if (starts_with_any(option, opaque_options, ARRAY_SIZE(opaque_options))) {
			note(scan, WHOLE_UNREAD_INCLUDE);
		}
	}
}

static void read_outline(struct scan *scan, const char *code)
{
	const struct outline outline = outline_read(code, scan->is_cplusplus);

	scan->result.waiting = outline.waiting;
	if (scan->allows_variables)
		scan->result.traits |= TRAIT_ALLOWS_VARIABLES;
	if (outline.may_have_variables && scan->allows_variables)
		scan->result.traits |= TRAIT_MAY_HAVE_VARIABLES;
}

struct scan_result scan_source(const char *source, const char *options, const char *const *headers,
			       unsigned header_count)
{
	AUTO_FREE char *option_text = strdup(options ? options : ""), *code = NULL;
	size_t code_size;
	struct scan scan = { .includes = { .read = scan_text, .context = &scan } };

	if (!option_text || !(scan.code = open_memstream(&code, &code_size)))
		return (struct scan_result){ .verdict = WHOLE_UNREAD_INCLUDE };
	scan_options(&scan, option_text);
	for (unsigned i = 0; i < header_count; i++)
		scan_text(&scan, headers[i], ".");
	scan_text(&scan, source, ".");
	includes_read_all(&scan.includes);
	const bool lost_code = ferror(scan.code);
	if (fclose(scan.code) != 0 || lost_code || scan.includes.incomplete)
		note(&scan, WHOLE_UNREAD_INCLUDE);
	if (scan.result.verdict == VERDICT_SLICED)
		read_outline(&scan, code);
	includes_free(&scan.includes);
	return scan.result;
}
