/* The MESSAGE_IDs of the watchdog's entries, which units/gpunice.catalog explains. They never change. */
#pragma once

#include "lib/incident/fields.h" /* those of an incident's own two entries */

#define MESSAGE_ID_STEP "3e8b52d6f9a14c07a5d2c8e16b4f7d93"
#define MESSAGE_ID_GIVEN_UP "c94a17e05d3b4f86b2e79a6c08d1f535"
#define MESSAGE_ID_STALL "71f6d2a8b4c54e39987c0e3a5b6d1f42"
#define MESSAGE_ID_STARVED "e02c9b7f46d84a15835fa1d97c3e6b08"
#define MESSAGE_ID_SUPPRESSED "9d5e3c1a7b0f4d62a84c6f2e91b7d350"
