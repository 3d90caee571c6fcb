#include "kernels/core/object.h"

#include "kernels/core/job.h"

#define FIRST_BUCKETS 256

static struct object *first_buckets[FIRST_BUCKETS];
static struct object **buckets = first_buckets;
static size_t bucket_count = FIRST_BUCKETS, object_count;

static struct object **bucket_of(const void *handle)
{
	return &buckets[((uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (bucket_count - 1)];
}

static void link_object(struct object *object)
{
	struct object **bucket = bucket_of(object->handle);

	object->next = *bucket;
	*bucket = object;
}

static void unlink_object(struct object *object)
{
	struct object **link = bucket_of(object->handle);

	while (*link != object)
		link = &(*link)->next;
	*link = object->next;
	object->handle = NULL;
	object_count--;
}

static void grow_table(void)
{
	struct object **old = buckets;
	struct object **larger = calloc(2 * bucket_count, sizeof(*larger));

	if (!larger)
		return;
	buckets = larger;
	bucket_count *= 2;
	for (size_t i = 0; i < bucket_count / 2; i++)
		for (struct object *object = old[i], *next; object; object = next) {
			next = object->next;
			link_object(object);
		}
	if (old != first_buckets)
		free(old);
}

void object_init(struct object *object, void (*destroy)(void *record))
{
	*object = (struct object){ .references = 1, .destroy = destroy };
}

void object_add(struct object *object, unsigned kind, const void *handle, void (*destroy)(void *record))
{
	object_init(object, destroy);
	object->kind = kind;
	object->handle = handle;

	pthread_mutex_lock(&core_lock);
	struct object *outlived = object_find_locked(kind, handle);
	if (outlived)
		unlink_object(outlived);
	link_object(object);
	if (++object_count > bucket_count)
		grow_table();
	pthread_mutex_unlock(&core_lock);
}

void *object_find_locked(unsigned kind, const void *handle)
{
	struct object *object = *bucket_of(handle);

	while (object && (object->handle != handle || object->kind != kind))
		object = object->next;
	return object;
}

void *object_find(unsigned kind, const void *handle)
{
	pthread_mutex_lock(&core_lock);
	void *record = object_find_locked(kind, handle);
	pthread_mutex_unlock(&core_lock);
	return record;
}

void *object_hold(void *record)
{
	if (record) {
		pthread_mutex_lock(&core_lock);
		((struct object *)record)->references++;
		pthread_mutex_unlock(&core_lock);
	}
	return record;
}

static void drop_and_unlock(struct object *object)
{
	const bool last = object && --object->references == 0;

	if (last && object->handle)
		unlink_object(object);
	pthread_mutex_unlock(&core_lock);
	if (last)
		object->destroy(object);
}

void object_drop(void *record)
{
	if (record) {
		pthread_mutex_lock(&core_lock);
		drop_and_unlock(record);
	}
}

void *object_hold_handle(unsigned kind, const void *handle)
{
	pthread_mutex_lock(&core_lock);
	struct object *object = object_find_locked(kind, handle);
	if (object)
		object->references++;
	pthread_mutex_unlock(&core_lock);
	return object;
}

void object_drop_handle(unsigned kind, const void *handle)
{
	pthread_mutex_lock(&core_lock);
	drop_and_unlock(object_find_locked(kind, handle));
}

void object_forget(unsigned kind, const void *handle)
{
	pthread_mutex_lock(&core_lock);
	struct object *object = object_find_locked(kind, handle);
	if (object)
		unlink_object(object);
	drop_and_unlock(object);
}
