// The main function of the run-time tests.
#include "runtime/devices/vendors.h"

#include <gtest/gtest.h>

namespace {

constexpr int skipped = 77;

/// A card that is there but does not work is a failure, and no reason to skip.
bool asksForMissingGpu() {
  const char *device = std::getenv("GPUC_DEVICE");
  for (const gpuc::runtime::Vendor &vendor : gpuc::runtime::vendors) {
    if (!device || vendor.name != device)
      continue;
    const gpuc::runtime::Probe probe = vendor.probe(0);
    if (!probe.driver && !probe.cardPresent) {
      std::printf("skipped: %s\n", probe.problem.c_str());
      return true;
    }
  }
  return false;
}

} // namespace

int main(int argc, char **argv) {
  // A child process starts afresh, since a GPU does not survive a plain fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  return asksForMissingGpu() ? skipped : RUN_ALL_TESTS();
}
