#include "runtime/profile/output.h"

#include "runtime/profile/page.h"
#include "runtime/profile/summary.h"
#include "runtime/support/ranks.h"

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

void writeScopes(const Report &report) {
  if (report.scopes.empty())
    return;
  const auto print = [](const std::array<std::string, 7> &row) {
    std::fprintf(stderr, "  %9s %11s %9s %11s %15s %11s  %s\n", row[0].c_str(), row[1].c_str(),
                 row[2].c_str(), row[3].c_str(), row[4].c_str(), row[5].c_str(), row[6].c_str());
  };
  std::fputc('\n', stderr);
  print({"count", "host ms", "launches", "kernel ms", "bytes copied", "copy ms", "scope"});
  for (const ScopeProfile *scope : scopesInOrder(report))
    print({std::to_string(scope->visits.count), decimal(1e3 * scope->visits.seconds, 3),
           std::to_string(scope->kernels.count), decimal(1e3 * scope->kernels.seconds, 3),
           std::to_string(scope->copies.bytes), decimal(1e3 * scope->copies.seconds, 3),
           scope->path});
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
  writeScopes(report);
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

bool hasMoved(const CaptureProfile &capture) { return capture.in.count + capture.out.count != 0; }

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

/// A kernel's name is its `file:line`, and then perhaps a qualifier in parentheses.
std::string placeFields(const std::string &name) {
  std::size_t end = name.find(" (", name.find(':'));
  while (end != name.npos && name[name.find_last_not_of("0123456789", end - 1)] != ':')
    end = name.find(" (", end + 1);
  return "\"location\": " + jsonString(name.substr(0, end)) +
         (end == name.npos ? "" : ", \"name\": " + jsonString(name));
}

std::string toJson(const KernelProfile &kernel) {
  std::vector<std::string> captures;
  for (const auto &[name, capture] : kernel.captures)
    if (hasMoved(capture))
      captures.push_back("{\"name\": " + jsonString(name) + ", " + fieldsOf(capture) + "}");
  return "{" + placeFields(kernel.location) + ", " + fieldsOf(kernel.runs) +
         ", \"general_count\": " + std::to_string(kernel.generalLaunches) +
         ", \"captures\": " + jsonList(captures, "    ") + "}";
}

std::string toJson(const ScopeProfile &scope) {
  return "{\"path\": " + jsonString(scope.path) +
         ", \"count\": " + std::to_string(scope.visits.count) +
         ", \"host_seconds\": " + decimal(scope.visits.seconds, 9) + ", \"kernels\": {" +
         fieldsOf(scope.kernels) + "}, \"copies\": {" + fieldsOf(scope.copies) + "}}";
}

std::string toJson(const Report &report) {
  std::string json = "{\n  \"device\": " + jsonString(report.device) +
                     ",\n  \"model\": " + jsonString(report.model);
  if (const std::optional<Rank> rank = findRank())
    json += ",\n  \"rank\": " + std::to_string(rank->world);
  for (const Counter &counter : totals(report))
    json += ",\n  " + jsonString(counter.key) + ": " + std::to_string(counter.value);
  std::vector<std::string> kernels;
  for (const KernelProfile *kernel : byCost(report))
    kernels.push_back(toJson(*kernel));
  std::vector<std::string> scopes;
  for (const ScopeProfile *scope : scopesInOrder(report))
    scopes.push_back(toJson(*scope));
  std::vector<std::string> causes;
  for (const auto &[cause, location, traffic] : fetches(report))
    causes.push_back("{\"cause\": " + jsonString(cause) + ", \"location\": " +
                     jsonString(location) + ", \"count\": " + std::to_string(traffic.count) +
                     ", \"bytes\": " + std::to_string(traffic.bytes) + "}");
  std::vector<std::string> calls;
  for (const auto &[location, reason, count] : hostCalls(report))
    calls.push_back("{" + placeFields(location) + ", \"reason\": " + jsonString(reason) +
                    ", \"count\": " + std::to_string(count) + "}");
  std::vector<std::string> fusions;
  fusions.reserve(report.fusions.size());
  for (const auto &[key, count] : report.fusions)
    fusions.push_back("{" + placeFields(key.first) + ", \"outcome\": " + jsonString(key.second) +
                      ", \"count\": " + std::to_string(count) + "}");
  std::vector<std::string> advice = hints(report);
  std::ranges::transform(advice, advice.begin(), jsonString);
  json += ",\n  \"kernels\": " + jsonList(kernels, "  ") +
          ",\n  \"scopes\": " + jsonList(scopes, "  ") +
          ",\n  \"host_calls\": " + jsonList(calls, "  ") +
          ",\n  \"fusion\": " + jsonList(fusions, "  ") + ",\n  \"native\": {" +
          fieldsOf(report.native) + "},\n  \"fetches\": " + jsonList(causes, "  ") +
          ",\n  \"hints\": " + jsonList(advice, "  ") + "\n}\n";
  return json;
}

bool writeFile(const std::string &path, const std::string &text) {
  std::FILE *file = std::fopen(path.c_str(), "w");
  if (!file)
    return false;
  const bool written = std::fputs(text.c_str(), file) >= 0;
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
  else if (!destination.empty() &&
           !writeFile(destination, isPage(destination) ? pageOf(report) : toJson(report)))
    std::fprintf(stderr, "gpuc: cannot write the report to %s (GPUC_REPORT): %s\n",
                 destination.c_str(), std::strerror(errno));
}

} // namespace gpuc::runtime
