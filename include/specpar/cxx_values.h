/* How assertions compare and show C++ values. Nothing here is for use in a spec. */
#ifndef SPECPAR_CXX_VALUES_H
#define SPECPAR_CXX_VALUES_H

#include <specpar/checks.h>

#ifdef __cplusplus
extern "C++" {
#include <limits>
#include <sstream>
#include <string_view>
#include <type_traits>

namespace sp_cxx_ {

template <class, template <class> class Use, class T> inline constexpr bool detected = false;
template <template <class> class Use, class T>
inline constexpr bool detected<std::void_t<Use<T>>, Use, T> = true;
template <template <class> class Use, class T> constexpr bool has = detected<void, Use, T>;

template <class T> const T &any();
template <class T> using printing = decltype(std::declval<std::ostream &>() << any<T>());
template <class T> using elements = decltype(any<T>().begin() != any<T>().end());
template <class T> using optional_value = decltype((void)any<T>().has_value(), *any<T>());
template <class T> using two_members = decltype((void)any<T>().first, any<T>().second);
template <class T> using owned_pointer = decltype(static_cast<const void *>(any<T>().get()));

template <class T>
constexpr bool is_c_string = std::is_same_v<std::decay_t<const T>, const char *> ||
                             std::is_same_v<std::decay_t<const T>, char *>;
template <class T>
constexpr bool is_string = is_c_string<T> || (std::is_class_v<T> &&
                                              std::is_convertible_v<const T &, std::string_view>);
template <class T>
constexpr bool is_scalar =
    std::is_scalar_v<std::decay_t<T>> && !std::is_member_pointer_v<T> &&
    std::numeric_limits<std::decay_t<T>>::digits <= (std::is_integral_v<T> ? 64 : 128);

/* A scalar in the form that sp_check_values_ reads. */
template <class T> auto widen(T value) {
    if constexpr (std::is_enum_v<T>)
        return widen(static_cast<std::underlying_type_t<T>>(value));
    else if constexpr (std::is_integral_v<T> && std::is_unsigned_v<T> &&
                       std::numeric_limits<T>::digits == 64)
        return static_cast<unsigned long long>(value);
    else if constexpr (std::is_integral_v<T>)
        return static_cast<long long>(value);
    else if constexpr (std::is_same_v<T, float>)
        return static_cast<double>(value);
    else if constexpr (std::is_null_pointer_v<T>)
        return static_cast<const void *>(value);
    else
        return value;
}

template <class T> constexpr uint64_t type_of() {
    using Plain = std::decay_t<T>;
    using Wide = decltype(widen(std::declval<Plain>()));
    return std::is_same_v<Plain, bool>                ? SP_BOOL_
           : std::is_same_v<Plain, char>              ? SP_CHAR_
           : is_c_string<T>                           ? SP_TEXT_
           : std::is_pointer_v<Wide>                  ? SP_ADDRESS_
           : std::is_same_v<Wide, long long>          ? SP_SIGNED_
           : std::is_same_v<Wide, unsigned long long> ? SP_UNSIGNED_
           : std::is_same_v<Wide, double>             ? SP_DOUBLE_
           : std::is_same_v<Wide, long double>        ? SP_LONG_DOUBLE_
                                                      : 0;
}

/* Reports a failure without its message if an argument of the message throws. */
class explaining {
    int exceptions = std::uncaught_exceptions();

  public:
    ~explaining() {
        if (std::uncaught_exceptions() > exceptions)
            sp_explain_("%s", "");
    }
};

template <class T> void show(std::ostream &out, const T &value);

template <class Range> void show_elements(std::ostream &out, const Range &range) {
    int count = 0;
    out << '{';
    for (const auto &element : range) {
        out << (count ? ", " : "");
        if (++count > 32) {
            out << "...";
            break;
        }
        show(out, element);
    }
    out << '}';
}

template <class T> void show(std::ostream &out, const T &value) {
    if constexpr (std::is_null_pointer_v<T>) {
        out << "NULL";
    } else if constexpr (is_c_string<T> && std::is_pointer_v<T>) {
        value ? show(out, std::string_view(value)) : show(out, nullptr);
    } else if constexpr (is_string<T>) {
        out << '"' << std::string_view(value) << '"';
    } else if constexpr (std::is_same_v<T, unsigned char> || std::is_same_v<T, signed char>) {
        out << +value;
    } else if constexpr (has<printing, T>) {
        out << value;
    } else if constexpr (std::is_enum_v<T>) {
        out << widen(value);
    } else if constexpr (has<elements, T>) {
        show_elements(out, value);
    } else if constexpr (has<optional_value, T>) {
        value.has_value() ? show(out, *value) : void(out << "nothing");
    } else if constexpr (has<two_members, T>) {
        show(out << '(', value.first);
        show(out << ", ", value.second);
        out << ')';
    } else if constexpr (has<owned_pointer, T>) {
        out << static_cast<const void *>(value.get());
    } else {
        out << "(a value with no operator<<)";
    }
}

template <class T> std::string shown(const T &value) {
    std::ostringstream out;
    out.precision(17);
    show(out << std::boolalpha, value);
    return out.str();
}

/* Only a NULL string has NULL data. */
inline std::string_view view(const char *text) {
    return text ? text : std::string_view();
}
inline std::string_view view(std::string_view text) {
    return text.data() ? text : "";
}
template <class Byte, class = std::enable_if_t<std::is_same_v<Byte, unsigned char>>>
std::string_view view(const Byte *text) {
    return view(reinterpret_cast<const char *>(text));
}

inline bool check_strings(uint64_t code, const char *file, const char *text, std::string_view left,
                          std::string_view right) {
    return sp_check_views_(code, file, text, left.data(), left.size(), right.data(), right.size());
}

template <int assertion, class Left, class Right> bool holds(const Left &left, const Right &right) {
    if constexpr (assertion == SP_NE_ || assertion == SP_PTR_NE_)
        return static_cast<bool>(left != right);
    else if constexpr (assertion == SP_LT_)
        return static_cast<bool>(left < right);
    else if constexpr (assertion == SP_LE_)
        return static_cast<bool>(left <= right);
    else if constexpr (assertion == SP_GT_)
        return static_cast<bool>(left > right);
    else if constexpr (assertion == SP_GE_)
        return static_cast<bool>(left >= right);
    else
        return static_cast<bool>(left == right);
}

template <int assertion, class Left, class Right>
bool check(uint64_t code, const char *file, const char *text, const Left &left,
           const Right &right) {
    using A = std::decay_t<const Left>;
    using B = std::decay_t<const Right>;
    if constexpr (std::is_pointer_v<A> && std::is_pointer_v<B> && !std::is_same_v<A, B> &&
                  (std::is_convertible_v<A, B> || std::is_convertible_v<B, A>)) {
        /* A base class may lie at another address than the object. */
        using Common = std::conditional_t<std::is_convertible_v<A, B>, B, A>;
        return check<assertion, Common, Common>(code, file, text, left, right);
    } else if constexpr (is_scalar<Left> && is_scalar<Right>) {
        code += (type_of<Left>() << SP_LEFT_SHIFT_) + (type_of<Right>() << SP_RIGHT_SHIFT_);
        return sp_check_values_(code, file, text, widen(left), widen(right));
    } else if constexpr (is_string<Left> && is_string<Right> && assertion <= SP_NE_) {
        return check_strings(code, file, text, view(left), view(right));
    } else {
        return holds<assertion>(left, right) ||
               sp_unequal_(code, file, text, shown(left).c_str(), shown(right).c_str());
    }
}

} // namespace sp_cxx_
}
#endif
#endif
