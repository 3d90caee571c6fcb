/* What libFuzzer calls. A fuzzer reports a broken promise with abort(). */
#pragma once

#include "base/base.h"

#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
