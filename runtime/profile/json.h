// The little of JSON that the report and the trace need. The runtime may use no library.
#pragma once

#include <string>
#include <string_view>

namespace gpuc::runtime {

std::string jsonString(std::string_view text);

/// With `digits` after the point, whatever the locale.
std::string decimal(double value, int digits);

} // namespace gpuc::runtime
