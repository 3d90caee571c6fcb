#include "lib/incident/explain.h"

#include "drm/backend.h"
#include "lib/text/message.h"

static const struct {
	const char *word, *deed;
} steps[] = {
	{ "hold", "held low-priority work" },
	{ "shorten", "shortened the program's slices" },
	{ "end", "asked the stuck program to end" },
	{ "kill", "killed the stuck program" },
	{ "unkillable", "found that it cannot be killed" },
	{ "rebind", "bound the driver anew" },
	{ "give-up", "took the GPU out of low-priority service" },
	{ "log-only", "is set only to log" },
};

static void write_gpu(FILE *out, const struct incident *incident)
{
	if (incident->device[0] && incident->driver[0])
		fprintf(out, "GPU %s (%s)", incident->device, incident->driver);
	else if (incident->device[0])
		fprintf(out, "GPU %s", incident->device);
	else
		fprintf(out, "The %s%sGPU", incident->driver, incident->driver[0] ? " " : "");
}

static void write_event(FILE *out, const struct incident *incident)
{
	static const char *const events[] = {
		[INCIDENT_HANG] = " hung",
		[INCIDENT_FAULT] = " reported a fault",
		[INCIDENT_LOST] = " was lost",
	};

	fputs(events[incident->kind], out);
	if (incident->kind == INCIDENT_HANG && incident->resets > 1)
		fprintf(out, " %u times", incident->resets);
	if (incident->xid)
		fprintf(out, " (Xid %u)", incident->xid);
	if (incident->engine[0])
		fprintf(out, " on engine %s", incident->engine);
}

static void write_work(FILE *out, const struct incident *incident)
{
	if (incident->kernel[0])
		fprintf(out, " while running kernel %s", incident->kernel);
	else if (incident->process[0] || incident->pid)
		fputs(" while running work", out);
	if (incident->process[0])
		fprintf(out, " of %s", incident->process);
	if (incident->pid)
		fprintf(out, incident->process[0] ? " (pid %d)" : " of pid %d", incident->pid);
	if (incident->holders[0])
		fprintf(out, "; it was in use by %s", incident->holders);
}

static void write_steps(FILE *out, const struct incident *incident)
{
	size_t count = 0, written = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		count += incident_has_step(incident, steps[i].word);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (!incident_has_step(incident, steps[i].word))
			continue;
		written++;
		if (written == 1)
			fputs("; gpunice ", out);
		else
			fputs(written == count ? " and " : ", ", out);
		fputs(steps[i].deed, out);
	}
}

static const char *outcome_clause(const struct incident *incident)
{
	/* Its own HangTimeout= has ended a program, and nothing is known against the GPU. */
	if (incident->kind == INCIDENT_HANG && incident->resets == 0 && incident_has_step(incident, "end") &&
	    !incident_has_step(incident, "hold") && incident->outcome != OUTCOME_UNKNOWN)
		return incident->outcome == OUTCOME_RECOVERED ? "the program has ended"
							      : "the program is still there";
	if (incident->outcome == OUTCOME_RECOVERED)
		return "the GPU recovered";
	if (incident->outcome == OUTCOME_FAILED)
		return "the GPU did not recover";
	if (incident->reach == GPU_RESET_CONTEXT)
		return "the driver stopped that work, with no word on the outcome";
	if (incident->reach == GPU_RESET_WHOLE)
		return "the driver began a reset, with no word on the outcome";
	return "the outcome is not known";
}

char *incident_summary(const struct incident *incident)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	write_gpu(out, incident);
	write_event(out, incident);
	write_work(out, incident);
	write_steps(out, incident);
	fprintf(out, "; %s.", outcome_clause(incident));
	return fclose(out) == 0 ? printable(text) : NULL;
}

static void write_meaning(FILE *out, const struct incident *incident, const struct gpu_xid *xid)
{
	static const char *const meanings[] = {
		[INCIDENT_HANG] =
			"Work on the GPU did not finish, or did not make way for other work, in time.",
		[INCIDENT_FAULT] =
			"Work on the GPU used memory that it may not, or raised another exception.",
		[INCIDENT_LOST] = "The driver can no longer use the GPU.",
	};

	if (xid)
		fprintf(out, "Xid %u means that %s.", xid->number, xid->meaning);
	else if (incident->blame == GPU_BLAME_REQUEST_LIMIT)
		fputs("i915 cancelled work that was not done 20 s after it was ready to run. Time spent waiting behind other work counts too.",
		      out);
	else if (incident->blame == GPU_BLAME_DRIVER && incident->kind == INCIDENT_HANG)
		fputs("The GPU's firmware, or work of the driver's own, stopped answering.", out);
	else if (incident->blame == GPU_BLAME_HARDWARE && incident->kind != INCIDENT_LOST)
		fputs("The GPU reported an error of its hardware.", out);
	else if (incident->xid)
		fprintf(out, "Xid %u is a rare error, which NVIDIA's catalogue of Xid errors describes.",
			incident->xid);
	else
		fputs(meanings[incident->kind], out);
	if (incident->reach == GPU_RESET_WHOLE && incident->kind != INCIDENT_LOST)
		fputs(" A reset of the whole GPU can cost every program on it its work.", out);
	fputc('\n', out);
}

static const char *blame_paragraph(const struct incident *incident, enum gpu_blame blame)
{
	if (!incident->process[0] && !incident->pid)
		return incident->is_narrowed ? "None of your programs was named." : "No process was named.";
	if (blame == GPU_BLAME_DRIVER || blame == GPU_BLAME_HARDWARE)
		return "The process that is named was using the GPU then, and is probably a victim.";
	if (incident->kind == INCIDENT_FAULT)
		return "The process that is named is the likely cause, but may be the victim of a fault in the driver.";
	return "The process that is named owned the work that was late. It may be the victim of another that kept the GPU busy.";
}

static const char *first_aid(const struct incident *incident)
{
	if (incident_has_step(incident, "unkillable"))
		return "The program is stuck in the driver, and only a reboot ends it.";
	if (incident->outcome == OUTCOME_FAILED)
		return "Save your work and reboot; if the GPU is still missing then, switch the machine off and on.";
	if (incident->outcome == OUTCOME_RECOVERED)
		return "Restart any program that froze or lost its GPU context.";
	return "Restart any program that froze; reboot if new ones cannot use the GPU.";
}

/* Slicing shortens compute kernels, and nothing else. */
static const char *hang_prevention(const struct incident *incident)
{
	static const char *const advice[] = {
		[GPU_ENGINE_ANY] =
			"If it happens again under an OpenCL or Vulkan job, start that with 'gpunice run', which cuts long kernels short; otherwise update the kernel and the driver.",
		[GPU_ENGINE_GRAPHICS] =
			"That engine draws, and slicing will not help a game or a desktop that hangs it: update Mesa and the kernel. Only if a compute job was filling the GPU then, start that with 'gpunice run'.",
		[GPU_ENGINE_COPY] =
			"That engine copies memory and runs no kernels, so slicing will not help. If it happens again, update the kernel and the firmware, and see whether the GPU's memory is full.",
		[GPU_ENGINE_VIDEO] =
			"That engine handles video and runs no kernels, so slicing will not help. If it happens again, update the video driver and the firmware, or turn off hardware video in the program.",
		[GPU_ENGINE_FIRMWARE] =
			"That engine serves the driver and runs no kernels, so slicing will not help. If it happens again, update the kernel and the firmware.",
	};
	struct gpu gpu = { 0 };

	memcpy(gpu.driver, incident->driver, sizeof(gpu.driver));
	if (!gpu_compute_of(&gpu) && gpu_backend_of(&gpu)->driver)
		return "gpunice knows no OpenCL runtime for this driver, so slicing will not help. If it happens again, update the kernel and the graphics libraries.";
	return advice[gpu_log_engine_use(incident->driver, incident->engine)];
}

static const char *prevention(const struct incident *incident, enum gpu_blame blame)
{
	if (blame == GPU_BLAME_HARDWARE)
		return "Slicing will not help. If it happens again, check the card's power supply, seating and cooling, and undo any overclocking.";
	if (blame == GPU_BLAME_DRIVER)
		return "Slicing will not help. If it happens again, update the driver and firmware, and report it to their maker with the kernel's log.";
	if (blame == GPU_BLAME_REQUEST_LIMIT)
		return "Slicing will not help work that waits. To lift the limit, boot with i915.request_timeout_ms=0.";
	if (incident->kind == INCIDENT_FAULT)
		return "Slicing will not help. If it happens again with one program, report it to its authors; if with many, update the driver and undo any overclocking.";
	return hang_prevention(incident);
}

static enum gpu_blame blame_of(const struct incident *incident, const struct gpu_xid *xid)
{
	if (xid)
		return xid->blame;
	/* As when a device vanishes with no line in the log. */
	if (incident->kind == INCIDENT_LOST && incident->blame == GPU_BLAME_PROGRAM)
		return GPU_BLAME_HARDWARE;
	return incident->blame;
}

char *incident_advice(const struct incident *incident)
{
	const struct gpu_xid *xid = gpu_log_find_xid(incident->xid);
	const enum gpu_blame blame = blame_of(incident, xid);
	AUTO_FREE char *dump = printable(incident->dump);
	char *text = NULL;
	size_t size;
	FILE *out = dump ? open_memstream(&text, &size) : NULL;

	if (!out)
		return NULL;
	write_meaning(out, incident, xid);
	fprintf(out, "%s\n", blame_paragraph(incident, blame));
	fprintf(out, "What to do: %s %s\n", first_aid(incident), prevention(incident, blame));
	if (incident_has_step(incident, "give-up"))
		fputs("Low-priority work stays off this GPU until 'gpunice resume --device' lets it back.\n",
		      out);
	if (dump[0])
		fprintf(out, "The driver's dump, for a bug report, is in %s (root only).\n", dump);
	fclose(out);
	return text;
}
