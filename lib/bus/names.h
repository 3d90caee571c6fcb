/* The service's names on the system bus. See docs/dbus.md. */
#pragma once

#define BUS_NAME "org.gpunice.Manager1"
#define BUS_PATH "/org/gpunice/Manager1"
#define BUS_BRIEF_PATH BUS_PATH "/Brief"
#define BUS_INTERFACE BUS_NAME

#define BUS_ERROR_NO_SUCH_JOB BUS_NAME ".NoSuchJob"
#define BUS_ERROR_NO_SUCH_DEVICE BUS_NAME ".NoSuchDevice"
#define BUS_ERROR_BAD_CONFIGURATION BUS_NAME ".BadConfiguration"

#define SYSTEMD "org.freedesktop.systemd1"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define SYSTEMD_MANAGER SYSTEMD ".Manager"

#define AUTO_UNREF_MESSAGE __attribute__((cleanup(sd_bus_message_unrefp)))
#define AUTO_FREE_BUS_ERROR __attribute__((cleanup(sd_bus_error_free)))
#define AUTO_CLOSE_BUS __attribute__((cleanup(sd_bus_flush_close_unrefp)))
