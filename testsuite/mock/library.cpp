#include "testsuite/mock/library.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include <unistd.h>

namespace gpuc::mock {
namespace {

constexpr int misuseStatus = 70;

std::mutex libraryLock;
const char *currentFunction = "";

struct Counter {
  const char *name;
  long value = 0;
};
/// All but the last count what is alive.
std::array<Counter, 8> counters{{{"allocations"},
                                 {"device_bytes"},
                                 {"mappings"},
                                 {"pinned_bytes"},
                                 {"streams"},
                                 {"events"},
                                 {"modules"},
                                 {"launches"}}};

bool concernsBinding(std::string_view function) {
  return function.ends_with("Current") || function.ends_with("etDevice");
}

int orderedFailure(const char *function) {
  const std::string order = setting("FAIL", "");
  if (!order.starts_with(std::string(function) + '=') &&
      (!order.starts_with("*=") || concernsBinding(function)))
    return Success;
  const int status = std::stoi(order.substr(order.find('=') + 1));
  const std::size_t at = order.find('@');
  if (at == std::string::npos)
    return status;
  // A program may change the order as it goes, and the count then starts again.
  static std::string &counted = *new std::string;
  static long calls = 0;
  calls = order == counted ? calls + 1 : 1;
  counted = order;
  if (calls != std::stol(order.substr(at + 1)))
    return Success;
  std::fprintf(stderr, "mock: injected failure of %s\n", function);
  return status;
}

/// It runs after the program's exit handlers and destructors.
[[gnu::destructor]] void reportLeaks() {
  if (!std::getenv("GPUC_MOCK_LEAKS"))
    return;
  std::string line = "mock: left at exit:";
  for (const Counter &counter : counters)
    if (&counter != &counters.back())
      line += join(' ', counter.name, '=', counter.value);
  std::fprintf(stderr, "%s\n", line.c_str());
}

} // namespace

std::string setting(const std::string &name, const std::string &fallback) {
  const char *value = std::getenv(("GPUC_MOCK_" + name).c_str());
  return value ? value : fallback;
}

std::vector<std::string> settings(const std::string &name, const std::string &fallback) {
  std::vector<std::string> parts;
  std::istringstream text(setting(name, fallback));
  for (std::string part; std::getline(text, part, ',');)
    parts.push_back(part);
  return parts;
}

void log(const std::string &line) {
  if (std::getenv("GPUC_MOCK_LOG"))
    std::fprintf(stderr, "mock: %s\n", line.c_str());
}

void reportMisuse(const std::string &line) {
  std::fprintf(stderr, "mock: misuse of %s: %s\n", currentFunction, line.c_str());
  _exit(misuseStatus);
}

long &count(const std::string &name) {
  for (Counter &counter : counters)
    if (name == counter.name)
      return counter.value;
  reportMisuse("there is no count of " + name);
}

Call::Call(const char *function) : lock(libraryLock) {
  currentFunction = function;
  static const pid_t owner = getpid();
  require(getpid() == owner, "called in the child of a fork");
  failure = orderedFailure(function);
}

extern "C" [[gnu::visibility("default")]] long gpucMockCount(const char *name) {
  const std::lock_guard lock(libraryLock);
  return count(name);
}

} // namespace gpuc::mock
