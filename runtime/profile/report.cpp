#include "runtime/profile/report.h"

#include "runtime/support/ranks.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

struct Counter {
  const char *key;
  const char *label;
  std::uint64_t value;
};

std::array<Counter, 4> totals(const Report &report) {
  std::uint64_t launches = 0;
  std::uint64_t general = 0;
  for (const auto &[location, kernel] : report.kernels) {
    launches += kernel.runs.count;
    general += kernel.generalLaunches;
  }
  return {{{"launches", "launches", launches},
           {"general_launches", "of the general variant", general},
           {"bytes_to_device", "bytes to the device", report.bytesToDevice},
           {"bytes_from_device", "bytes from the device", report.bytesFromDevice}}};
}

bool hasMoved(const CaptureProfile &capture) { return capture.in.count + capture.out.count != 0; }

/// Those that have run, the dearest first, copies included.
std::vector<const KernelProfile *> byCost(const Report &report) {
  std::vector<const KernelProfile *> kernels;
  for (const auto &[location, kernel] : report.kernels)
    if (kernel.runs.count != 0)
      kernels.push_back(&kernel);
  std::ranges::sort(kernels, std::greater(), [](const KernelProfile *kernel) {
    double seconds = kernel->runs.seconds;
    for (const auto &[name, capture] : kernel->captures)
      seconds += capture.in.seconds + capture.out.seconds;
    return seconds;
  });
  return kernels;
}

double gigabytesPerSecond(const Traffic &traffic) {
  return traffic.seconds > 0 ? 1e-9 * static_cast<double>(traffic.bytes) / traffic.seconds : 0;
}

std::vector<std::string> hints(const Report &report) {
  // Less is a halo or a flag, which has to move.
  constexpr std::uint64_t leastResends = 3;
  constexpr std::uint64_t leastBytesEach = 2048;
  std::vector<std::string> found;
  const auto consider = [&](const CaptureProfile &capture, const std::string &subject) {
    if (capture.resends < leastResends || capture.resentBytes < leastBytesEach * capture.resends)
      return;
    found.push_back(subject +
                    (2 * capture.roundTrips > capture.resends
                         ? " goes back and forth: it was copied to the device "
                         : " is sent again and again: it was copied to the device ") +
                    std::to_string(capture.in.count) + " times (" +
                    decimal(1e3 * (capture.in.seconds + capture.out.seconds), 3) +
                    " ms of copies); see what has brought data back, and if that is a "
                    "call of code that gpuc has not compiled, make the data gpuc::resident");
  };
  for (const KernelProfile *kernel : byCost(report))
    for (const auto &[name, capture] : kernel->captures)
      consider(capture, "'" + name + "' of the kernel at " + kernel->location);
  consider(report.native, "data for native access");
  if (!report.guardNote.empty())
    found.push_back(report.guardNote);
  return found;
}

/// What has brought data back at one place of the program.
struct Fetch {
  std::string cause;
  std::string location;
  Traffic traffic;
};

/// The dearest comes first.
std::vector<Fetch> fetches(const Report &report) {
  std::map<std::pair<std::string, std::string>, Traffic> merged;
  for (const auto &[trigger, traffic] : report.triggers) {
    const auto &[what, callee, frames] = trigger;
    const std::string name = callee ? " '" + describeFunction(callee) + "'" : "";
    Traffic &sum = merged[{std::string(what) + name, describeFrames(frames)}];
    sum.count += traffic.count;
    sum.bytes += traffic.bytes;
  }
  std::vector<Fetch> all;
  all.reserve(merged.size());
  for (const auto &[key, traffic] : merged)
    all.push_back({key.first, key.second, traffic});
  std::ranges::sort(all, std::greater(), [](const Fetch &each) { return each.traffic.bytes; });
  return all;
}

using HostCall = std::tuple<std::string, std::string, std::uint64_t>;

std::vector<HostCall> hostCalls(const Report &report) {
  std::vector<HostCall> calls;
  for (const auto &[key, row] : report.hostCalls)
    if (row.runs.count != 0)
      calls.emplace_back(key.first, key.second, row.runs.count);
  return calls;
}

void writeTable(const Report &report) {
  const std::optional<Rank> rank = findRank();
  const std::string whose = rank ? " of rank " + std::to_string(rank->world) : "";
  std::fprintf(stderr, "gpuc report%s\n  %-24s%s (%s)\n", whose.c_str(), "device",
               report.device.c_str(),
               report.model.empty() ? "nothing was launched" : report.model.c_str());
  for (const Counter &counter : totals(report))
    std::fprintf(stderr, "  %-24s%s\n", counter.label, std::to_string(counter.value).c_str());

  std::vector<std::array<std::string, 5>> rows{{"count", "ms", "bytes", "GB/s", ""}};
  const auto addRow = [&](const Traffic &traffic, const std::string &label) {
    if (traffic.count != 0)
      rows.push_back({std::to_string(traffic.count), decimal(1e3 * traffic.seconds, 3),
                      std::to_string(traffic.bytes), decimal(gigabytesPerSecond(traffic), 1),
                      "  " + label});
  };
  const auto addCapture = [&](const CaptureProfile &capture, const std::string &label) {
    addRow(capture.in, label + " in");
    addRow(capture.out, label + " out");
  };
  for (const KernelProfile *kernel : byCost(report)) {
    addRow(kernel->runs, "kernel at " + kernel->location);
    for (const auto &[name, capture] : kernel->captures)
      addCapture(capture, "  '" + name + "'");
  }
  addCapture(report.native, report.native.name);
  if (rows.size() == 1)
    rows.clear();
  else
    std::fputc('\n', stderr);
  for (const auto &[count, time, bytes, rate, label] : rows)
    std::fprintf(stderr, "  %9s %11s %15s %8s%s\n", count.c_str(), time.c_str(), bytes.c_str(),
                 rate.c_str(), label.c_str());
  const std::vector<HostCall> calls = hostCalls(report);
  if (!calls.empty())
    std::fprintf(stderr, "\n  %9s  OpenMP loops and standard algorithms on the host\n", "count");
  for (const auto &[location, reason, count] : calls)
    std::fprintf(stderr, "  %9s  %s: %s\n", std::to_string(count).c_str(), location.c_str(),
                 reason.c_str());
  if (rows.empty())
    return;
  if (!report.fusions.empty())
    std::fprintf(stderr, "\n  %9s  fusion\n", "count");
  for (const auto &[key, count] : report.fusions)
    std::fprintf(stderr, "  %9s  %s: %s\n", std::to_string(count).c_str(), key.first.c_str(),
                 key.second.c_str());
  if (!report.triggers.empty())
    std::fprintf(stderr, "\n  %9s %27s %8s  what has brought data back\n", "count", "bytes", "");
  for (const auto &[cause, location, traffic] : fetches(report))
    std::fprintf(stderr, "  %9s %27s %8s  %s%s%s\n", std::to_string(traffic.count).c_str(),
                 std::to_string(traffic.bytes).c_str(), "", cause.c_str(),
                 location.empty() ? "" : " at ", location.c_str());
  for (const std::string &hint : hints(report))
    std::fprintf(stderr, "  hint: %s\n", hint.c_str());
}

std::string fieldsOf(const Traffic &traffic) {
  return "\"count\": " + std::to_string(traffic.count) +
         ", \"seconds\": " + decimal(traffic.seconds, 9) +
         ", \"bytes\": " + std::to_string(traffic.bytes) +
         ", \"gigabytes_per_second\": " + decimal(gigabytesPerSecond(traffic), 3);
}

std::string fieldsOf(const CaptureProfile &capture) {
  return "\"in\": {" + fieldsOf(capture.in) + "}, \"out\": {" + fieldsOf(capture.out) + "}";
}

std::string jsonList(const std::vector<std::string> &items, const std::string &indent) {
  std::string list = "[";
  for (const std::string &item : items)
    list.append(list.size() == 1 ? "\n  " : ",\n  ").append(indent).append(item);
  return list + (items.empty() ? "]" : "\n" + indent + "]");
}

std::string toJson(const KernelProfile &kernel) {
  std::vector<std::string> captures;
  for (const auto &[name, capture] : kernel.captures)
    if (hasMoved(capture))
      captures.push_back("{\"name\": " + jsonString(name) + ", " + fieldsOf(capture) + "}");
  return "{\"location\": " + jsonString(kernel.location) + ", " + fieldsOf(kernel.runs) +
         ", \"general_count\": " + std::to_string(kernel.generalLaunches) +
         ", \"captures\": " + jsonList(captures, "    ") + "}";
}

bool writeJson(const Report &report, const std::string &path) {
  std::string json = "{\n  \"device\": " + jsonString(report.device) +
                     ",\n  \"model\": " + jsonString(report.model);
  if (const std::optional<Rank> rank = findRank())
    json += ",\n  \"rank\": " + std::to_string(rank->world);
  for (const Counter &counter : totals(report))
    json += ",\n  " + jsonString(counter.key) + ": " + std::to_string(counter.value);
  std::vector<std::string> kernels;
  for (const KernelProfile *kernel : byCost(report))
    kernels.push_back(toJson(*kernel));
  std::vector<std::string> causes;
  for (const auto &[cause, location, traffic] : fetches(report))
    causes.push_back("{\"cause\": " + jsonString(cause) + ", \"location\": " +
                     jsonString(location) + ", \"count\": " + std::to_string(traffic.count) +
                     ", \"bytes\": " + std::to_string(traffic.bytes) + "}");
  std::vector<std::string> calls;
  for (const auto &[location, reason, count] : hostCalls(report))
    calls.push_back("{\"location\": " + jsonString(location) + ", \"reason\": " +
                    jsonString(reason) + ", \"count\": " + std::to_string(count) + "}");
  std::vector<std::string> fusions;
  fusions.reserve(report.fusions.size());
  for (const auto &[key, count] : report.fusions)
    fusions.push_back("{\"location\": " + jsonString(key.first) + ", \"outcome\": " +
                      jsonString(key.second) + ", \"count\": " + std::to_string(count) + "}");
  std::vector<std::string> advice = hints(report);
  std::ranges::transform(advice, advice.begin(), jsonString);
  json += ",\n  \"kernels\": " + jsonList(kernels, "  ") +
          ",\n  \"host_calls\": " + jsonList(calls, "  ") +
          ",\n  \"fusion\": " + jsonList(fusions, "  ") + ",\n  \"native\": {" +
          fieldsOf(report.native) + "},\n  \"fetches\": " + jsonList(causes, "  ") +
          ",\n  \"hints\": " + jsonList(advice, "  ") + "\n}\n";
  std::FILE *file = std::fopen(path.c_str(), "w");
  if (!file)
    return false;
  const bool written = std::fputs(json.c_str(), file) >= 0;
  return std::fclose(file) == 0 && written;
}

} // namespace

std::string reportDestination() {
  const char *setting = std::getenv("GPUC_REPORT");
  std::string destination = setting ? setting : "";
  if (destination.empty() || destination == "0")
    return "";
  if (destination != "1")
    destination = pathForRank(destination);
  std::array<char, PATH_MAX> directory{};
  if (destination == "1" || destination.front() == '/' ||
      !getcwd(directory.data(), directory.size()))
    return destination;
  return directory.data() + ("/" + destination);
}

void writeReport(const Report &report, const std::string &destination) {
  if (destination == "1")
    writeTable(report);
  else if (!destination.empty() && !writeJson(report, destination))
    std::fprintf(stderr, "gpuc: cannot write the report to %s (GPUC_REPORT): %s\n",
                 destination.c_str(), std::strerror(errno));
}

std::string jsonString(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\')
      result += '\\';
    result += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
  }
  return result + '"';
}

std::string decimal(double value, int digits) {
  std::array<char, 400> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, digits).ptr};
}

} // namespace gpuc::runtime
