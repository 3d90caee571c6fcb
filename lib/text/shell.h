#pragma once

/* Returns printable text, to be freed, that a shell reads as that one word. NULL if memory is short. */
char *shell_quote(const char *word);
