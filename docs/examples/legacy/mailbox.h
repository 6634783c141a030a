/* A mailbox in the database that $DATABASE_URL names. An error ends the program. */
#ifndef MAILBOX_H
#define MAILBOX_H

#ifdef __cplusplus
extern "C" {
#endif

void mailbox_empty(void);
/* Takes a tenth of a second, as a spam filter would. */
void mailbox_deliver(void);
long mailbox_count(void);

#ifdef __cplusplus
}
#endif
#endif
