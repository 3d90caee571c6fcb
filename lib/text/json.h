/* Shorthands for json-c. All accept a NULL object, which is what running out of memory leaves. */
#pragma once

#include <json.h>
#include <stdbool.h>
#include <stdio.h>

#define AUTO_PUT_JSON __attribute__((cleanup(json_put_indirect)))

static inline void json_put_indirect(json_object **object)
{
	json_object_put(*object);
}

/* These take over the value. */
void json_put(json_object *object, const char *key, json_object *value);
void json_append(json_object *array, json_object *value);

/* NULL gives null. Bytes that are not printable, and so all that are not UTF-8, become \xNN. */
json_object *json_text(const char *text);
void json_put_text(json_object *object, const char *key, const char *text);
void json_put_number(json_object *object, const char *key, int64_t number);

/* Indented, as every --json prints it. */
void json_print(json_object *object, FILE *out);

/* NULL, 0 or false if there is no such key. */
const char *json_get_text(const json_object *object, const char *key);
int64_t json_get_number(const json_object *object, const char *key);
bool json_get_flag(const json_object *object, const char *key);

/* 0 for anything but an array. */
size_t json_length(const json_object *array);

/* Returns a new object with those members of `object` that are not the same in `earlier`. */
json_object *json_difference(const json_object *object, const json_object *earlier);

/* Undoes that for an array in which each object is the difference from the one before it. */
void json_fill_in(json_object *array);
