#pragma once

#include <gpuc/detail/wrong_calls.hpp>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace gpuc {

/// Every run-time failure. `what()` names the kernel's file and line, the capture and the cause.
class __attribute__((visibility("default"))) error : public std::runtime_error {
public:
  explicit error(const std::string &what, int code = 0) : std::runtime_error(what), code_(code) {}

  /// The argument of `gpuc::fail`, or 0 for any other failure.
  [[nodiscard]] int code() const noexcept { return code_; }

private:
  int code_;
};

namespace detail {

/// A parameter of `GPUC_DETAIL_REFUSE_TEXT`. As a class, it loses the literal 0 to an `int`.
struct any_text {
  any_text(const char *);
  any_text(const std::string &);
};

[[noreturn]] inline void throw_error(const std::string &what, int code = 0) {
#ifdef __cpp_exceptions
  throw error(what, code);
#else
  std::fprintf(stderr, "gpuc: error %d: %s\n", code, what.c_str());
  std::abort();
#endif
}

/// Throws `format` with two `%lld` filled in. In a kernel, the compiler turns the call into a
/// failure that carries the same text to the host.
[[noreturn]] inline void raise(const char *format, long long first, long long second) {
  char text[256];
  std::snprintf(text, sizeof text, format, first, second);
  throw_error(text);
}

} // namespace detail

/// Ends the kernel, and makes its launch throw a `gpuc::error` that holds `code`.
[[noreturn]] inline void fail(int code) {
  char text[32];
  std::snprintf(text, sizeof text, "gpuc::fail(%d)", code);
  detail::throw_error(text, code);
}
GPUC_DETAIL_REFUSE_TEXT(fail,
                        "gpuc::fail takes an integer code; to give a text, call printf before it");

} // namespace gpuc
