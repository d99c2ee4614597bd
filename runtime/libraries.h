// What the dynamic linker has loaded: the executable and its libraries.
#pragma once

#include "runtime/support/ranges.h"

#include <link.h>
#include <string>

namespace gpuc::runtime {

/// Calls `visit` with each library, the executable first, until it returns true. Meanwhile no other
/// thread can load or unload one, or be within this function.
template <class Visit> bool findLibrary(Visit visit) {
  return dl_iterate_phdr(
             [](dl_phdr_info *library, std::size_t, void *context) -> int {
               return (*static_cast<Visit *>(context))(*library);
             },
             &visit) != 0;
}

/// From the first byte of its segments to the last.
Range imageOf(const dl_phdr_info &library);

/// What the library's ELF note of the owner "gpuc" points to; null without one.
void *notedAddress(const dl_phdr_info &library);

/// Whether the file has kernels, and a copy of the runtime to run them.
bool hasKernelsAndRuntime(const std::string &path);

} // namespace gpuc::runtime
