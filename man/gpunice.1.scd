gpunice(1)

# NAME

gpunice - share a GPU between heavy jobs and the desktop

# SYNOPSIS

*gpunice* _COMMAND_ [_OPTION_]...

*gpunice* [_COMMAND_] *--help*, or *gpunice help* [_COMMAND_]

*gpunice* *--version*

# DESCRIPTION

gpunice cuts the long kernels of an unmodified OpenCL or Vulkan program into slices of a few milliseconds, and can cap the
program's share of GPU time and memory, also with CUDA and HIP. The results stay the same. Its service, *gpuniced*(8), applies the rules of
*gpunice.conf*(5) to programs that are started in the ordinary way, runs a queue and watches for hangs.

*run*, *rule*, *protect*, *top*, *doctor*, *incidents*, *check-config*, *devices* and *demo* need neither root nor the service.

Flags cannot be abbreviated. One that takes a list adds to it when repeated; any other is refused with two values.
Pages named like _queue.md_ are in _@DOCUMENTATION_DIRECTORY@_.

# SETTINGS

*run*, *rule*, *set* and *submit* take each setting of a rule as a flag. *gpunice.conf*(5) has their meanings and values.

*--priority*, *--demote*, *--share*, *--time-slice*, *--gpu-memory-max*, *--hang-timeout*, *--recovery*,
*--share-when-away*, *--away-after*, *--share-on-battery*, *--temperature-max*, *--power-max*, *--cpu-weight*,
*--hours*, *--refresh-rate*, *--cpu-quota*, *--memory-max*, *--io-weight*

# RUNNING PROGRAMS

## gpunice run [OPTION]... [--] COMMAND [ARGUMENT]...

Runs _COMMAND_, and every process that it starts, under the layer. The job starts from the rules that match
_COMMAND_, with a low priority unless they give another. Context priorities, cgroup limits and yielding need the service;
without it *run* says which limits do not hold. If the rules have a mistake, it warns and uses the shipped
ones. An inner *run* replaces the limits of an outer one. To *podman run*, *docker run* and *flatpak run* it adds
options that bring it inside. See _run.md_ and _containers.md_.

*--device* _GPU_
	Show the job one device and its platform: an index or a PCI address, as *devices* lists them.

*--report*
	When the job ends, print on stderr what was sliced, what ran whole and why, and the GPU time and memory used.

*--report-json* _FILE_
	Write that report as JSON, which _dbus.md_ describes.

## gpunice rule add NAME [OPTION]... | list | remove NAME

Keeps your own rules. _NAME_ is a program's file name, and names the rule. *add* makes the rule or changes the given
settings in it; with none, it gives a low priority. A script such as train.py is matched by its command line. Comments and
other rules stay, and a file with a mistake is left alone. A setting that would loosen _/etc_ is refused.

## gpunice protect [on|off]

While it is on, each OpenCL or Vulkan program that you start is sliced, at full share, until it draws or presents. It says what
is covered, and what needs a new login. Rules still hold, and under the service *Priority=normal* exempts a program.

## gpunice set PID|NAME OPTION...

Changes the settings of a running program until it ends, and says which cannot be enforced. The program must have a GPU
open, have loaded the layer, or run under *run*. It cannot begin slicing a program that started without limits;
see _service.md_.

_NAME_ is a process name, or the file name or path of an executable. It means all your own programs of that name, and
for root everyone's.

## gpunice pause PID|NAME|ID

Holds a program's GPU work until *resume*, or until the service stops. A paused queued job keeps its place, does not
start, and stays paused after a restart. A number that is both a GPU client and an unfinished
job is refused.

*--pid* _PID_, *--job* _ID_
	Say which of the two is meant.

*--queue*
	All your queued jobs, later ones too; for root, everyone's.

*--device* _GPU_
	Drain a GPU: it gets no new queued job, also after a restart. _GPU_ is its name in *status*, or its number there,
	counted from 0.

## gpunice resume PID|NAME|ID

Ends a pause. It takes *--pid*, *--job* and *--queue* as *pause* does.

*--device* _GPU_
	Give work again to a GPU that is drained, or that the watchdog holds or has given up on.

## gpunice tune [OPTION]... NAME

Finds how many of a program's running tasks should share a GPU, by holding some of them in turn. It prints the
throughput of each count, and the _app_config.xml_ for BOINC. _NAME_ is as for *set*, but covers every user's tasks. See
_boinc.md_.

*--device* _INDEX_
	The GPU to measure, as *devices* numbers it. The default is the one with the most tasks.

*--window* _TIME_
	The shortest measurement: 1s to 10min, and 5s by default. It should span a whole cycle of a task's GPU and CPU
	phases.

# THE QUEUE

_queue.md_ says where jobs are placed and what becomes of them after a failure. _PARTS_ is a list such as 1-100, 1,3,7-9,
or 0-15:4 for every fourth.

## gpunice submit [OPTION]... [--] COMMAND [ARGUMENT]...

Queues _COMMAND_, to run with this directory and environment when a GPU has room, and prints the job's id once the job is
on disk. Rules and settings apply as for *run*; *--gpu-memory-max* is also the memory to set aside.

*--name* _NAME_
	Shown in place of the command; at most 200 bytes.

*--gpu-fraction* _F_
	The part of a GPU to set aside, as 0.5, 1/3 or 25%: from 0.01 to the default, 1. It only packs jobs; *--share* is the
	cap. With *auto*, the queue measures how many at once are fastest.

*--device* _GPU_,...
	The GPUs that it may go to, by name or number as for *pause*, or *all*.

*--gpus* _N_
	Start it on _N_ GPUs at once. Its fraction and memory are then for each.

*--time* _TIME_
	End an attempt that has run for this long, from 1s, as *cancel* does, and fail it with status 124. Pauses, holds and
	time outside its hours do not count.

*--array* _PARTS_
	Run the command once for each number, which is in *GPUNICE_PART*.

*--after* _ID_,...
	Start only when all of those jobs have succeeded. The command need not exist yet.

*--retries* _N_
	Start a part again, at most _N_ times, if it fails or is interrupted: 0 to 100. Without this flag it is started again
	only if a GPU reset has destroyed its work, and with 0 never.

*--wait*
	Wait for the job, as *wait* does.

*--slurm*
	Hand the job to *sbatch*(1) instead. See _slurm.md_.

## gpunice queue [ID]...

Shows the jobs. Of other users' jobs it shows only the id, user, state and GPUs.

*--state* _STATE_,...
	Only the jobs in these states, such as failed or running.

*--json*
	Print JSON, which _dbus.md_ describes.

## gpunice log ID

Prints what a job has written to its standard output and error.

*-f*, *--follow*
	Go on until the job has finished.

*--parts* _PARTS_
	Only these parts of an array.

## gpunice wait [ID]...

Waits for those jobs, through restarts of the service and of D-Bus. With no _ID_ it takes all of yours that are
unfinished, or that did not succeed and that no *wait* has reported yet.

## gpunice cancel ID...

Cancels jobs. Each process of one that runs gets SIGTERM, and SIGKILL 10 s later; the command waits for that.

*--parts* _PARTS_
	Only these parts, and without waiting.

## gpunice retry ID...

Queues again the parts that did not succeed.

*--parts* _PARTS_
	These parts instead, even if they did.

## gpunice clean [ID]...

Forgets those finished jobs, or all of yours, and deletes their logs and environments.

# LOOKING AND CHECKING

## gpunice status

Shows each GPU's sensors and clients. For each setting it gives the origin, and how far it holds:
*enforced*, *coarse*, *pending* (for a moment, or until the GPU wakes) or *unavailable*.

*--json*
	Print JSON, which _dbus.md_ describes.

*--prometheus*
	Print metrics for node_exporter's textfile collector. This needs no service. See _top.md_.

## gpunice top

Shows each GPU's load, power, temperature and memory over time, the programs that use it, the queue and the last
incident. See _top.md_.

*Up*, *Down*, *k*, *j*, *Page Up*, *Page Down*
	Choose a job.

*+*, *-*, *s*
	Change its share to the next multiple of 5%, or type it.

*p*, *r*
	Pause or resume it.

*Left*, *Right*
	Show other GPUs, where not all fit.

*q*
	Quit.

## gpunice usage [OPTION]...

Shows the GPU time, peak memory and energy that the service has recorded. See _top.md_.

*--since* _TIME_
	As for *incidents*. The default is today.

*--by* _KEY_
	Add up by *program* (the default), *user* or *gpu*.

*--json*
	Print JSON.

## gpunice doctor [OPTION]...

Checks the GPUs, their runtimes, the layer and the service, and gives the cause and the fix of each fault. Run it as
the user, and in the environment, of the program that has the trouble. _doctor.md_ lists the findings.

*--json*
	Print JSON.

*--wake*
	Check sleeping GPUs too, which wakes them.

*--timeout* _TIME_
	How long a runtime may take to list its devices: 10s by default, 1h at most. A test kernel gets four times that,
	and the service half.

## gpunice incidents [OPTION]...

Lists and explains the GPUs' hangs, faults and losses, oldest first. Reading the journal takes root, or the group
*systemd-journal* or *adm*; others get the incidents of their own programs from the service. See _watchdog.md_.

*--since* _TIME_
	Only those that lasted until then or later: "2h ago", -2h, today, yesterday, 18:00, 2026-01-31, "2026-01-31 18:00:00"
	(local time, or with UTC or +0100), or @1769860800.

*--boot* _N_
	One boot: 0 is the latest, -1 the one before, 1 the first in the journal. A boot id works too.

*--directory* _DIR_
	Read the journal files there, such as those of a machine that no longer starts.

*--from* _FILE_
	Read a kernel log instead of the journal; - is standard input.

*--json*
	Print an array of objects.

## gpunice check-config [FILE]

Reads all configuration files, or _FILE_ alone, and prints the policy in one normal form, which reads back as the same
policy. At the first mistake it prints the file, the line and the cause. A file that changes a rule of an earlier file is
not complete alone: check it without _FILE_.

## gpunice devices

Lists the OpenCL devices and then any other Vulkan GPUs, with the index and the PCI address of each.

## gpunice demo [OPTION]...

Runs a heavy job beside a modelled desktop, without and then with gpunice. It takes *--share*, *--time-slice* and
*--refresh-rate* (60).

*--device* _GPU_
	As for *run*. The default is the first GPU.

## gpunice agent

Shows notifications of incidents and failed jobs, and tells the service the refresh rate and when the user is away.
Desktops that systemd manages start it as _gpunice-agent.service_. See _yielding.md_.

# EXIT STATUS

*0*
	Success. For *incidents*, the log could be read, with or without incidents.

*1*
	The command failed, or the service refused. For *check-config*, a mistake; for *doctor*, something is broken.

*2*
	A bad command, flag or value.

*3*
	The command needs the service, which is not running.

*wait* and *submit --wait* exit with the highest status of the jobs, which is 1 for one that did not run to its end.

*run* exits with the status of _COMMAND_, and if a signal ended that, the same signal ends gpunice. Its own are:

*124*
	The job was ended: it passed its hang timeout, or was stuck after a GPU reset.

*125*
	A bad flag, or gpunice itself failed.

*126*, *127*
	_COMMAND_ cannot be run, or is not found.

# ENVIRONMENT

*OPENCL_LAYERS*
	*run* appends its layer, so that those already there sit between it and the driver.

*GPUNICE_SOCKET*, *GPUNICE_LAYERS*
	Set by *run* for the job. A sandbox has to pass them on, with *OPENCL_LAYERS*, and with *XDG_DATA_DIRS* for Vulkan.

*LD_LIBRARY_PATH*, *LD_PRELOAD*, *ASAN_OPTIONS*
	Where there is a driver, *run* puts its front end for CUDA in the first, by links in _~/.cache/gpunice_, and that for
	HIP in the second. The third then lets programs with sanitizers start.

*GPUNICE_VULKAN_DISABLE*=1
	Keeps the layer out of Vulkan.

*GPUNICE_SERVICE_SOCKET*
	If it is set and empty, the layer does not ask the service for rules.

*GPUNICE_FORCE_SLICES*=_N_
	For testing a program: cut every launch that can be cut into about _N_ slices, however short.

*GPUNICE_TRUST_RUNTIME*=1
	For testing: skip the checks of a runtime, and keep no result.

*GPUNICE_PROTECT*=0
	Exempts a program from *protect*.

*NO_COLOR*
	If it is not empty, *top* uses no colour.

*GPUNICE_SHARE*, *GPUNICE_GROUP*
	A scheduler may set these: the job's greatest share, and a name that makes a user's processes one job.

*GPUNICE_JOB*, *GPUNICE_PART*, *GPUNICE_ATTEMPT*, *GPUNICE_GPU*
	A queued job gets its id, its number in an array, its attempt from 1, and its GPUs, with commas. The layer shows
	it only those.

*CUDA_VISIBLE_DEVICES*, *CUDA_DEVICE_ORDER*, *ROCR_VISIBLE_DEVICES*, *HIP_VISIBLE_DEVICES*
	The queue, and *--device* with an address, set these to show those GPUs alone, and remove *GPU_DEVICE_ORDINAL*.

# FILES

_~/.config/gpunice/rules.conf_
	Your own rules. It follows *XDG_CONFIG_HOME*, as do the files of *protect*, which have that word in their names.

_~/.cache/gpunice/_
	Results of the runtime checks, and sliceable builds of programs' binaries. It follows *XDG_CACHE_HOME*. If you delete
	it, also delete programs' own kernel caches, or their kernels run whole.

_/var/log/gpunice/UID/_
	The output of a user's queued jobs, in _ID.log_ or _ID_PART.log_. Each attempt adds to it.

# EXAMPLES

Give a program at most 30% of the GPU, and see what was sliced:

```
gpunice run --share 30 --report -- ./program
```

Find out why the desktop froze before the last reboot:

```
gpunice incidents --boot -1
```

# SEE ALSO

*gpunice.conf*(5), *gpuniced*(8), *nice*(1)
