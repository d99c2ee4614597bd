// `GPUC_REPORT`.
#pragma once

#include <cstdint>
#include <string>

namespace gpuc::runtime {

struct Report {
  std::string device = "none";
  std::string model;
  std::uint64_t launches = 0;
  std::uint64_t generalLaunches = 0;
  /// The contents of buffers only.
  std::uint64_t bytesToDevice = 0;
  std::uint64_t bytesFromDevice = 0;
};

/// Where the report goes: nowhere if empty, to stderr if "1", or else to a file. A relative path is
/// made absolute, since the program may change its directory.
std::string reportDestination();

void writeReport(const Report &report, const std::string &destination);

} // namespace gpuc::runtime
