#include "runtime/profile/trace.h"

#include "runtime/profile/report.h"
#include "runtime/support/ranks.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>
#include <utility>

namespace gpuc::runtime {

std::unique_ptr<Trace> Trace::ifWanted() {
  const char *setting = std::getenv("GPUC_TRACE");
  if (!setting || !*setting)
    return nullptr;
  auto trace = std::make_unique<Trace>();
  trace->process = std::to_string(getpid());
  trace->path = pathForRank(setting);
  trace->file = open(trace->path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (trace->file < 0) {
    trace->complain();
    return nullptr;
  }
  trace->unwritten = R"({"traceEvents":[)"
                     "\n"
                     R"({"ph":"M","name":"process_name","pid":)" +
                     trace->process + R"(,"args":{"name":)" +
                     jsonString(program_invocation_short_name) + "}}";
  return trace;
}

void Trace::nameTrack(std::size_t track, const std::string &name) {
  addEvent(track, R"("ph":"M","name":"thread_name","args":{"name":)" + jsonString(name) + "}");
}

void Trace::add(const Slice &slice, std::size_t track, double start, double seconds) {
  addEvent(track, R"("ph":"X","cat":)" + jsonString(slice.category) + R"(,"name":)" +
                      jsonString(slice.name) + R"(,"ts":)" + decimal(1e6 * start, 3) +
                      R"(,"dur":)" + decimal(1e6 * seconds, 3) + R"(,"args":{"kernel":)" +
                      jsonString(slice.location) + R"(,"bytes":)" + std::to_string(slice.bytes) +
                      (slice.scope.empty() ? "" : R"(,"scope":)" + jsonString(slice.scope)) + "}");
}

void Trace::addEvent(std::size_t track, const std::string &fields) {
  constexpr std::size_t batch = 1 << 16;
  unwritten += ",\n{\"pid\":" + process + ",\"tid\":" + std::to_string(track) + "," + fields + "}";
  if (unwritten.size() >= batch)
    drain();
}

void Trace::drain() {
  for (std::string_view rest = unwritten; file >= 0 && !rest.empty();) {
    if (const ssize_t written = write(file, rest.data(), rest.size()); written >= 0) {
      rest.remove_prefix(written);
    } else if (errno != EINTR) {
      complain();
      close(std::exchange(file, -1));
    }
  }
  unwritten.clear();
}

void Trace::finish() {
  unwritten += "\n]}\n";
  drain();
  if (file >= 0 && close(std::exchange(file, -1)) != 0)
    complain();
}

void Trace::complain() const {
  std::fprintf(stderr, "gpuc: cannot write the timeline to %s (GPUC_TRACE): %s\n", path.c_str(),
               std::strerror(errno));
}

} // namespace gpuc::runtime
