/* What C++ adds to running a body: exceptions, the standard streams, and state with constructors.
 * It is all in a header so that the library needs no C++ runtime. Nothing here is for use in a
 * spec. */
#ifndef SPECPAR_CXX_H
#define SPECPAR_CXX_H

#include <specpar/checks.h>

#ifdef __cplusplus
extern "C++" {
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <exception>
#include <iostream>
#include <type_traits>
#include <typeinfo>

namespace sp_cxx_ {

/* The failure is recorded before this is thrown, so catching it cannot make the test pass. */
struct stopped {};

/* These are static because files built with and without exceptions may be linked together. */
[[noreturn]] static inline void stop() {
#ifdef __cpp_exceptions
    if (sp_can_throw_())
        throw stopped{};
#endif
    sp_stop_();
}

#ifdef __cpp_exceptions
static inline void report_exception(const char *what) {
    const char *mangled = abi::__cxa_current_exception_type()->name();
    int status = 0;
    char *type = abi::__cxa_demangle(mangled, nullptr, nullptr, &status);
    sp_uncaught_(type ? type : mangled, what);
    std::free(type);
}

static inline void guard(sp_body_ body, void *self, const void *data) {
    try {
        body(self, data);
    } catch (const stopped &) {
        return;
    } catch (const std::exception &exception) {
        report_exception(exception.what());
    } catch (const char *text) {
        report_exception(text);
    } catch (...) {
        if (!std::current_exception())
            throw; /* pthread_exit unwinds like this, and must not be stopped */
        report_exception(nullptr);
    }
}
#else
static constexpr void (*guard)(sp_body_, void *, const void *) = nullptr;
#endif

/* The standard streams keep the FILE that stdout was when the program started. */
class stdio_route : public std::streambuf {
  public:
    explicit stdio_route(std::FILE **variable) : file(variable) {}

  protected:
    int_type overflow(int_type byte) override {
        return byte == traits_type::eof() ? 0 : std::fputc(byte, *file);
    }
    std::streamsize xsputn(const char *bytes, std::streamsize size) override {
        return static_cast<std::streamsize>(
            std::fwrite(bytes, 1, static_cast<std::size_t>(size), *file));
    }
    int sync() override {
        return std::fflush(*file);
    }

  private:
    std::FILE **file;
};

inline void route_streams() {
    /* Never deleted: the streams are flushed after every static destructor. */
    static auto *const out = new stdio_route(&stdout);
    static auto *const error = new stdio_route(&stderr);
    std::cout.flush().rdbuf(out);
    std::cerr.rdbuf(error);
    std::clog.flush().rdbuf(error);
}

__attribute__((constructor)) static void announce() {
    sp_use_cxx_(guard, route_streams);
}

} // namespace sp_cxx_
}
#endif
#endif
