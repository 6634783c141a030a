/* An object in memory as a resource: a fake mail service, which the code under test reaches through
 * a global. Its provider runs beside the tests, and the contracts guard it like any other. */
#include <pthread.h>
#include <specpar/specpar.h>
#include <string.h>

static struct {
    pthread_mutex_t lock;
    const char *recipients[1000];
    int count;
} outbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void send_mail(const char *recipient) {
    pthread_mutex_lock(&outbox.lock);
    if (outbox.count < 1000)
        outbox.recipients[outbox.count++] = recipient;
    pthread_mutex_unlock(&outbox.lock);
}

/* Counts the mail to `recipient`, or all of it if that is NULL. */
static int mail_to(const char *recipient) {
    int found = 0;
    pthread_mutex_lock(&outbox.lock);
    for (int i = 0; i < outbox.count; i++)
        found += !recipient || !strcmp(outbox.recipients[i], recipient);
    pthread_mutex_unlock(&outbox.lock);
    return found;
}

static void open_outbox(sp_op *op) {
    sp_op_publish(op, "outbox");
}

static void empty_outbox(sp_op *op) {
    (void)op;
    pthread_mutex_lock(&outbox.lock);
    outbox.count = 0;
    pthread_mutex_unlock(&outbox.lock);
}

static const sp_provider outbox_provider = {
    .name = "outbox",
    .in_process = true,
    .start = open_outbox,
    .reset = empty_outbox,
};

SP_RESOURCE(mail, &outbox_provider);

SP_SPEC(welcome, sp_uses(mail, SP_OWN_DATA));

SP_TEST(welcome, is_sent_once) {
    const char *customer = sp_unique_key();
    send_mail(customer);
    sp_assert_eq(mail_to(customer), 1);
}

SP_SPEC(newsletter, sp_uses(mail, SP_RESET | SP_EXCLUSIVE));

SP_TEST(newsletter, goes_to_subscribers_alone) {
    send_mail("first subscriber");
    send_mail("second subscriber");
    sp_assert_eq(mail_to(NULL), 2);
}
