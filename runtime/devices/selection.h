// Chooses the kind of device that a process uses.
#pragma once

#include "runtime/devices/vendors.h"

namespace gpuc::runtime {

struct Selection {
  std::unique_ptr<Device> device;
  /// True if the user has named the device, so that no other may stand in for it.
  bool isRequired = false;
  /// The devices of its kind are numbered from 0 up to `count`, as their vendor numbers them.
  int number = 0;
  int count = 1;
  /// The CPU has no vendor.
  const Vendor *vendor = nullptr;
  bool isIsolated = false;
};

/// The device that `GPUC_DEVICE` names, or else the best one that can run some of `programs`. The
/// ranks on one machine take such cards in turn.
Selection selectDevice(std::span<const bundler::Manifest *const> programs);

/// Another device of the kind that was selected, or an error that says how many there are. Open
/// each only once, and not the selected one: `Device::sibling` gives more streams.
std::unique_ptr<Device> openDevice(const Selection &selection, int number);

/// Says that a GPU cannot run a source file's kernels, and how to change that.
std::string describeMissingImage(const Device &device, const bundler::Manifest &manifest);

} // namespace gpuc::runtime
