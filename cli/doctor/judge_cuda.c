/* CUDA and HIP, judged by what is installed. No kernel is tried, as there is nothing to cut and compare. */
#include "cli/doctor/judge.h"
#include "kernels/control/handover.h"

#define TO_CHECK "That has met only a stand-in for the driver. To see what becomes of a program's kernels:"
#define CHECK_COMMAND "gpunice run --share 30 --report -- PROGRAM"

static void judge_cuda_reach(const struct facts *facts, json_object *findings)
{
	if (facts->cuda.has_links && facts->cuda.is_in_environment)
		FOUND(findings, "layer-reaches", SEVERITY_OK, "CUDA",
		      "Programs started from here get the front end, through LD_LIBRARY_PATH.");
	else if (facts->cuda.has_links)
		FOUND(findings, "layer-out-of-reach", SEVERITY_WARNING, "CUDA",
		      "LD_LIBRARY_PATH does not bring the front end in, so rules limit programs only coarsely.",
		      "Log in again, or for this shell:",
		      "export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}" CUDA_DIRECTORY);
	else if (facts->service == SERVICE_RUNNING)
		FOUND(findings, "layer-out-of-reach", SEVERITY_WARNING, "CUDA",
		      "The service has not found the driver, so rules limit programs only coarsely.",
		      "It looks where the system's loader does. To have it look again:",
		      "sudo systemctl reload gpunice");
}

void judge_cuda(const struct facts *facts, json_object *findings)
{
	if (facts->cuda.driver) {
		FOUND(findings, "paced-whole", SEVERITY_NOTE, "CUDA",
		      PHRASE("gpunice run paces kernels whole, in front of %s.", facts->cuda.driver),
		      TO_CHECK, CHECK_COMMAND);
		judge_cuda_reach(facts, findings);
	}
	if (facts->cuda.has_hip_node)
		FOUND(findings, "paced-whole", SEVERITY_NOTE, "HIP",
		      "gpunice run paces kernels whole. Rules limit other programs only coarsely.", TO_CHECK,
		      CHECK_COMMAND);
}
