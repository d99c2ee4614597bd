#include "runtime/selection.h"

#include <gpuc/error.hpp>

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

std::unique_ptr<Device> requiredDevice(const std::string &setting) {
  if (setting == "cpu" || setting == "cpu-isolated")
    return makeCpuDevice(setting != "cpu");
  for (const Vendor &vendor : vendors) {
    if (const std::optional<int> ordinal = ordinalIn(setting, vendor.name)) {
      Probe probe = vendor.probe(*ordinal);
      if (!probe.driver)
        throw error("GPUC_DEVICE=" + setting + " cannot be used: " + probe.problem +
                    "; unset it to use the best device there is");
      return makeGpuDevice(std::move(probe.driver));
    }
  }
  throw error("GPUC_DEVICE=" + setting +
              " names no device; use cuda, cuda:N, hip, hip:N, cpu or cpu-isolated");
}

/// Null, with the reason in `problem`, if the card cannot serve.
std::unique_ptr<Device> ifUsable(std::unique_ptr<Device> device,
                                 std::span<const bundler::Manifest *const> programs,
                                 std::string &problem) {
  if (!programs.empty() && std::ranges::none_of(programs, [&](const bundler::Manifest *program) {
        return device->hasImage(*program);
      })) {
    problem = describeMissingImage(*device, *programs.front());
    return nullptr;
  }
  try {
    device->enter();
  } catch (const error &failure) {
    problem = device->name() + " (" + device->model() + ") cannot be used: " + failure.what();
    return nullptr;
  }
  return device;
}

} // namespace

std::string describeMissingImage(const Device &device, const bundler::Manifest &manifest) {
  const std::string model = device.model();
  return device.name() + " (" + model + ") has no image among those of " + manifest.source + " (" +
         manifest.imageNames() +
         "); compile it with --offload-arch=" + model.substr(model.rfind(' ') + 1);
}

Selection selectDevice(std::span<const bundler::Manifest *const> programs) {
  if (const char *setting = std::getenv("GPUC_DEVICE"); setting && *setting)
    return {requiredDevice(setting), true};

  std::string problem;
  for (const Vendor &vendor : vendors) {
    for (int ordinal = 0;; ++ordinal) {
      Probe probe = vendor.probe(ordinal);
      if (!probe.driver) {
        if (ordinal == 0 && probe.cardPresent)
          problem = "a GPU is present, but " + probe.problem;
        break;
      }
      if (auto device = ifUsable(makeGpuDevice(std::move(probe.driver)), programs, problem))
        return {std::move(device), false};
    }
  }
  if (!problem.empty())
    std::fprintf(stderr, "gpuc: running on the CPU: %s\n", problem.c_str());
  return {makeCpuDevice(false), false};
}

} // namespace gpuc::runtime
