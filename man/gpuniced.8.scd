gpuniced(8)

# NAME

gpuniced - apply GPU rules, run the GPU queue and watch for hangs

# SYNOPSIS

*systemctl enable --now gpunice*

*@LAYER_DIRECTORY@/gpuniced* [*--release*]

# DESCRIPTION

gpuniced runs as root, as _gpunice.service_. It applies the rules of *gpunice.conf*(5) to programs that use a GPU, keeps
the compositor first, runs the queue and recovers from GPU hangs. *gpunice*(1) talks to it as *org.gpunice.Manager1* on
the system bus.

*systemctl reload gpunice* reads the rules again. It fails, and logs why, if they have a mistake.

When the service ends, in whatever way, the limits that it set are lifted and programs run on. The next service finds them again,
with what *gpunice set* gave them.

_service.md_, _watchdog.md_, _security.md_ and _dbus.md_, in _@DOCUMENTATION_DIRECTORY@_, say how it works.

# OPTIONS

*--release*
	Undo what a service that is no longer running has changed, and exit. systemd runs this after each stop or crash.

*--help*, *--version*
	Print that, and exit.

# THE JOURNAL

Each entry has *GPUNICE_EVENT*. Those about a process also have *GPUNICE_PID* and *GPUNICE_PROCESS*, and those about a GPU
have *GPUNICE_GPU*. _dbus.md_ has the fields of an incident. The events are these, with their *MESSAGE_ID* or level:

*incident* (5c1f0b6e8a2d4f7c9b3e6d4a1f8c2e70), *incident-closed* (a7d43e91c05b4e28b6f19c3d7e52a084)
	An incident has begun, or is over.

*recovery-step* (3e8b52d6f9a14c07a5d2c8e16b4f7d93, or c94a17e05d3b4f86b2e79a6c08d1f535 for give-up)
	*GPUNICE_STEP* is one of an incident's steps, or doubt (a launch may be lost), or release.

*stall* (71f6d2a8b4c54e39987c0e3a5b6d1f42)
	A job's work has run for long. This is logged at most every 10 minutes.

*desktop-starved* (e02c9b7f46d84a15835fa1d97c3e6b08)
	A program with no rule holds up the desktop. *GPUNICE_RULE* would tame it.

*incidents-suppressed* (9d5e3c1a7b0f4d62a84c6f2e91b7d350)
	*GPUNICE_COUNT* incidents were only counted.

*starved*, *gpu-resumed*
	The driver cancelled work that only waited, or a GPU is back in service.

*dump-failed*, *command-failed*
	A dump could not be saved, or *OnIncident=* failed.

*gpu-added*, *gpu-removed*, *compositor-found*, *configuration-loaded* (info)
	The service has noticed that.

*settings-changed*, *paused*, *resumed* (info)
	A job gets other settings, or is held or let go.

*queued-job-ended*, *job-count-found* (info)
	An attempt of a queued job is over; *--gpu-fraction auto* has its answer.

*scope-refused* (notice)
	A job needs a scope and may not have one.

*priority-failed*, *limits-failed*, *timeout-failed*, *release-failed* (warning)
	A driver or systemd refused a change.

*launch-failed* (warning)
	A kernel has faulted, or the driver has failed it. This is logged once for a job.

*answer-too-late* (warning)
	A program with limits has stopped waiting for the service, and runs without the layer.

*gpu-drained*, *gpu-undrained* (notice), *inhibit-failed* (warning)
	A GPU is taken out of the queue or put back; logind would not keep the machine awake.

*queued-job-deferred* (warning)
	A unit could not be started; its user's jobs wait 5 s.

*queued-job-lost-work*, *queued-jobs-disowned*, *queue-replaced* (warning)
	A reset has destroyed a queued job's work; a uid with jobs has passed to another user; the store is new, or a backup.

*usage-failed* (warning)
	The history cannot be written, or was damaged and starts anew.

*too-many-clients* (warning)
	A user has more than 1,024 GPU clients; the rest are left alone.

*configuration-refused*, *queue-storage-failed*, *failed* (error)
	The rules have a mistake, the queue cannot be read or written, or the service cannot run.

*own-rules-refused* (warning)
	A user's own rules have a mistake, or could not be read.

# FILES

_/run/gpunice/_
	The _socket_ that the layer connects to, the links in _cuda/_ that bring in the front end for CUDA, and notes for the next service.

_/var/lib/gpunice/queue/_, _/var/lib/gpunice/queue.mark_, _/var/lib/gpunice/dumps/_
	The queue, and the GPUs' dumps after incidents. All are for root alone, since dumps can hold users' GPU memory.

_/var/lib/gpunice/usage.db_
	The history of usage. Delete it to forget.

_@LAYER@_
	The OpenCL layer. A system service gets it if its *OPENCL_LAYERS* names this file.

# EXIT STATUS

0 after a clean stop, 1 after a failure and 2 for a bad option.

# SEE ALSO

*gpunice*(1), *gpunice.conf*(5), *systemctl*(1), *journalctl*(1)
