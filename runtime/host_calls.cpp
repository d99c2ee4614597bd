// What deferring code calls before a library function that is harmless only in the usual case. It
// does so only while the thread has automatic copies (abi/deferral.h). Stored objects refer to
// these names. They hold no state, so any library's copy of them will do.
#include "abi/deferral.h"

#include "runtime/support/keeping_errno.h"

#include <cstdio>
#include <ext/stdio_filebuf.h>
#include <ext/stdio_sync_filebuf.h>
#include <ostream>
#include <typeinfo>

namespace {

/// `fopencookie` calls the user's functions, and `fmemopen` writes the user's memory. Neither has a
/// descriptor. To `fflush`, null means all files.
bool isPlain(std::FILE *file) {
  const gpuc::runtime::KeepingErrno kept;
  return file && fileno_unlocked(file) >= 0;
}

/// A locale with a facet of the user's has no name.
bool isPlain(const std::locale &locale) {
  return locale == std::locale::classic() || locale.name() != "*";
}

bool isPlain(std::streambuf &buffer) {
  using Synchronised = __gnu_cxx::stdio_sync_filebuf<char>;
  // The virtual table of a class that is compiled with -fno-rtti has a null pointer here.
  const std::type_info *known =
      (*reinterpret_cast<const std::type_info *const *const *>(&buffer))[-1];
  if (!known)
    return false;
  const std::type_info &type = *known;
  if (type == typeid(Synchronised))
    return isPlain(static_cast<Synchronised &>(buffer).file());
  return (type == typeid(std::filebuf) || type == typeid(__gnu_cxx::stdio_filebuf<char>)) &&
         isPlain(buffer.getloc());
}

/// Output first flushes the stream that is tied to this one.
bool isPlain(std::ostream &stream) {
  return stream.rdbuf() && isPlain(*stream.rdbuf()) && isPlain(stream.getloc()) &&
         (!stream.tie() || isPlain(*stream.tie()));
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

/// The host is about to read a string, whose length depends on what comes back.
void __gpuc_touch_string(const char *string) noexcept {
  if (!string)
    return;
  do
    __gpuc_touch(string, 1, 0);
  while (*string++ != '\0');
}

void __gpuc_before_file(std::FILE *file) noexcept {
  if (!isPlain(file))
    __gpuc_flush();
}

void __gpuc_before_stdout() noexcept { __gpuc_before_file(stdout); }

void __gpuc_before_stream(std::ostream *stream) noexcept {
  try {
    if (isPlain(*stream)) {
      // The first use of a locale's table makes a virtual call, which in `std::endl` is a barrier.
      static_cast<void>(stream->widen('\n'));
      return;
    }
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): flushing is always right.
  }
  __gpuc_flush();
}

/// A deferred launch may return early, and the program must not be able to tell.
void __gpuc_before_clock() noexcept { __gpuc_wait(); }
}
#pragma GCC visibility pop
