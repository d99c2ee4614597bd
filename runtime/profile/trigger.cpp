#include "runtime/profile/trigger.h"

#include "runtime/support/marks.h"
#include "runtime/support/segments.h"

#include <algorithm>
#include <cstdio>
#include <cxxabi.h>
#include <dlfcn.h>
#include <memory>
#include <span>
#include <sstream>
#include <unistd.h>
#include <unwind.h>

namespace gpuc::runtime {
namespace {

struct Place {
  std::string function;
  /// This is empty without debug information.
  std::string line;
};

/// Returns the places of an instruction: its own, and then those into which it has been inlined.
std::vector<Place> placesOf(const void *code) {
  const Range instruction = Range::of(code, 1);
  std::string file;
  std::uintptr_t offset = 0;
  if (const std::optional<Segment> segment = segmentHolding(instruction)) {
    file = segment->path.empty() ? "/proc/" + std::to_string(getpid()) + "/exe" : segment->path;
    offset = instruction.begin - segment->base;
  }

  std::ostringstream command;
  command << "addr2line -Cfi -e '" << file << "' " << std::hex << offset << " 2>&-";
  std::string text;
  const bool isQuotable = file.find('\'') == text.npos;
  // NOLINTNEXTLINE(bugprone-command-processor): the path is quoted, and holds no quote.
  if (std::FILE *pipe = isQuotable ? popen(command.str().c_str(), "r") : nullptr) {
    for (int character = 0; (character = std::fgetc(pipe)) != EOF;)
      text += static_cast<char>(character);
    pclose(pipe);
  }
  std::vector<Place> places;
  std::istringstream lines(text);
  for (Place place; std::getline(lines, place.function) && std::getline(lines, place.line);) {
    place.line = place.line.substr(0, place.line.find(" (discriminator"));
    if (place.line.ends_with(":?") || place.line.ends_with(":0"))
      place.line.clear();
    if (place.function != "??")
      places.push_back(place);
  }
  return places;
}

bool isOfLibrary(const Place &place) {
  const std::string_view name =
      std::string_view(place.function).substr(0, place.function.find('('));
  return place.line.find("/include/c++/") != name.npos ||
         place.line.find("/include/gpuc/") != name.npos ||
         (place.line.empty() &&
          (name.find("std::") != name.npos || name.find("gpuc::") != name.npos ||
           name.starts_with("_ZSt") || name.starts_with("_ZN4gpuc")));
}

} // namespace

void Trigger::takeFrames() {
  if (!isReported || std::exchange(hasFrames, true))
    return;
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *context) {
        int isExact = 0;
        const std::uintptr_t next = _Unwind_GetIPInfo(frame, &isExact);
        const auto *code = reinterpret_cast<const void *>(isExact != 0 ? next : next - 1);
        Frames &found = *static_cast<Frames *>(context);
        if (isMarked(code))
          *std::ranges::find(found, nullptr) = code;
        return found.back() ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &frames);
}

std::string describeFrames(const Trigger::Frames &frames) {
  for (const void *code : std::span(frames.begin(), std::ranges::find(frames, nullptr)))
    for (const Place &place : placesOf(code))
      if (!isOfLibrary(place))
        return place.line.empty() ? "'" + place.function + "'" : place.line;
  return "";
}

std::string describeFunction(const void *function) {
  if (Dl_info symbol{}; dladdr(function, &symbol) != 0 && symbol.dli_saddr == function) {
    const std::unique_ptr<char, void (*)(void *)> name(
        ::abi::__cxa_demangle(symbol.dli_sname, nullptr, nullptr, nullptr),
        [](void *text) { std::free(text); });
    // The loader may give an alias with a prefix, such as `_IO_fwrite` or `PMPI_Send`.
    const char *shortest = symbol.dli_sname;
    for (const char *rest = shortest; *rest != '\0'; ++rest)
      if (dlsym(RTLD_DEFAULT, rest) == function)
        shortest = rest;
    return name ? name.get() : shortest;
  }
  const std::vector<Place> places = placesOf(function);
  return places.empty() ? "?" : places.back().function;
}

} // namespace gpuc::runtime
