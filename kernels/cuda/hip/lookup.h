/* Programs that open the runtime themselves find its functions with dlsym(), so we export that too. */
#pragma once

/* What our dlsym(), in dlsym.S, jumps to. With a call instead, RTLD_NEXT would search from here. */
void *lookup_choose(const void *handle, const char *name);
