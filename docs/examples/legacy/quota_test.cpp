#include "mailbox.h"

#include <gtest/gtest.h>

TEST(Quota, CountsEveryMessage) {
    mailbox_empty();
    for (long count = 1; count <= 3; count++) {
        mailbox_deliver();
        EXPECT_EQ(mailbox_count(), count);
    }
}
