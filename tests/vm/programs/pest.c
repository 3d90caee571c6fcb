/* Makes a nuisance of itself to the service, in one way, until it is killed. */
#include "kernels/control/handover.h"
#include "lib/bus/names.h"

#include <err.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <systemd/sd-bus.h>

#define KEPT_CONNECTIONS 500

static const char usage[] = "Usage: pest socket | bus | open NODE\n";

/* Sends garbage, never reads, and keeps many connections open. */
static _Noreturn void flood_socket(void)
{
	int kept[KEPT_CONNECTIONS];
	char garbage[1024];

	memset(kept, -1, sizeof(kept));
	if (getrandom(garbage, sizeof(garbage), 0) < 0)
		err(EXIT_FAILURE, "getrandom");
	for (size_t i = 0;; i = (i + 1) % KEPT_CONNECTIONS) {
		close_indirect(&kept[i]);
		kept[i] = handover_connect(SERVICE_SOCKET, NS_PER_S);
		send(kept[i], garbage, sizeof(garbage), MSG_NOSIGNAL | MSG_DONTWAIT);
	}
}

static _Noreturn void flood_bus(void)
{
	static char long_text[8192];
	sd_bus *bus;

	memset(long_text, '%', sizeof(long_text) - 1);
	if (sd_bus_open_system(&bus) < 0)
		errx(EXIT_FAILURE, "there is no system bus");
	for (;;) {
#define SEND(...) sd_bus_call_method_async(bus, NULL, BUS_NAME, BUS_PATH, BUS_INTERFACE, __VA_ARGS__)
		SEND("Describe", NULL, NULL, "");
		SEND("Pause", NULL, NULL, "s", long_text);
		SEND("Resume", NULL, NULL, "u", UINT32_MAX);
		SEND("SetSettings", NULL, NULL, "ua{ss}", getpid(), 2, "Share", long_text, long_text, "");
		sd_bus_call_method(bus, BUS_NAME, BUS_PATH, BUS_INTERFACE, "Describe", NULL, NULL, "");
	}
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "socket") == 0)
		flood_socket();
	/* As a client of its own, so that its settings get as far as the parser. */
	if (argc == 2 && strcmp(argv[1], "bus") == 0 && handover_connect(SERVICE_SOCKET, NS_PER_S) >= 0)
		flood_bus();
	if (argc != 3 || strcmp(argv[1], "open") != 0)
		errx(2, "%s", usage);
	while (close(open(argv[2], O_RDWR | O_CLOEXEC)) == 0)
		sleep_ns(NS_PER_MS);
	err(EXIT_FAILURE, "%s", argv[2]);
}
