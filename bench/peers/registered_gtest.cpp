// registered.c for GoogleTest: BENCH_SPECS suites of BENCH_TESTS tests, registered at start-up.
#include "bench/peers/work.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace {

struct trivial : testing::Test {
    void TestBody() override {
        ASSERT_EQ(work_nothing(), 1);
    }
};

long number(const char *variable) {
    const char *text = std::getenv(variable);
    return text ? std::strtol(text, nullptr, 10) : 0;
}

} // namespace

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    const long specs = number("BENCH_SPECS"), tests = number("BENCH_TESTS");
    for (long spec = 0; spec < specs; spec++) {
        const std::string suite = "s" + std::to_string(spec);
        for (long test = 0; test < tests; test++)
            testing::RegisterTest(suite.c_str(), ("t" + std::to_string(test)).c_str(), nullptr,
                                  nullptr, __FILE__, __LINE__, [] { return new trivial; });
    }
    return RUN_ALL_TESTS();
}
