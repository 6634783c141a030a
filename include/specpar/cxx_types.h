/* What the declarations need to know of a C++ type. Nothing here is for use in a spec. */
#ifndef SPECPAR_CXX_TYPES_H
#define SPECPAR_CXX_TYPES_H

#include <specpar/checks.h>

#ifdef __cplusplus
extern "C++" {
namespace sp_cxx_ {

template <class State> void *construct(void *, const sp_class *spec) {
    if constexpr (std::is_default_constructible_v<State>) {
        return new State();
    } else {
        sp_fail_(nullptr, 0,
                 "the state of %s has no default constructor, and no extension instantiated it",
                 sp_class_name(spec));
        sp_stop_();
    }
}

/* An extension, asked after all others, for a state that zeroed bytes cannot stand for. */
template <class State> const sp_extension *constructor() {
    if constexpr (std::is_trivial_v<State>) {
        return nullptr;
    } else {
        static sp_extension extension{};
        extension.name = "constructor";
        extension.instantiate = construct<State>;
        extension.release = [](void *, const sp_class *, void *instance) {
            delete static_cast<State *>(instance);
        };
        return &extension;
    }
}

template <class Row> constexpr int row_type() {
    using Plain = std::remove_cv_t<Row>;
    if constexpr (std::is_same_v<Plain, char *> || std::is_same_v<Plain, const char *>)
        return SP_TEXT_;
    else if constexpr (std::is_integral_v<Plain> && !std::is_same_v<Plain, char> &&
                       !std::is_same_v<Plain, bool> && sizeof(Plain) <= sizeof(long long))
        return std::is_signed_v<Plain> ? SP_SIGNED_ : SP_UNSIGNED_;
    else
        return 0;
}

} // namespace sp_cxx_
}
#endif
#endif
