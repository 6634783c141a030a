/* Which comparison a pair of C++ values gets. Each of these would come out the other way if one
 * value were converted to the other's type, or if a type's own operator were passed over. */
#include <specpar/specpar.h>

#include <atomic>
#include <cfenv>
#include <climits>
#include <functional>
#include <optional>
#include <string>

namespace {

constexpr long long odd = (1LL << 53) + 1;
constexpr double even = 0x1p53;

struct handle {
    int number; // NOLINT(misc-non-private-member-variables-in-classes)
    operator int() const {
        return number;
    }
};

struct angle {
    int degrees; // NOLINT(misc-non-private-member-variables-in-classes)
    operator int() const {
        return degrees;
    }
    bool operator==(const angle &other) const {
        return degrees % 360 == other.degrees % 360;
    }
};

struct token : std::string {
    int line;
};

bool operator==(const token &left, const token &right) {
    return left.compare(right) == 0 && left.line == right.line;
}

bool operator!=(const token &left, const token &right) {
    return !(left == right);
}

struct reading {
    explicit operator long double() {
        return 1.5L;
    }
    operator bool() {
        return true;
    }
};

enum class wide : __int128_t {
    zero,
    high = static_cast<__int128_t>(1) << 64
};

} // namespace

SP_SPEC(cxx_values);

SP_TEST(cxx_values, a_class_that_converts_is_its_number) {
    std::atomic<long long> shared{odd};
    int negative = -1;
    sp_expect_gt(shared, even);
    sp_expect_ne(handle{-1}, UINT_MAX);
    sp_expect_lt(std::ref(negative), 0U);
    sp_expect_near(reading(), 1.5, 0);
}

SP_TEST(cxx_values, an_optional_number_is_its_number) {
    sp_expect_ne(std::optional<int>(-1), UINT_MAX);
    sp_expect_lt(even, std::optional<long long>(odd));
    sp_expect_lt(std::optional<int>(-1), std::optional<unsigned>(0));
    sp_expect_ne(std::optional<int>(), 0);
    sp_expect_ne(std::optional<int>(0), std::optional<int>());
    sp_expect_eq(std::optional<int>(), std::nullopt);
}

SP_TEST(cxx_values, an_operator_of_the_type_decides) {
    sp_expect_eq(angle{0}, angle{360});
    sp_expect_ne((token{{"a"}, 1}), (token{{"a"}, 2}));
}

SP_TEST(cxx_values, a_string_goes_on_after_a_nul) {
    sp_expect_ne(std::string("a\0b", 3), std::string_view("a\0c", 3));
    sp_expect_str_ne(std::string("a\0b", 3), "a");
}

SP_TEST(cxx_values, an_enum_keeps_all_its_bits) {
    sp_expect_gt(wide::high, wide::zero);
}

SP_TEST(cxx_values, a_comparison_that_holds_raises_no_floating_point_flag) {
    std::feclearexcept(FE_ALL_EXCEPT);
    sp_expect_lt(0.1, 1);
    sp_expect_lt(0.1, odd);
    sp_expect_eq(std::fetestexcept(FE_ALL_EXCEPT), 0);
}
