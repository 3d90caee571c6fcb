/* gpunice top: its loop and its keys. */
#include "cli/change.h"
#include "cli/commands.h"
#include "cli/top/footer.h"
#include "cli/top/in_helper.h"
#include "cli/top/screen.h"
#include "lib/text/message.h"

#include <ctype.h>
#include <curses.h>
#include <signal.h>

#define ROUND_NS NS_PER_S
#define FIRST_WINDOW_NS (100 * NS_PER_MS)
#define ROUNDS_PER_DISCOVERY 5
#define COMMAND_PATIENCE_NS (8 * NS_PER_S)
#define MESSAGE_NS (6 * NS_PER_S)
#define SHARE_STEP (SHARE_FULL / 20)
#define KEY_ESCAPE 27
#define KEY_CONTROL_L 12

/* A key does what gpunice set, pause or resume does, in a helper, and top shows what that says. */
struct command {
	const char *verb, *method;
	struct value_text pid, share;
	int exit_status;
	char said[sizeof(((struct view *)NULL)->message)];
};

struct top {
	struct monitor *monitor;
	struct view view;
	struct footer footer;
	struct timer round_timer;
	unsigned rounds;
	bool round_is_open, needs_drawing, is_done;

	sd_event_source *keyboard;
	char typed[8];
	struct helper command_helper;
	struct task command_task;
	struct command command;
	int64_t message_until_ns;
};

__attribute__((format(printf, 2, 3))) static void tell(struct top *top, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(top->view.message, sizeof(top->view.message), format, arguments);
	va_end(arguments);
	top->message_until_ns = now_ns() + MESSAGE_NS;
	top->needs_drawing = true;
}

static void prepare_command(void *owner, void *shared)
{
	*(struct command *)shared = ((struct top *)owner)->command;
}

static int send_command(const struct command *command)
{
	struct change change = { .verb = command->verb,
				 .method = command->method,
				 .settings = settings_default(),
				 .has_settings = *command->share.text };
	AUTO_CLOSE_BUS sd_bus *bus = NULL;

	if (change.has_settings &&
	    !options_read_setting(SETTING_SHARE, command->share.text, &change.settings))
		return EXIT_USAGE;
	return service_connect(&bus) ?: change_programs(bus, &change, command->pid.text);
}

static void run_command(void *shared)
{
	struct command *command = shared;
	FILE *real_stderr = stderr;

	helper_leave_terminal();
	AUTO_FCLOSE FILE *said = fmemopen(command->said, sizeof(command->said) - 1, "w");
	stderr = said ?: stderr;
	command->exit_status = send_command(command);
	stderr = real_stderr;
}

static void finish_command(void *owner, const void *shared)
{
	const struct command *command = shared;
	struct top *top = owner;
	struct row *row = view_chosen_row(&top->view);

	if (!command) {
		tell(top, "The service does not answer.");
		return;
	}
	const char *said = strchr(command->said, ' ') ?: " ";
	tell(top, "%.*s", (int)strcspn(said + 1, "\n"), said + 1);
	/* The next key goes on from here, and may come before the next snapshot. */
	if (row && command->exit_status == EXIT_SUCCESS && *command->share.text)
		parse_percent(command->share.text, &row->job.share);
	else if (row && command->exit_status == EXIT_SUCCESS)
		row->job.is_paused = strcmp(command->method, "Pause") == 0;
}

static const struct row *find_target(struct top *top)
{
	const struct row *row = view_chosen_row(&top->view);

	if (!row)
		tell(top, "No job is chosen; choose one with up and down.");
	return row;
}

static void start_command(struct top *top, const char *verb, const char *method, const char *share)
{
	const struct row *row = find_target(top);

	if (!row)
		return;
	top->command = (struct command){
		.verb = verb,
		.method = method,
		.pid = format_whole_number(row->job.pid),
		.share = format_name(share),
	};
	task_submit(&top->command_task);
}

static void step_share(struct top *top, int direction)
{
	const struct row *row = find_target(top);
	const int64_t share = row ? row->job.share : 0;
	const int64_t steps = direction > 0 ? share / SHARE_STEP + 1 : howmany(share, SHARE_STEP) - 1;
	const int64_t lowest = MIN(share, SHARE_FULL / 100);

	start_command(top, "change", "SetSettings",
		      format_percent(MIN(MAX(steps * SHARE_STEP, lowest), SHARE_FULL)).text);
}

static void show_prompt(struct top *top)
{
	top->view.message_is_prompt = true;
	tell(top, "Share of %d, in percent (Escape leaves it): %s", top->view.chosen, top->typed);
}

static void take_typed_key(struct top *top, int key)
{
	const size_t length = strlen(top->typed);

	if (key == KEY_ESCAPE || key == '\n' || key == KEY_ENTER) {
		top->view.message_is_prompt = false;
		if (key != KEY_ESCAPE && length > 0)
			start_command(top, "change", "SetSettings", top->typed);
		memset(top->typed, 0, sizeof(top->typed));
		return;
	}
	if ((key == KEY_BACKSPACE || key == '\b' || key == 127) && length > 0)
		top->typed[length - 1] = '\0';
	else if (key < 127 && isprint(key) && length < sizeof(top->typed) - 1)
		top->typed[length] = (char)key;
	show_prompt(top);
}

static void take_key(struct top *top, int key)
{
	struct view *view = &top->view;

	switch (key < 127 ? tolower(key) : key) {
	case 'q':
		top->is_done = true;
		break;
	case KEY_UP:
	case 'k':
		view_choose(view, -1);
		break;
	case KEY_DOWN:
	case 'j':
		view_choose(view, 1);
		break;
	case KEY_PPAGE:
	case KEY_NPAGE:
		view_choose(view, (key == KEY_PPAGE ? -1 : 1) * MAX(LINES / 3, 1));
		break;
	case KEY_LEFT:
		view->first_gpu -= view->first_gpu > 0;
		break;
	case KEY_RIGHT:
		view->first_gpu++;
		break;
	case '+':
	case '=':
	case '-':
		step_share(top, key == '-' ? -1 : 1);
		break;
	case 's':
		if (find_target(top))
			show_prompt(top);
		break;
	case 'p':
		start_command(top, "pause", "Pause", "");
		break;
	case 'r':
		start_command(top, "resume", "Resume", "");
		break;
	default:
		break;
	}
}

/* Keys wait in the terminal while a command runs, so that none is lost or overtakes another. */
static void read_keys(struct top *top)
{
	for (int key; !task_is_pending(&top->command_task) && (key = getch()) != ERR;) {
		if (key == KEY_CONTROL_L)
			screen_resize();
		top->needs_drawing = true;
		if (key == KEY_CONTROL_L || key == KEY_RESIZE)
			continue;
		tell(top, "%s", "");
		(top->view.message_is_prompt ? take_typed_key : take_key)(top, key);
	}
	sd_event_source_set_enabled(top->keyboard,
				    task_is_pending(&top->command_task) ? SD_EVENT_OFF : SD_EVENT_ON);
}

static int on_keyboard(sd_event_source *source, int fd, uint32_t events, void *data)
{
	(void)source, (void)fd;
	((struct top *)data)->is_done |= (events & (EPOLLHUP | EPOLLERR)) != 0;
	return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *data)
{
	struct top *top = data;

	(void)source;
	if (info->ssi_signo == SIGWINCH)
		screen_resize();
	else
		top->is_done = true;
	top->needs_drawing = true;
	return 0;
}

static void close_round(struct top *top)
{
	view_advance(&top->view, top->monitor);
	top->round_is_open = false;
	top->needs_drawing = true;
}

static void start_round(void *owner)
{
	struct top *top = owner;

	/* One GPU that does not answer must not stop the others' graphs. */
	if (top->round_is_open)
		close_round(top);
	if (++top->rounds % ROUNDS_PER_DISCOVERY == 0 && monitor_find_gpus(top->monitor))
		for (size_t i = 0; i < top->monitor->gpus.count; i++)
			top->view.histories[i].count = 0;
	if (!top->view.message_is_prompt && now_ns() > top->message_until_ns)
		top->view.message[0] = '\0';
	monitor_read_jobs(top->monitor);
	monitor_read_sensors(top->monitor);
	footer_read(&top->footer);
	top->round_is_open = true;
	timer_set(&top->round_timer, now_ns() + ROUND_NS);
}

static int listen_to_user(struct top *top)
{
	static const int signals[] = { SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	sd_event *event = top->monitor->event;
	int error = sd_event_add_io(event, &top->keyboard, STDIN_FILENO, EPOLLIN, on_keyboard, top);
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; error >= 0 && i < ARRAY_SIZE(signals); i++) {
		sigaddset(&set, signals[i]);
		sigprocmask(SIG_BLOCK, &set, NULL);
		error = sd_event_add_signal(event, NULL, signals[i], on_signal, top);
	}
	return error;
}

static int run_loop(struct top *top)
{
	static const struct task_type command_type = { prepare_command, run_command, finish_command };
	sd_event *event = top->monitor->event;
	int error = listen_to_user(top);

	helper_init(&top->command_helper, event, COMMAND_PATIENCE_NS);
	top->command_task =
		(struct task){ .type = &command_type, .owner = top, .helper = &top->command_helper };
	top->round_timer = timer_make(event, start_round, top);
	footer_open(&top->footer, event, &top->view);
	start_round(top);
	top->needs_drawing = true;

	while (error >= 0 && !top->is_done) {
		if (top->round_is_open && !monitor_is_reading(top->monitor))
			close_round(top);
		if (top->needs_drawing)
			screen_draw(&top->view, top->monitor);
		top->needs_drawing = false;
		error = sd_event_run(event, UINT64_MAX);
		read_keys(top);
	}
	footer_close(&top->footer);
	timer_stop(&top->round_timer);
	helper_close(&top->command_helper);
	sd_event_source_unref(top->keyboard);
	return error;
}

int command_top(int argc, char **argv)
{
	const struct command_line line = {
		.usage =
			"Usage: gpunice top\n"
			"Watch each GPU's load, power, temperature and memory, and the programs that use it.\n"
			"Up and down choose a program, + and - change its share, s takes a share that is typed,\n"
			"p pauses it, r resumes it and q quits. Without the service it shows your own programs.",
		.example = "gpunice top",
	};
	static struct top top;

	options_read(&line, argc, argv, NULL);

	AUTO_FREE_MONITOR struct monitor *monitor = top.monitor = monitor_new(FIRST_WINDOW_NS, true);
	if (!monitor || !screen_open())
		return EXIT_FAILURE;
	const int error = run_loop(&top);
	screen_close();
	if (error < 0)
		say("top cannot go on: %s", strerror(-error));
	return error < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
