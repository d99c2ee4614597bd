#include "runtime/devices/selection.h"

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/devices/gpu/gpu_device.h"
#include "runtime/support/ranks.h"

#include <algorithm>
#include <charconv>

namespace gpuc::runtime {
namespace {

/// The `N` of `vendor:N`, or 0 for `vendor` alone.
std::optional<int> ordinalIn(std::string_view setting, std::string_view vendor) {
  if (!setting.starts_with(vendor))
    return std::nullopt;
  setting.remove_prefix(vendor.size());
  if (setting.empty())
    return 0;
  int ordinal = -1;
  const char *end = std::from_chars(setting.begin() + 1, setting.end(), ordinal).ptr;
  if (setting.front() != ':' || end != setting.end() || ordinal < 0)
    return std::nullopt;
  return ordinal;
}

Selection requiredDevice(const std::string &setting) {
  constexpr int mostIsolated = 64;
  if (setting == "cpu" || setting == "cpu-isolated")
    return {.device = makeCpuDevice(setting != "cpu"),
            .isRequired = true,
            .isIsolated = setting != "cpu"};
  if (const std::optional<int> count = ordinalIn(setting, "cpu-isolated")) {
    if (*count < 1 || *count > mostIsolated)
      throw error("GPUC_DEVICE=" + setting +
                  " cannot be used: cpu-isolated:N makes N devices, from 1 to " +
                  std::to_string(mostIsolated));
    return {.device = makeCpuDevice(true), .isRequired = true, .count = *count, .isIsolated = true};
  }
  std::string names;
  for (const Vendor &vendor : vendors) {
    names.append(vendor.name).append(", ").append(vendor.name).append(":N, ");
    if (const std::optional<int> ordinal = ordinalIn(setting, vendor.name)) {
      Probe probe = vendor.probe(*ordinal);
      if (!probe.driver)
        throw error("GPUC_DEVICE=" + setting + " cannot be used: " + probe.problem +
                    "; unset it to use the best device there is");
      return {makeGpuDevice(std::move(probe.driver)), true, *ordinal, probe.count, &vendor};
    }
  }
  throw error("GPUC_DEVICE=" + setting + " names no device; use " + names + "cpu or cpu-isolated");
}

/// The cards that can run some of `programs`. `problem` says what is wrong with another.
std::vector<Selection> suitableCards(const Vendor &vendor,
                                     std::span<const bundler::Manifest *const> programs,
                                     std::string &problem) {
  std::vector<Selection> cards;
  for (int ordinal = 0, count = 1; ordinal < count; ++ordinal) {
    Probe probe = vendor.probe(ordinal);
    count = std::max(count, probe.count);
    if (!probe.driver) {
      if (probe.cardPresent)
        problem = "a GPU is present, but " + probe.problem;
      continue;
    }
    std::unique_ptr<Device> device = makeGpuDevice(std::move(probe.driver));
    const auto runs = [&](const bundler::Manifest *program) { return device->hasImage(*program); };
    if (programs.empty() || std::ranges::any_of(programs, runs))
      cards.push_back({std::move(device), false, ordinal, count, &vendor});
    else
      problem = describeMissingImage(*device, *programs.front());
  }
  return cards;
}

} // namespace

std::string describeMissingImage(const Device &device, const bundler::Manifest &manifest) {
  const std::string model = device.model();
  const std::string arch = model.substr(model.rfind(' ') + 1);
  return device.name() + " (" + model + ") has no image among those of " + manifest.source + " (" +
         manifest.imageNames() + "); compile it with --offload-arch=" + arch +
         (arch == "sm_70" ? " and a toolkit of CUDA 12" : "");
}

Selection selectDevice(std::span<const bundler::Manifest *const> programs) {
  if (const char *setting = std::getenv("GPUC_DEVICE"); setting && *setting)
    return requiredDevice(setting);

  std::string problem;
  // A launcher that gives each rank its own cards hides the others, so any number will do there.
  const std::size_t turn = findRank().value_or(Rank{}).local;
  for (const Vendor &vendor : vendors) {
    std::vector<Selection> cards = suitableCards(vendor, programs, problem);
    for (std::size_t k = 0; k < cards.size(); ++k) {
      Selection &card = cards[(turn + k) % cards.size()];
      try {
        card.device->enter();
        return std::move(card);
      } catch (const error &failure) {
        problem = card.device->name() + " (" + card.device->model() +
                  ") cannot be used: " + failure.what();
      }
    }
  }
  if (!problem.empty())
    std::fprintf(stderr, "gpuc: running on the CPU: %s\n", problem.c_str());
  return {makeCpuDevice(false), false};
}

std::unique_ptr<Device> openDevice(const Selection &selection, int number) {
  if (number < 0 || number >= selection.count)
    throw error("there is no device " + std::to_string(number) + ": " +
                (selection.count == 1
                     ? "the only one is number 0"
                     : "they are numbered from 0 to " + std::to_string(selection.count - 1)));
  if (!selection.vendor)
    return makeCpuDevice(selection.isIsolated, number);
  Probe probe = selection.vendor->probe(number);
  if (!probe.driver)
    throw error("device " + std::to_string(number) + " cannot be used: " + probe.problem);
  return makeGpuDevice(std::move(probe.driver));
}

} // namespace gpuc::runtime
