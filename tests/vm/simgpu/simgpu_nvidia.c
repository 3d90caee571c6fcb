// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The habits of NVIDIA's driver: a major number of its own, whose nodes its users make, and samples in place
 * of counters. A sample gives a whole period's load to one process
 * (NV2080_CTRL_PERF_GPUMON_ENGINE_UTIL_SAMPLE).
 */
#include "simgpu_private.h"

#define NVIDIA_MAJOR 195

static bool nvidia_nodes;
module_param(nvidia_nodes, bool, 0444);
MODULE_PARM_DESC(nvidia_nodes, "Takes major 195 as it loads, and answers the stand-in for NVML there");

static unsigned int nvidia_sample_ms = 167;
module_param(nvidia_sample_ms, uint, 0444);
MODULE_PARM_DESC(nvidia_sample_ms, "The period of its samples: 167 to 1000 on real GPUs");

static bool nvidia_no_modeset;
module_param(nvidia_no_modeset, bool, 0444);
MODULE_PARM_DESC(nvidia_no_modeset, "It drives a display that has no connector, and that only NVML knows of");

static struct simgpu_nvidia_state state;
static u64 work_ns, sampled_work_ns, sampled_ns, sample_count;
static const struct job *running;
static pid_t last_pid;

/* Called as a job starts, and with NULL as it ends. */
void nvidia_note_work(const struct job *job)
{
	if (running)
		work_ns += ktime_get_ns() - running->start_ns;
	running = job;
	if (job)
		last_pid = job->pid;
}

static void take_sample(struct work_struct *work)
{
	guard(spinlock_irqsave)(&simgpu_lock);
	const u64 now_ns = ktime_get_ns(), total_ns = work_ns + (running ? now_ns - running->start_ns : 0);

	state.samples[sample_count++ % SIMGPU_NVIDIA_SAMPLES] = (struct simgpu_nvidia_sample){
		.time_us = ktime_get_real_ns() / NSEC_PER_USEC,
		.pid = total_ns > sampled_work_ns ? last_pid : 0,
		.load = (total_ns - sampled_work_ns) * 10000 / (now_ns - sampled_ns),
	};
	sampled_work_ns = total_ns;
	sampled_ns = now_ns;
	schedule_delayed_work(to_delayed_work(work), msecs_to_jiffies(nvidia_sample_ms));
}

static DECLARE_DELAYED_WORK(sampler, take_sample);

static ssize_t read_state(struct file *file, char __user *buffer, size_t size, loff_t *offset)
{
	struct simgpu_nvidia_state *copy __free(kfree) = kmalloc(sizeof(*copy), GFP_KERNEL);

	if (!copy)
		return -ENOMEM;
	spin_lock_irq(&simgpu_lock);
	*copy = state;
	spin_unlock_irq(&simgpu_lock);
	return simple_read_from_buffer(buffer, size, &(loff_t){ 0 }, copy, sizeof(*copy));
}

int nvidia_add_nodes(void)
{
	static const struct file_operations operations = { .owner = THIS_MODULE, .read = read_state };
	int error = nvidia_nodes ? register_chrdev(NVIDIA_MAJOR, "nvidia", &operations) : 0;

	nvidia_nodes &= !error;
	state.display_is_active = nvidia_no_modeset;
	sampled_ns = ktime_get_ns();
	if (nvidia_nodes)
		schedule_delayed_work(&sampler, msecs_to_jiffies(nvidia_sample_ms));
	return error;
}

void nvidia_remove_nodes(void)
{
	if (!nvidia_nodes)
		return;
	disable_delayed_work_sync(&sampler);
	unregister_chrdev(NVIDIA_MAJOR, "nvidia");
}
