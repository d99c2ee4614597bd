// `GPUC_DEVICE`.
#pragma once

#include "runtime/device.h"

namespace gpuc::runtime {

struct Selection {
  std::unique_ptr<Device> device;
  /// Whether the user named it, so that no other may stand in for it.
  bool isRequired = false;
};

/// The device that `GPUC_DEVICE` names, or else the best one that can run some of `programs`.
Selection selectDevice(std::span<const bundler::Manifest *const> programs);

/// Says that a GPU cannot run a source file's kernels, and how to change that.
std::string describeMissingImage(const Device &device, const bundler::Manifest &manifest);

} // namespace gpuc::runtime
