gpunice.conf(5)

# NAME

gpunice.conf - rules for the programs that use a GPU

# SYNOPSIS

_@LAYER_DIRECTORY@/defaults.conf_++
_/etc/gpunice/gpunice.conf_++
_/etc/gpunice/conf.d/\*.conf_++
_~/.config/gpunice/rules.conf_

# DESCRIPTION

Rules say which programs gpunice manages, and how. A program that no rule matches is left alone.

```
[Rule render]
Executable=blender
Priority=low
Share=30%
```

*gpunice check-config* checks them, and *systemctl reload gpunice* applies them to running programs.

The first three files of the synopsis are read in that order, those of _conf.d_ in the byte order of their names, and any may be missing. The
first raises the compositor, and has the rules *boinc-tasks*, *folding-at-home*, *hashcat* and *miners*, all low. An
upgrade replaces it, so make your changes in _/etc_.

If a file has a mistake, a running service keeps its last good rules, and a starting one leaves that file out. Until the mistake is
mended, no rule ends a job and no GPU is rebound.

Every rule that matches applies, and for each key the value that is read last wins. Sections with the same name are one
rule, so a later file can change a shipped one. An empty value takes back what the rule had for that key.

The last file has a user's own rules, which act as that user's default flags. It takes only [Rule] sections, up
to 64 KiB with 8 KiB of patterns, and follows no links in *Executable=*.

Pages named like _watchdog.md_ are in _@DOCUMENTATION_DIRECTORY@_.

# [Rule NAME]

## What a rule matches

A rule needs at least one of these keys. Each key that it has must match, by any one of its patterns. Repeat a key to add
patterns; all keys but *CommandLine=* also take several on a line, with spaces between them. The wildcards are \*, ? and
\[...], and \* also matches /.

*Executable=*
	The program's file name or, if the pattern has a /, its full path. Examples: FahCore\_\*, "/opt/My App/\*". A pattern that starts
	with ! leaves programs out, as in \* !firefox.

	A symbolic link that only root can change, such as /usr/bin/python3, matches its target under any name. Any other link
	matches only programs that are started through it. *gpunice check-config* warns of a path that can never match, such as a script's.

*CommandLine=*
	Any part of the first 4,096 bytes of the arguments, joined by spaces. Use it for scripts,
	whose executable is their interpreter.

*User=*
	A user's name or number, without wildcards. Limits hold for each of the user's jobs, not for their sum.

*Unit=*
	A system or user unit; .service is the default suffix. Queued jobs are gpu-queue-\*.

*Device=*
	The PCI address or the driver of a GPU that the program has open, as 0000:03:00.0 or amdgpu.

## What a rule sets

Each of these is also a flag of *gpunice*(1). A flag may loosen a shipped value, but only root's loosens one from _/etc_.
Tighter means a smaller number, or an earlier word in the lists below. A setting is off unless a default is given.

*Priority=*, *--priority* idle|low|normal|high
	*low* slices kernels and lowers the program's GPU contexts. *idle* also slows it to 5% while the user is present or
	another program wants the GPU. *high* raises its contexts; see below. The default is *normal*, and *low* for *gpunice
	run* and *submit*.

*Demote=*, *--demote* always|sliced
	i915 can reset a long kernel of a lowered context. So with *sliced*, the default, only sliced work is lowered there, and
	only slices get the runtime's hint for a low priority.

*Share=*, *--share* _PERCENT_
	The most of each GPU's time that the job's processes may use together: 1% to the default, 100%.

*TimeSlice=*, *--time-slice* _TIME_
	The length that long kernels are cut to: 1us to 1min. The default, *auto*, follows the display. Each pass of a
	frame waits for about one slice.

*RefreshRate=*, *--refresh-rate* _HZ_|off|auto
	The display's rate, from 10 to 1000, in place of the one that gpunice finds. *off* says that there is no display.

*GPUMemoryMax=*, *--gpu-memory-max* _SIZE_
	The memory that devices report, and the most that the job may allocate on them; from 1K. In OpenCL, buffers, images,
	pipes and SVM count.

*HangTimeout=*, *--hang-timeout* _TIME_
	End the job if one slice, or one launch that runs whole, stays on a GPU for this long: 10ms to 365d.

*Recovery=*, *--recovery* end|hold|log
	The most that the watchdog may do to the job. The default is *end*.

*ShareWhenAway=*, *--share-when-away* _PERCENT_
	The share instead of *Share=*, while the user is away and no other program wants the GPU. See _yielding.md_, also
	for the next four.

*AwayAfter=*, *--away-after* _TIME_
	The time without input that counts as away: 1s to 1d, and 5min by default.

*ShareOnBattery=*, *--share-on-battery* _PERCENT_
	The most share while the machine is on battery.

*TemperatureMax=*, *--temperature-max* _DEG_
	Lower the share to keep the GPU this cool: 30C to 120C.

*PowerMax=*, *--power-max* _WATTS_
	Lower the share to keep the GPU at this power: 1W to 5000W.

*Hours=*, *--hours* _FROM_-_TO_
	When the job is to run each day, by the machine's clock, as in 22:00-06:00. At other times a queued job does not
	start, and a running program is slowed to 5%. A tighter window lies within the other.

*CPUWeight=*, *--cpu-weight* _WEIGHT_
	The job's claim on a busy CPU, where others have 100: 1 to 10000.

*CPUQuota=*, *--cpu-quota* _PERCENT_
	The most CPU time, from 1%; 100% is one core.

*MemoryMax=*, *--memory-max* _SIZE_
	The most main memory; from 1M.

*IOWeight=*, *--io-weight* _WEIGHT_
	The job's claim on a busy disk, where others have 100: 1 to 10000.

## Priority=high

Any user can give a program any name or command line. So a rule with *Priority=high* is refused unless it matches by one
of these, and it raises only a program that matched that way:

- *User=*.
- *Unit=*, not starting with a wildcard. Only a system unit counts, since users name their own units.
- *Executable=* with full paths and no wildcards. Only a file that root owns counts, and no link that a user can change. Whoever may run that program gets
  the priority, also for plug-ins or libraries that they load into it; add *User=* to narrow that.

# [Compositor]

For the program that drives the display, which needs no rule.

*Priority=* normal|high
	The shipped value is *high*.

*GPUMemoryLow=* _SIZE_
	GPU memory that is kept for it; from 1M, and off by default. It needs a kernel with the dmem controller.

# [Watchdog]

_watchdog.md_ describes the steps.

*Recovery=* end|hold|log
	The most that the watchdog may do; a rule can only allow less. The default is *end*.

*StallTimeout=* _TIME_
	Work or a canary that takes this long has stalled, and a program gets as long to notice a reset by itself: 500ms to
	1h, and 2s by default.

*ResetLimit=* _N_, *ResetWindow=* _TIME_
	After _N_ resets (1 to 100) within _TIME_ (1s to 1d), the watchdog gives up on a GPU, and low-priority work there
	stays held. The default is 5 in 1min.

*Rebind=* never|headless|always
	Which wedged GPUs may be rebound. *always* includes those with a display. The default is *headless*.

*KeepDumps=* _N_, *DumpSizeMax=* _SIZE_
	How many device dumps to keep (0 to 1000), and how much of each (from 1K). The defaults are 5 and 64M.

*OnIncident=* _COMMAND_
	A shell command of at most 4,096 bytes. _/bin/sh_ runs it as root when an incident ends, in a unit of its own, for at
	most 5 minutes. The incident's journal fields are in its environment, and its sentence in *GPUNICE_MESSAGE*. Users
	choose the names in them, so quote them.

# [Queue]

*GPUsPerUser=* _N_
	The most GPUs that one user's queued jobs may run on at once: 1 to 32, and off by default.

# [Scheduler]

These set a driver's timeouts on all engines, for all programs. Each takes 1us to 1h, within the driver's own bounds. One
that is not set, or off, keeps the driver's value. On xe, and on i915 with GuC, a new value reaches only contexts that are
made afterwards.

*PreemptTimeout=*
	How long work may refuse to yield before it is reset (i915, xe).

*TimesliceDuration=*
	How long work runs before its equals get a turn (i915, xe).

*HeartbeatInterval=*
	How often the driver checks for a hang (i915).

*StopTimeout=*
	How long the driver waits for an engine to stop before a reset (i915).

*JobTimeout=*
	How long a job may take (xe).

# SYNTAX

- A time needs its unit: us, ms, s, min, h or d, as in 1.5s or "1min 30s". A size is in bytes or K, M, G or T, in powers
  of 1024. The %, C and W may be left out. *off* or *infinity* lifts a limit that has no default, and 100% a share.
- Files are UTF-8. Indentation, line endings, a byte-order mark and the letter case of sections, rule names and keys do
  not matter. The letter case of patterns does, except in *Device=*.
- A # or ; starts a comment at the start of a line or after a space. After *CommandLine=* the pattern must then be in
  quotes.
- Quotes, " or ', go around a whole value or pattern, never around a list. Write ? for a space in a file name.
- There are no continuation lines.
- The limits are 2 MiB a file, 64 KiB a line, 1,000 rules, 100 bytes a rule's name, 4,096 bytes a pattern, and 512 KiB
  for all patterns, where each counts 16 bytes more.

# ENVIRONMENT

*GPUNICE_DEFAULTS* replaces the first file, and *GPUNICE_CONFIG_DIRECTORY* replaces _/etc/gpunice_.

# EXAMPLE

```
# Full speed only while nobody needs the GPU.
[Rule boinc-tasks]
Priority=idle
TemperatureMax=75C

# Leave hashcat alone.
[Rule hashcat]
Priority=

[Watchdog]
OnIncident=echo "$GPUNICE_MESSAGE" | mail -s 'GPU incident' root
```

# SEE ALSO

*gpunice*(1), *gpuniced*(8)
