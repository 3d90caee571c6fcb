/* Draws top's view with ncurses, on a terminal of any size. */
#pragma once

#include "cli/top/view.h"

/* False after telling the user why not. */
bool screen_open(void);
void screen_close(void);

/* Follows a change of the terminal's size. */
void screen_resize(void);

/* It scrolls the view, so that the chosen job shows. */
void screen_draw(struct view *view, const struct monitor *monitor);
