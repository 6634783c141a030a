/* Which C++ types are numbers, and their exact values. Nothing here is for use in a spec. */
#ifndef SPECPAR_CXX_NUMBERS_H
#define SPECPAR_CXX_NUMBERS_H

#include <specpar/checks.h>

#ifdef __cplusplus
extern "C++" {
#include <type_traits>
#include <utility>

namespace sp_cxx_ {

template <class, template <class...> class Use, class... T> inline constexpr bool detected = false;
template <template <class...> class Use, class... T>
inline constexpr bool detected<std::void_t<Use<T...>>, Use, T...> = true;
template <template <class...> class Use, class... T> constexpr bool has = detected<void, Use, T...>;

template <class T> constexpr bool is_built_in = !std::is_class_v<T> && !std::is_union_v<T>;

/* Overload resolution finds the type that a class such as std::atomic converts to. */
template <class T> struct takes { static T take(T); };
template <class... T> struct takes_any : takes<T>... { using takes<T>::take...; };
using takes_number = takes_any<int, unsigned, long, unsigned long, long long, unsigned long long,
#ifdef __SIZEOF_INT128__
                               sp_signed_, sp_unsigned_,
#endif
#ifdef __SIZEOF_FLOAT128__
                               sp_real_,
#endif
                               float, double, long double>;
template <class T> using converted = decltype(takes_number::take(std::declval<T>()));

/* One of the widest integers, if T is an integer that fits in one. */
template <class T> using widened = decltype(std::declval<T>() * sp_signed_());
/* A decimal type cannot meet a float. */
template <class T> using binary = decltype(std::declval<T>() * float());

constexpr int real_class = 8, complex_class = 9;
template <class T> constexpr int class_of = __builtin_classify_type(widened<T>{});

template <class T> using real_part = decltype(+__real__ std::declval<T &>());

template <class T> constexpr bool is_number() {
    if constexpr (!is_built_in<T>)
        return has<converted, const T &>;
    else if constexpr (std::is_enum_v<T>)
        return true;
    else if constexpr (!has<widened, T> || !has<binary, T>)
        return false;
    else if constexpr (class_of<T> == complex_class)
        return class_of<real_part<T>> == real_class;
    else
        return std::is_same_v<widened<T>, sp_signed_> || std::is_same_v<widened<T>, sp_unsigned_> ||
               class_of<T> == real_class;
}

/* The built-in number that an argument stands for. By value, which a bit-field needs. */
template <class T, std::enable_if_t<is_built_in<T>, int> = 0> T operand(T value) {
    return value;
}

template <class T> using to_long_double = decltype(std::declval<T>().operator long double());

template <class T, std::enable_if_t<!is_built_in<std::remove_reference_t<T>>, int> = 0>
auto operand(T &&object) {
    if constexpr (has<converted, T> && !has<to_long_double, T>)
        return static_cast<converted<T>>(std::forward<T>(object));
    else
        return static_cast<long double>(std::forward<T>(object));
}

template <class T> sp_number_ number(T value) {
    static_assert(is_number<T>(), SP_INEXACT_);
    if constexpr (std::is_enum_v<T>)
        return number(static_cast<std::underlying_type_t<T>>(value));
    else if constexpr (std::is_same_v<widened<T>, sp_signed_>)
        return sp_from_signed_(static_cast<sp_signed_>(value));
    else if constexpr (std::is_same_v<widened<T>, sp_unsigned_>)
        return sp_from_unsigned_(static_cast<sp_unsigned_>(value));
    else if constexpr (class_of<T> == real_class)
        return sp_number_{static_cast<sp_real_>(value), 0, 0, false};
    else
        return sp_from_complex_(static_cast<sp_complex_>(value));
}

template <class T> size_t size_of(T size) {
    if constexpr (std::is_integral_v<T> && sizeof size <= sizeof(size_t))
        return static_cast<size_t>(size);
    else
        return sp_size_of_(number(size));
}

/* Not inlined: a copy at each assertion would be slow to compile. */
template <class... T>
__attribute__((noinline)) bool check_near(uint64_t code, const char *text, T... operands) {
    return sp_check_near_(code, text, number(operands)...);
}

} // namespace sp_cxx_
}
#endif
#endif
