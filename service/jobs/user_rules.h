/*
 * Each user's own rules. The service can see no home and become no user, so a short-lived unit reads the
 * file as that user and sends its text. A helper first looks whether the file has changed, as it seldom has.
 */
#pragma once

#include "service/jobs/client.h"

int user_rules_start(struct manager *manager);

/* Has the file of a new client's user looked at. Until that is done, its job has user_rules_asked_ns. */
void user_rules_request(struct client *client);

/* NULL if the user has none. */
const struct policy *user_rules_of(const struct manager *manager, uid_t uid);
