#include "service/agent/activity.h"

#include "base/base.h"

void activity_set(struct activity *activity, bool is_idle)
{
	activity->is_known = true;
	activity->idle_since_ns = is_idle ? now_ns() - activity->quiet_ms * NS_PER_MS : 0;
	activity->changed(activity->data);
}
