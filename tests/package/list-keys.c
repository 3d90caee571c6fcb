/* Prints each INI key as "SECTION KEY [FLAG]", for the test of the manual. */
#include "lib/policy/private.h"

int main(void)
{
	for (size_t i = 0; i < CONDITION_COUNT; i++)
		printf("Rule %s\n", condition_table[i].key);
	for (size_t i = 0; i < SETTING_COUNT; i++)
		printf("Rule %s --%s\n", setting_table[i].key, setting_table[i].flag);
	for (size_t i = 0; i < GLOBAL_COUNT; i++)
		printf("%s %s\n", global_table[i].section, global_table[i].setting.key);
	return EXIT_SUCCESS;
}
