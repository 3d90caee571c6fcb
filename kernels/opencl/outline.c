#include "kernels/opencl/outline.h"

#include "base/base.h"
#include "kernels/opencl/words.h"

#define NAME_SLOTS (1 << 18)
#define SET_BITS (sizeof(struct name_set) * 8)
#define MAX_CONDITIONALS 64
#define MAX_PASSES 32

/* What is known of a name, by its hash. A collision only adds suspicion. */
enum mark {
	MARK_WAITS = 1,
	MARK_MACRO = 2,
	MARK_DECLARES = 4, /* a macro that ends a statement */
	MARK_STATIC = 8,   /* a macro that says static */
	MARK_CONSTANT = 16,
};

/* A declaration or a function, at the top level. */
struct item {
	uint64_t name, last_word;
	unsigned words, lists; /* outside brackets: identifiers, and parameter lists */
	bool waits, waits_in_macro, is_type, is_tagged, is_assigned, is_constant;
	bool has_parameter; /* two words in a row in its list, unlike the arguments of a macro */
	bool is_function, last_is_attribute;
	char last; /* of its last token */
};

struct reader {
	unsigned char *marks;
	struct outline outline;
	bool learnt, any_waits, is_obscure;

	struct item item;
	int braces, brackets;
	int conditional_depths[MAX_CONDITIONALS];
	unsigned conditionals;
	bool in_static, static_is_constant, is_cplusplus;
	bool file_declares, file_is_body; /* a file of statements is included into a function */
};

static const char *const wait_signs[] = {
	"atomic_",	 "atom_",
	"atom.",	 "volatile",
	"__volatile",	 "__atomic_",
	"__c11_atomic_", "__opencl_atomic_",
	"__sync_",	 "__builtin_amdgcn_atomic_",
	"__ockl_gws_",	 "__spirv_Atomic",
};

static uint64_t hash_word(const char *word, size_t length)
{
	const uint64_t hash = hash_bytes(HASH_START, word, length);

	return hash ^ hash >> 32;
}

bool name_set_has(const struct name_set *set, const char *name)
{
	const unsigned bit = hash_word(name, strlen(name)) % SET_BITS;

	return set->bits[bit / 64] >> bit % 64 & 1;
}

bool name_set_is_empty(const struct name_set *set)
{
	return memcmp(set, &(struct name_set){ 0 }, sizeof(*set)) == 0;
}

void name_set_fill(struct name_set *set)
{
	memset(set, 0xff, sizeof(*set));
}

static void mark(struct reader *reader, uint64_t name, unsigned marks)
{
	reader->learnt |= marks & ~reader->marks[name % NAME_SLOTS];
	reader->marks[name % NAME_SLOTS] |= marks;
	if (marks & MARK_WAITS)
		reader->outline.waiting.bits[name % SET_BITS / 64] |= UINT64_C(1) << name % 64;
}

static unsigned marks_of(struct reader *reader, const char *word, size_t length)
{
	const bool waits = starts_with_any(word, wait_signs, ARRAY_SIZE(wait_signs));
	const bool is_constant = is_word(word, length, "const") || is_word(word, length, "constant") ||
				 is_word(word, length, "__constant") || is_word(word, length, "constexpr");

	reader->any_waits |= waits;
	return reader->marks[hash_word(word, length) % NAME_SLOTS] | (waits ? MARK_WAITS : 0) |
	       (is_constant ? MARK_CONSTANT : 0) | (is_word(word, length, "static") ? MARK_STATIC : 0);
}

/* A literal is one token for its brackets' sake, but the assembly in it may wait. */
static size_t token_length(struct reader *reader, const char *text, unsigned *ret_marks)
{
	size_t length = identifier_length(text);

	*ret_marks = length > 0 ? marks_of(reader, text, length) : 0;
	if (*text != '"' && *text != '\'')
		return MAX(length, 1);
	for (length = 1; text[length] != '\n' && text[length] != *text; length++) {
		*ret_marks |= marks_of(reader, text + length, 0) & MARK_WAITS;
		length += text[length] == '\\' && text[length + 1] != '\n';
	}
	return length + (text[length] == *text);
}

static void read_macro(struct reader *reader, const char *text)
{
	const size_t name_length = identifier_length(text);
	unsigned all_marks = MARK_MACRO, marks;
	int braces = 0, brackets = 0;

	for (const char *at = text + name_length; *at != '\n'; all_marks |= marks) {
		braces += (*at == '{') - (*at == '}');
		brackets += (*at == '(') - (*at == ')');
		reader->is_obscure |= braces < 0 || (at[0] == '#' && at[1] == '#');
		if (*at == '*')
			all_marks &= ~MARK_CONSTANT;
		if (*at == ';' && braces == 0)
			all_marks |= MARK_DECLARES;
		at += token_length(reader, at, &marks);
		if (braces > 0)
			marks &= ~MARK_DECLARES;
	}
	reader->is_obscure |= braces != 0 || brackets != 0;
	mark(reader, hash_word(text, name_length), all_marks);
}

/* Each branch of a conditional, and each file, has to close what it opens. */
static void read_directive(struct reader *reader, const char *text)
{
	const size_t length = identifier_length(text);
	const int depth = reader->braces << 16 | (reader->brackets & 0xffff);
	const bool ends = is_word(text, length, "endif");

	if (is_word(text, length, "define")) {
		read_macro(reader, text + length + strspn(text + length, " \t"));
	} else if (strncmp(text, "if", 2) == 0) {
		reader->conditional_depths[reader->conditionals++ % MAX_CONDITIONALS] = depth;
	} else if ((ends || strncmp(text, "el", 2) == 0) && reader->conditionals > 0) {
		const int opened_at =
			reader->conditional_depths[(reader->conditionals - 1) % MAX_CONDITIONALS];

		reader->is_obscure |= depth != opened_at || reader->conditionals > MAX_CONDITIONALS;
		reader->conditionals -= ends;
		/* Only one branch counts, so that the rest of the file is still read at its own depth. */
		if (!ends) {
			reader->braces = opened_at >> 16;
			reader->brackets = (int16_t)opened_at;
		}
	} else if (strncmp(text, "include", strlen("include")) == 0 || is_word(text, length, "import")) {
		reader->is_obscure |= depth != 0 || reader->item.words > 0;
	} else if (is_word(text, length, "end_of_file")) {
		reader->is_obscure |= depth != 0 || reader->item.words > 0;
		reader->outline.may_have_variables |= reader->file_declares && !reader->file_is_body;
		reader->file_declares = reader->file_is_body = false;
	}
}

static void end_item(struct reader *reader)
{
	const struct item *item = &reader->item;
	const bool is_named = item->lists == 1 && item->words > 1 && !item->is_type && !item->is_assigned &&
			      !(reader->marks[item->name % NAME_SLOTS] & MARK_MACRO);
	const bool is_only_a_type =
		item->is_type || (item->is_tagged && (item->last == '}' || item->words <= 2));
	const bool is_prototype =
		(is_named || (item->has_parameter && !item->is_assigned)) && item->last == ')';

	if (item->waits && is_named && !item->waits_in_macro)
		mark(reader, item->name, MARK_WAITS);
	else if (item->waits)
		reader->is_obscure = true;
	reader->file_declares |= item->words > 0 && !item->is_function && !is_prototype && !is_only_a_type &&
				 !item->is_constant;
	reader->item = (struct item){ 0 };
}

static void read_outer_word(struct reader *reader, const char *word, size_t length, unsigned marks)
{
	struct item *item = &reader->item;

	item->last_is_attribute = strncmp(word, "__attribute", strlen("__attribute")) == 0;
	item->words += !item->last_is_attribute;
	item->last_word = hash_word(word, length);
	item->waits_in_macro |= (marks & MARK_WAITS) && (marks & MARK_MACRO);
	item->is_type |= is_word(word, length, "typedef") || is_word(word, length, "using");
	item->is_tagged |= is_word(word, length, "struct") || is_word(word, length, "union") ||
			   is_word(word, length, "enum") || is_word(word, length, "class");
	item->is_constant |= (marks & MARK_CONSTANT) && !item->is_assigned;
	reader->outline.may_have_variables |=
		(marks & MARK_DECLARES) || (reader->is_cplusplus && is_word(word, length, "namespace"));
}

static void read_token(struct reader *reader, const char *token, size_t length, unsigned marks)
{
	struct item *item = &reader->item;
	const bool is_outer = reader->braces == 0 && reader->brackets == 0;

	item->waits |= marks & MARK_WAITS;
	if (is_outer && identifier_length(token) > 0 && (*token < '0' || *token > '9'))
		read_outer_word(reader, token, length, marks);
	if (is_outer && *token == '(' && !item->last_is_attribute && !item->is_assigned) {
		item->name = item->last_word;
		item->lists++;
	}
	reader->file_is_body |= is_outer && *token == '=' && item->words == 1 &&
				!(reader->marks[item->last_word % NAME_SLOTS] & MARK_MACRO);
	item->has_parameter |= reader->brackets == 1 && identifier_length(token) > 0 &&
			       identifier_length((char[]){ item->last, 0 }) > 0;
	item->is_assigned |= is_outer && *token == '=';
	/* A pointer to constants is a variable. */
	item->is_constant &= !is_outer || *token != '*' || item->is_assigned;
	item->is_function |=
		is_outer && *token == '{' && item->lists > 0 && !item->is_assigned && !item->is_type;

	/* A static in a function is a variable, unless it turns out to be constant. */
	reader->in_static |= reader->braces > 0 && (marks & MARK_STATIC);
	reader->static_is_constant = (reader->static_is_constant || (marks & MARK_CONSTANT)) && *token != '*';
	if (*token == ';' || *token == '=' || *token == '{') {
		reader->outline.may_have_variables |= reader->in_static && !reader->static_is_constant;
		reader->in_static = reader->static_is_constant = false;
	}

	reader->braces = MAX(reader->braces + (*token == '{') - (*token == '}'), 0) & INT16_MAX;
	reader->brackets =
		MAX(reader->brackets + (*token == '(' || *token == '[') - (*token == ')' || *token == ']'),
		    0) &
		INT16_MAX;
	if (*token != ';')
		item->last = *token;
	if (reader->braces == 0 && (*token == ';' || (*token == '}' && item->is_function)))
		end_item(reader);
}

static void read_line(struct reader *reader, const char *line)
{
	line += strspn(line, " \t\f\v");
	if (*line == '#') {
		read_directive(reader, line + 1 + strspn(line + 1, " \t"));
		return;
	}
	while (*line != '\n') {
		unsigned marks;
		const size_t length = token_length(reader, line, &marks);

		read_token(reader, line, length, marks);
		line += length + strspn(line + length, " \t\f\v");
	}
}

struct outline outline_read(const char *code, bool is_cplusplus)
{
	AUTO_FREE unsigned char *marks = calloc(NAME_SLOTS, 1);
	struct reader reader = {
		.marks = marks, .learnt = true, .is_obscure = is_cplusplus, .is_cplusplus = is_cplusplus
	};

	/* A name may be used above its definition, so go on until a pass learns nothing. */
	for (unsigned pass = 0; marks && reader.learnt && pass < MAX_PASSES; pass++) {
		reader.learnt = false;
		reader.item = (struct item){ 0 };
		reader.braces = reader.brackets = 0;
		reader.conditionals = 0;
		for (const char *line = code; *line; line = strchr(line, '\n') + 1)
			read_line(&reader, line);
	}
	reader.outline.may_have_variables |= reader.learnt;
	if (reader.learnt || (reader.any_waits && reader.is_obscure))
		name_set_fill(&reader.outline.waiting);
	return reader.outline;
}
