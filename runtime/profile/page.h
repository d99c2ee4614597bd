// The report as one HTML page, which needs no other file and has no script.
#pragma once

#include "runtime/profile/report.h"

namespace gpuc::runtime {

std::string pageOf(const Report &report);

} // namespace gpuc::runtime
