// 2,000 GoogleTest tests in 40 suites, each of which takes 50 ms to set up.
#include "bench/peers/work.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace {

class Slow : public testing::Test {
  public:
    static void SetUpTestSuite() {
        usleep(50000);
    }
    void TestBody() override {
        EXPECT_EQ(work_nothing(), 1);
    }
};

} // namespace

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    for (int i = 0; i < 2000; i++)
        testing::RegisterTest(("Suite" + std::to_string(i / 50)).c_str(),
                              ("Test" + std::to_string(i % 50)).c_str(), nullptr, nullptr, __FILE__,
                              __LINE__, []() -> Slow * { return new Slow; });
    return RUN_ALL_TESTS();
}
