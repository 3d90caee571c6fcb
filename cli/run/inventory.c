#include "cli/run/inventory.h"

#include "cli/run/vulkan.h"
#include "kernels/control/handover.h"
#include "lib/process/child.h"
#include "lib/text/message.h"

#include <fnmatch.h>
#include <strings.h>

/* NVIDIA's runtime can take a second or two for each GPU that it has to bring up. */
#define LISTING_TIMEOUT_NS (30 * NS_PER_S)

void inventory_leave_job(void)
{
	unsetenv(SOCKET_VARIABLE);
	setenv(SERVICE_SOCKET_VARIABLE, "", 1);
	setenv(PROTECT_VARIABLE, "0", 1);
}

void inventory_fill(struct inventory *inventory)
{
	struct device_list list;

	inventory_leave_job();
	device_list_read(&list, clGetPlatformIDs, clGetDeviceIDs);
	for (unsigned i = 0; i < list.count; i++) {
		struct inventory_entry *entry = &inventory->devices[i];
		AUTO_FREE char *name = device_text(clGetDeviceInfo, list.devices[i], CL_DEVICE_NAME);
		cl_device_type type = 0;

		snprintf(entry->name, sizeof(entry->name), "%s", name ? name : "unnamed");
		clGetDeviceInfo(list.devices[i], CL_DEVICE_TYPE, sizeof(type), &type, NULL);
		entry->is_gpu = type & CL_DEVICE_TYPE_GPU;
		clGetDeviceInfo(list.devices[i], CL_DEVICE_VENDOR_ID, sizeof(entry->vendor), &entry->vendor,
				NULL);
		device_pci_address(clGetDeviceInfo, list.devices[i], entry->pci_address);
	}
	inventory->count = list.count;
}

static int fill_in_child(void *inventory)
{
	inventory_fill(inventory);
	return 0;
}

static bool has_address(const struct inventory *inventory, const char *address)
{
	for (unsigned i = 0; i < inventory->count; i++)
		if (strcmp(inventory->devices[i].pci_address, address) == 0)
			return true;
	return false;
}

static int add_vulkan_in_child(void *data)
{
	struct inventory *inventory = data, found;

	vulkan_fill_inventory(&found);
	for (struct inventory_entry *entry = found.devices; entry < found.devices + found.count; entry++) {
		entry->is_vulkan_only = true;
		if (entry->pci_address[0] && !has_address(inventory, entry->pci_address) &&
		    inventory->count < DEVICES_MAX)
			inventory->devices[inventory->count++] = *entry;
	}
	return 0;
}

static bool list_in_child(const char *driver, int (*list)(void *inventory), struct inventory *inventory)
{
	struct child child;

	child_start(&child, list, inventory, sizeof(*inventory), LISTING_TIMEOUT_NS);
	const struct child_result result = child_finish(&child);
	if (result.end != CHILD_RETURNED)
		say("%s %s while listing its devices; gpunice doctor tells more", driver,
		    child_end_text(&result));
	return result.end == CHILD_RETURNED;
}

/* Without OpenCL's list, the numbers of the others are not known. */
static bool read_devices(struct inventory *ret, bool with_vulkan)
{
	*ret = (struct inventory){ 0 };
	if (!list_in_child("an OpenCL runtime", fill_in_child, ret))
		return false;
	if (with_vulkan)
		list_in_child("a Vulkan driver", add_vulkan_in_child, ret);
	if (ret->count == 0)
		say("no OpenCL runtime with a device was found%s; install your GPU's driver",
		    with_vulkan ? ", and no Vulkan GPU" : "");
	return ret->count > 0;
}

bool inventory_read(struct inventory *ret)
{
	return read_devices(ret, false);
}

bool inventory_read_all(struct inventory *ret)
{
	return read_devices(ret, true);
}

/* lspci leaves the domain out, and nvidia-smi gives it eight digits. */
bool is_address_of(const char *text, const char *address)
{
	const char *bus = strchr(address, ':');
	char *end;

	if (!bus)
		return false;
	if (strchr(text, ':') == strrchr(text, ':'))
		return strtoul(address, NULL, 16) == 0 && strcasecmp(text, bus + 1) == 0;
	return strtoul(text, &end, 16) == strtoul(address, NULL, 16) && strcasecmp(end, bus) == 0;
}

int inventory_choose(const struct inventory *inventory, const char *text)
{
	const bool is_index = fnmatch("+([0-9])", text, FNM_EXTMATCH) == 0;

	if (!is_index && fnmatch("?(+([[:xdigit:]]):)[[:xdigit:]][[:xdigit:]]:[[:xdigit:]][[:xdigit:]].[0-7]",
				 text, FNM_EXTMATCH) != 0) {
		say("--device '%s' is neither an index nor a PCI address like 0000:03:00.0; see gpunice devices",
		    text);
		return -1;
	}
	for (unsigned i = 0; i < inventory->count; i++)
		if (is_index ? strtoul(text, NULL, 10) == i
			     : is_address_of(text, inventory->devices[i].pci_address))
			return (int)i;
	say("--device '%s' is none of the %u device(s) here; see gpunice devices", text, inventory->count);
	return -1;
}
