/* What gpunice-canary writes to its standard input, which is a pipe that no runtime prints to. */
#pragma once

#define CANARY_SAYS_SENDING '.'
#define CANARY_SAYS_ANSWERED '!'
