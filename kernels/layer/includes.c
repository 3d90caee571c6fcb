#include "kernels/layer/includes.h"

#include "kernels/common/base.h"

#include <ctype.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILES 1024
#define MAX_FILE_BYTES (64 << 20)
#define MAX_MACRO_DEPTH 8
#define MAX_EXPANSIONS 10000

size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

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

static bool read_file(struct includes *includes, const char *directory, const char *name)
{
	AUTO_FREE char *real_path = NULL, *text = NULL;
	char path[PATH_MAX];
	struct stat status;
	size_t size = 0;

	if (!FORMAT_INTO(path, "%s/%s", name[0] == '/' ? "" : directory, name) || stat(path, &status) < 0 ||
	    S_ISDIR(status.st_mode) || !(real_path = realpath(path, NULL)))
		return false;
	for (size_t i = 0; i < includes->visited.count; i++)
		if (strcmp(includes->visited.texts[i], real_path) == 0)
			return true;
	remember(includes, &includes->visited, real_path);

	const bool readable = S_ISREG(status.st_mode) && status.st_size <= MAX_FILE_BYTES &&
			      includes->visited.count <= MAX_FILES;
	AUTO_FCLOSE FILE *file = readable ? fopen(path, "re") : NULL;
	if (!file || (status.st_size > 0 && getdelim(&text, &size, '\0', file) < status.st_size))
		includes->incomplete = true;
	else if (status.st_size > 0)
		includes->read(includes->context, text, dirname(path));
	return true;
}

/* Runtimes search in different orders, so every match is read. */
static bool read_matches(struct includes *includes, const char *name, const char *directory)
{
	bool found = read_file(includes, directory, name);

	found |= read_file(includes, ".", name);
	for (size_t i = 0; i < includes->directories.count; i++)
		found |= read_file(includes, includes->directories.texts[i], name);
	return found;
}

/* Takes macros with arguments for the usual wrappers that turn their argument into a string. */
static bool read_unwrapped(struct includes *includes, const char *operand, const char *directory)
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
	return read_matches(includes, name, directory);
}

/* Tries every definition of every macro from `position` on, since any conditional branch may be live. */
static bool read_expansions(struct includes *includes, const char *operand, size_t position,
			    const char *directory, unsigned depth)
{
	while (operand[position] && identifier_length(operand + position) == 0)
		position++;
	if (!operand[position])
		return read_unwrapped(includes, operand, directory);
	if (++includes->expansions > MAX_EXPANSIONS) {
		includes->incomplete = true;
		return false;
	}

	const size_t length = identifier_length(operand + position);
	bool found = read_expansions(includes, operand, position + length, directory, depth);

	for (size_t i = 0; depth < MAX_MACRO_DEPTH && i < includes->definitions.count; i++) {
		const char *definition = includes->definitions.texts[i];
		char expanded[PATH_MAX];

		if (strncmp(definition, operand + position, length) == 0 &&
		    identifier_length(definition) == length &&
		    FORMAT_INTO(expanded, "%.*s%s%s", (int)position, operand, definition + length,
				operand + position + length))
			found |= read_expansions(includes, expanded, position, directory, depth + 1);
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
			read_matches(includes, name, directory);
	} else if (!is_undefined_macro(includes, operand) &&
		   !read_expansions(includes, operand, 0, directory, 0)) {
		includes->incomplete = true;
	}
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
	free_list(&includes->visited);
}
