#include "lib/text/json.h"

#include "base/base.h"
#include "lib/text/message.h"

void json_put(json_object *object, const char *key, json_object *value)
{
	if (!object || json_object_object_add(object, key, value) != 0)
		json_object_put(value);
}

void json_append(json_object *array, json_object *value)
{
	if (!array || json_object_array_add(array, value) != 0)
		json_object_put(value);
}

json_object *json_text(const char *text)
{
	AUTO_FREE char *shown = text ? printable(text) : NULL;

	return shown ? json_object_new_string(shown) : NULL;
}

void json_put_text(json_object *object, const char *key, const char *text)
{
	json_put(object, key, json_text(text));
}

void json_put_number(json_object *object, const char *key, int64_t number)
{
	json_put(object, key, json_object_new_int64(number));
}

void json_print(json_object *object, FILE *out)
{
	const int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;

	fprintf(out, "%s\n", json_object_to_json_string_ext(object, flags));
}

const char *json_get_text(const json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

int64_t json_get_number(const json_object *object, const char *key)
{
	return json_object_get_int64(json_object_object_get(object, key));
}

bool json_get_flag(const json_object *object, const char *key)
{
	return json_object_get_boolean(json_object_object_get(object, key));
}

size_t json_length(const json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_difference(const json_object *object, const json_object *earlier)
{
	json_object *difference = json_object_new_object(), *other;

	json_object_object_foreach(object, key, value) if (!json_object_object_get_ex(earlier, key, &other) ||
							   !json_object_equal(value, other))
		json_put(difference, key, json_object_get(value));
	return difference;
}

void json_fill_in(json_object *array)
{
	for (size_t i = 1; i < json_length(array); i++) {
		const json_object *earlier = json_object_array_get_idx(array, i - 1);
		json_object *whole = json_object_new_object(), *own;

		if (!whole || !json_object_is_type(earlier, json_type_object)) {
			json_object_put(whole);
			return;
		}
		json_object_object_foreach(earlier, key, value)
			json_put(whole, key,
				 json_object_get(json_object_object_get_ex(
							 json_object_array_get_idx(array, i), key, &own)
							 ? own
							 : value));
		json_object_array_put_idx(array, i, whole);
	}
}
