#include "runtime/streams/outcome.h"

#include "abi/print_format.h"

#include <atomic>
#include <bit>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

using abi::FormatPart;
using abi::U64;

constexpr int noStatus = -1;
std::atomic<int> exitStatus = noStatus;

/// Reads the words of a log. A kernel that writes out of bounds can damage them.
class Log {
public:
  explicit Log(std::span<const U64> all) : words(all) {}

  [[nodiscard]] bool empty() const { return words.empty() || words.front() == abi::endOfLog; }

  U64 word() { return take(1).front(); }

  std::string string() {
    const U64 length = word();
    return {reinterpret_cast<const char *>(take(length / 8 + 1).data()), length};
  }

  [[noreturn]] static void damaged() {
    throw error("the kernel's output is damaged; does it write outside a buffer?");
  }

private:
  std::span<const U64> take(std::size_t count) {
    if (count > words.size())
      damaged();
    const std::span<const U64> taken = words.first(count);
    words = words.subspan(count);
    return taken;
  }

  std::span<const U64> words;
};

template <class... Argument> std::string format(const std::string &text, Argument... arguments) {
  std::string result(std::max(0, std::snprintf(nullptr, 0, text.c_str(), arguments...)), '\0');
  std::snprintf(result.data(), result.size() + 1, text.c_str(), arguments...);
  return result;
}

std::string formatPart(const FormatPart &part, Log &log) {
  std::array<int, 2> stars{};
  for (unsigned k = 0; k < part.stars; ++k)
    stars[k] = static_cast<int>(log.word());
  const auto with = [&](auto value) {
    return part.stars == 0   ? format(part.format, value)
           : part.stars == 1 ? format(part.format, stars[0], value)
                             : format(part.format, stars[0], stars[1], value);
  };
  switch (part.argument) {
  case FormatPart::Argument::None:
    return with(0);
  case FormatPart::Argument::Int:
    return with(static_cast<int>(log.word()));
  case FormatPart::Argument::Long:
    return with(log.word());
  case FormatPart::Argument::Double:
    return with(std::bit_cast<double>(log.word()));
  case FormatPart::Argument::Pointer:
    return with(reinterpret_cast<void *>(log.word()));
  case FormatPart::Argument::String:
    return with(log.string().c_str());
  }
  Log::damaged();
}

const abi::Site &siteAt(const abi::Descriptor &descriptor, U64 index) {
  if (index >= descriptor.sites.size())
    Log::damaged();
  return descriptor.sites[index];
}

void print(const Outcome &outcome, const abi::Descriptor &descriptor) {
  for (Log log(outcome.log); !log.empty();) {
    const std::string_view whole = siteAt(descriptor, log.word()).format;
    const bool isError = whole.starts_with(abi::errorStreamPrefix);
    const auto parts = abi::parseFormat(whole.substr(isError ? abi::errorStreamPrefix.size() : 0));
    if (!parts)
      Log::damaged();
    std::string text;
    for (const FormatPart &part : *parts)
      text += formatPart(part, log);
    std::fwrite(text.data(), 1, text.size(), isError ? stderr : stdout);
  }
}

[[noreturn]] void endWith(const std::string &cause) noexcept {
  // A thread that waits for this one may have a stream's lock.
  if (ftrylockfile(stdout) == 0) {
    std::fflush(stdout);
    funlockfile(stdout);
  }
  const std::string line = "gpuc: error: " + cause + "\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  // The library's own handler would only say it again.
  if (std::get_terminate() == __gnu_cxx::__verbose_terminate_handler)
    std::abort();
  std::terminate();
}

} // namespace

void deliver(const Outcome &outcome, const abi::Descriptor &descriptor) {
  print(outcome, descriptor);
  if (outcome.logOverflowed)
    std::fprintf(stderr,
                 "gpuc: a launch printed more than %zu MiB, and the rest was dropped; print less, "
                 "or launch over parts of the space\n",
                 logBytes >> 20);
  if (!outcome.race.empty())
    throw error(outcome.race);
  if (outcome.failure.site == 0)
    return;
  const abi::Site &site = siteAt(descriptor, outcome.failure.site - 1);
  const auto &[first, second] = outcome.failure.arguments;
  if (site.exits())
    exitStatus = static_cast<int>(first & 0xff);
  throw error(abi::formatFailure(site.format, first, second) + " at " + site.location,
              site.hasCode ? static_cast<int>(first) : 0);
}

std::optional<int> takeExitStatus() {
  const int status = exitStatus.exchange(noStatus);
  return status == noStatus ? std::nullopt : std::optional(status);
}

void endWithError() noexcept {
  try {
    throw;
  } catch (const std::exception &failure) {
    endWith(failure.what());
  }
}

void endAtKernel(const std::string &location, const error &failure) noexcept {
  endWith(atKernel(location, failure).what());
}

error atKernel(const std::string &location, const error &failure) {
  return error("kernel at " + location + ": " + failure.what(), failure.code());
}

} // namespace gpuc::runtime
