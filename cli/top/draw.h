/* The parts of top's screen. */
#pragma once

#include "cli/top/view.h"

#include <curses.h>

#define GPU_TEXT_LINES 3	       /* its title, its figures and its verdict */
#define GPU_LINES (GPU_TEXT_LINES + 1) /* with the lowest graph */

enum color {
	COLOR_OF_BUSY = 1,
	COLOR_OF_POWER,
	COLOR_OF_HEAT,
	COLOR_OF_MEMORY,
};

/* Writes as much as fits the width and the screen, and returns the column after it. */
__attribute__((format(printf, 5, 6))) int draw_text(int y, int x, int width, attr_t attributes,
						    const char *format, ...);

/* Returns how many lines it took. */
int draw_gpus(int room, struct view *view, const struct monitor *monitor);
void draw_jobs(int top, int height, struct view *view, const struct monitor *monitor);
