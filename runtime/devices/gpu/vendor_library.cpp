#include "runtime/devices/gpu/vendor_library.h"

#include <gpuc/error.hpp>

#include <dlfcn.h>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

/// The loader opens its message with the name it was given only if it found no such file.
bool isAbsent(const std::string &file, const std::string &message) {
  return file.starts_with('/') ? access(file.c_str(), F_OK) != 0 : message.starts_with(file + ":");
}

} // namespace

VendorLibrary::VendorLibrary(const std::vector<std::string> &files) {
  // Two versions of one vendor's runtime cannot share a process.
  for (const int onlyIfLoaded : {RTLD_NOLOAD, 0}) {
    for (const std::string &candidate : files) {
      handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL | onlyIfLoaded);
      if (handle) {
        file = candidate;
        return;
      }
      const char *message = dlerror();
      if (message && complaint.empty() && !isAbsent(candidate, message))
        complaint = message;
    }
  }
}

bool VendorLibrary::has(const char *symbol) const { return dlsym(handle, symbol) != nullptr; }

void *VendorLibrary::find(const char *symbol) const {
  void *address = dlsym(handle, symbol);
  if (!address)
    throw error(file + " has no function " + symbol + "; update it");
  return address;
}

} // namespace gpuc::runtime
