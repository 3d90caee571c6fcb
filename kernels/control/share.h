/*
 * The share as a debt. A job has one clock for each device: the time up to which its use is paid for.
 * Work of length T moves the clock on by T / share, and may start once the clock's old reading has come.
 * Nothing is held, so a process that dies leaves nothing to clean up.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Books work, and returns the time from which it may start. */
int64_t share_book(_Atomic int64_t *paid_until_ns, int share, int64_t work_ns, int64_t now_ns);

/* Settles the difference, of either sign, between what was booked and what was used. */
void share_settle(_Atomic int64_t *paid_until_ns, int share, int64_t extra_work_ns);
