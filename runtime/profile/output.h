// Writes the report where `GPUC_REPORT` says: as a table, as JSON or as a page.
#pragma once

#include "runtime/profile/report.h"

namespace gpuc::runtime {

/// Where the report goes: nowhere if empty, to stderr if "1", or else to a file. A relative path is
/// made absolute, since the program may change its directory.
std::string reportDestination();

/// Returns true if the report for that destination is a page of HTML.
inline bool isPage(std::string_view destination) { return destination.ends_with(".html"); }

void writeReport(const Report &report, const std::string &destination);

} // namespace gpuc::runtime
