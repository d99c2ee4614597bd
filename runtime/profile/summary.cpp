#include "runtime/profile/summary.h"

namespace gpuc::runtime {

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

Times timesOf(const Report &report) {
  Times times{0, report.native.in.seconds, report.native.out.seconds};
  for (const auto &[location, kernel] : report.kernels) {
    times.kernels += kernel.runs.seconds;
    for (const auto &[name, capture] : kernel.captures) {
      times.in += capture.in.seconds;
      times.out += capture.out.seconds;
    }
  }
  return times;
}

std::vector<const ScopeProfile *> scopesInOrder(const Report &report) {
  std::map<std::vector<std::size_t>, const ScopeProfile *> byNumbers;
  for (const auto &[key, scope] : report.scopes) {
    std::vector<std::size_t> numbers;
    for (const ScopeProfile *each = &scope; each; each = each->outer)
      numbers.insert(numbers.begin(), each->number);
    byNumbers[numbers] = &scope;
  }
  std::vector<const ScopeProfile *> all;
  all.reserve(byNumbers.size());
  for (const auto &[numbers, scope] : byNumbers)
    all.push_back(scope);
  return all;
}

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

std::vector<HostCall> hostCalls(const Report &report) {
  std::vector<HostCall> calls;
  for (const auto &[key, row] : report.hostCalls)
    if (row.runs.count != 0)
      calls.emplace_back(key.first, key.second, row.runs.count);
  return calls;
}

} // namespace gpuc::runtime
