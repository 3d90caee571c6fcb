#include "kernels/opencl/includes.h"

#include "base/base.h"
#include "kernels/opencl/words.h"

#include <libgen.h>
#include <sys/stat.h>

#define MAX_FILES 4096
#define MAX_FILE_BYTES (64 << 20)
#define MAX_MACRO_DEPTH 8
#define MAX_OPERAND_WORDS 64
#define MAX_EXPANSIONS 10000

static void remember(struct includes *includes, struct text_list *list, const char *text)
{
	char **texts = reallocarray(list->texts, list->count + 1, sizeof(*texts));

	if (texts)
		list->texts = texts;
	if (texts && (texts[list->count] = strdup(text)))
		list->count++;
	else
		includes->incomplete = true;
}

void includes_add_directory(struct includes *includes, const char *directory)
{
	remember(includes, &includes->directories, directory);
}

void includes_define(struct includes *includes, const char *definition)
{
	if (definition[identifier_length(definition)] != '(')
		remember(includes, &includes->definitions, definition);
}

static bool find_file(struct includes *includes, const char *directory, const char *name)
{
	AUTO_FREE char *real_path = NULL;
	char path[PATH_MAX];
	struct stat status;

	if (!FORMAT_INTO(path, "%s/%s", name[0] == '/' ? "" : directory, name) || stat(path, &status) < 0 ||
	    S_ISDIR(status.st_mode) || !(real_path = realpath(path, NULL)))
		return false;
	for (size_t i = 0; i < includes->files.count; i++)
		if (strcmp(includes->files.texts[i], real_path) == 0)
			return true;
	if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES ||
	    includes->files.count >= MAX_FILES) {
		includes->incomplete = true;
		return true;
	}
	remember(includes, &includes->files, real_path);
	/* A compiler looks beside the name that it was given, and not beside where a link leads. */
	AUTO_FREE char *own_directory = realpath(dirname(path), NULL);
	remember(includes, &includes->file_directories, own_directory ?: ".");
	return true;
}

static void read_file(struct includes *includes, const char *path, const char *directory)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	const ssize_t length = file ? getdelim(&text, &size, '\0', file) : 0;

	/* The text ends early at a null byte, which a compiler skips. */
	if (!file || ferror(file) || getc(file) != EOF)
		includes->incomplete = true;
	else if (length > 0)
		includes->read(includes->context, text, directory);
}

/* Runtimes search in different orders, so every match is read. */
static bool find_matches(struct includes *includes, const char *name, const char *directory)
{
	bool found = find_file(includes, directory, name);

	found |= find_file(includes, ".", name);
	for (size_t i = 0; i < includes->directories.count; i++)
		found |= find_file(includes, includes->directories.texts[i], name);
	return found;
}

/* Takes macros with arguments for the usual wrappers that turn their argument into a string. */
static bool find_unwrapped(struct includes *includes, const char *operand, const char *directory)
{
	char name[PATH_MAX];
	size_t used = 0;

	while (*operand && used < sizeof(name) - 1) {
		const size_t length = identifier_length(operand);

		if (operand[length] == '(')
			operand += length + 1;
		else if (strchr("\"<>) \t", *operand))
			operand++;
		else
			name[used++] = *operand++;
	}
	name[used] = '\0';
	return find_matches(includes, name, directory);
}

/* Tries every definition of every macro from `position` on, since any conditional branch may be live. */
static bool find_expansions(struct includes *includes, const char *operand, size_t position,
			    const char *directory, unsigned depth, unsigned words)
{
	while (operand[position] && identifier_length(operand + position) == 0)
		position++;
	if (!operand[position])
		return find_unwrapped(includes, operand, directory);
	if (++includes->expansions > MAX_EXPANSIONS || words > MAX_OPERAND_WORDS) {
		includes->incomplete = true;
		return false;
	}

	const size_t length = identifier_length(operand + position);
	bool found = find_expansions(includes, operand, position + length, directory, depth, words + 1);

	for (size_t i = 0; depth < MAX_MACRO_DEPTH && i < includes->definitions.count; i++) {
		const char *definition = includes->definitions.texts[i];
		char *expanded;

		if (strncmp(definition, operand + position, length) != 0 ||
		    identifier_length(definition) != length)
			continue;
		if (asprintf(&expanded, "%.*s%s%s", (int)position, operand, definition + length,
			     operand + position + length) < 0) {
			includes->incomplete = true;
			break;
		}
		found |= find_expansions(includes, expanded, position, directory, depth + 1, words);
		free(expanded);
	}
	return found;
}

static bool is_undefined_macro(const struct includes *includes, const char *operand)
{
	const size_t length = identifier_length(operand);

	for (size_t i = 0; i < includes->definitions.count; i++)
		if (strncmp(includes->definitions.texts[i], operand, length) == 0 &&
		    identifier_length(includes->definitions.texts[i]) == length)
			return false;
	return operand[length + strspn(operand + length, " \t")] == '\0';
}

/*
 * A plain name that is found nowhere is in a dead branch or was passed to clCompileProgram, or else the
 * build fails. A computed name that is not found may be our mistake.
 */
void includes_follow(struct includes *includes, const char *operand, const char *directory)
{
	char name[PATH_MAX];

	if (*operand == '"' || *operand == '<') {
		if (FORMAT_INTO(name, "%.*s", (int)strcspn(operand + 1, "\">"), operand + 1))
			find_matches(includes, name, directory);
	} else {
		remember(includes, &includes->computed, operand);
		remember(includes, &includes->computed_directories, directory);
	}
}

/* Returns whether each one names a file. */
static bool find_computed(struct includes *includes)
{
	bool all_found = true;

	includes->expansions = 0;
	for (size_t i = 0; !includes->incomplete && i < includes->computed.count; i++)
		all_found &= is_undefined_macro(includes, includes->computed.texts[i]) ||
			     find_expansions(includes, includes->computed.texts[i], 0,
					     includes->computed_directories.texts[i], 0, 0);
	return all_found;
}

void includes_read_all(struct includes *includes)
{
	size_t done = 0;
	bool all_found;

	/* Each file may define a macro that a computed name needs. */
	do {
		for (; !includes->incomplete && done < includes->files.count; done++)
			read_file(includes, includes->files.texts[done],
				  includes->file_directories.texts[done]);
		all_found = find_computed(includes);
	} while (!includes->incomplete && done < includes->files.count);
	includes->incomplete |= !all_found;
}

static void free_list(struct text_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->texts[i]);
	free(list->texts);
}

void includes_free(struct includes *includes)
{
	free_list(&includes->directories);
	free_list(&includes->definitions);
	free_list(&includes->files);
	free_list(&includes->file_directories);
	free_list(&includes->computed);
	free_list(&includes->computed_directories);
}
