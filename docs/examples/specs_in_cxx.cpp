// The C++ example of "Writing specs".
#include <specpar/specpar.h>

#include <string>
#include <vector>

struct basket {
    std::vector<std::string> items{"bread"};
};

SP_STATEFUL_SPEC(shopping, basket);

SP_TEST(shopping, adds_an_item) {
    self->items.emplace_back("milk");
    sp_assert_eq(self->items.back(), "milk");
    sp_assert_eq(self->items, (std::vector<std::string>{"bread", "milk"}));
}
