#include "service/jobs/polkit.h"

#include "lib/bus/names.h"

#define POLKIT "org.freedesktop.PolicyKit1"
#define ALLOW_USER_INTERACTION 1
#define ANSWER_TIMEOUT_US (120 * UINT64_C(1000000))
/* The bus limits how many replies we may wait for, and those from systemd must not be crowded out. */
#define QUESTIONS_PER_USER 4

struct question {
	LIST_ENTRY(question) link;
	struct manager *manager;
	sd_bus_message *call;
	uid_t uid;
	struct process about;
	bus_method handler;
	char refusal[SETTING_CAUSE_SIZE];
};

static int on_answer(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	struct question *question = data;
	AUTO_CLOSE const int pidfd = question->about.pid ? process_hold(&question->about) : -1;
	int authorised = false;

	/* An error, as without polkit, is a no. */
	if (!sd_bus_message_get_error(reply) && sd_bus_message_enter_container(reply, 'r', "bba{ss}") > 0)
		sd_bus_message_read(reply, "b", &authorised);
	sd_bus_message_rewind(question->call, true);

	const int result = authorised && (pidfd >= 0 || !question->about.pid)
				   ? question->handler(question->manager, question->call, 0, error)
				   : sd_bus_error_set(error, SD_BUS_ERROR_ACCESS_DENIED, question->refusal);
	if (result < 0)
		sd_bus_reply_method_errno(question->call, result, error);
	sd_bus_error_free(error);
	LIST_REMOVE(question, link);
	sd_bus_message_unref(question->call);
	free(question);
	return 0;
}

int polkit_ask(struct manager *manager, sd_bus_message *call, uid_t uid, const char *action,
	       const char *refusal, const struct process *about, bus_method handler)
{
	AUTO_UNREF_MESSAGE sd_bus_message *message = NULL;
	const bool interactive = sd_bus_message_get_allow_interactive_authorization(call) > 0;
	struct question *question;
	unsigned open = 0;
	int error;

	LIST_FOREACH (question, &manager->questions, link)
		open += question->uid == uid;
	if (open >= QUESTIONS_PER_USER)
		return -EBUSY;
	if ((error = sd_bus_message_new_method_call(manager->bus, &message, POLKIT,
						    "/org/freedesktop/PolicyKit1/Authority",
						    POLKIT ".Authority", "CheckAuthorization")) < 0 ||
	    (error = sd_bus_message_append(message, "(sa{sv})sa{ss}us", "system-bus-name", 1, "name", "s",
					   sd_bus_message_get_sender(call), action, 0,
					   interactive ? ALLOW_USER_INTERACTION : 0, "")) < 0)
		return error;
	if (!(question = malloc(sizeof(*question))))
		return -ENOMEM;
	if ((error = sd_bus_call_async(manager->bus, NULL, message, on_answer, question, ANSWER_TIMEOUT_US)) <
	    0) {
		free(question);
		return error;
	}
	*question = (struct question){ .manager = manager,
				       .call = sd_bus_message_ref(call),
				       .uid = uid,
				       .about = about ? *about : (struct process){ 0 },
				       .handler = handler };
	snprintf(question->refusal, sizeof(question->refusal), "%s", refusal);
	LIST_INSERT_HEAD(&manager->questions, question, link);
	return 1;
}
