// The variables and functions of the process's executable and libraries, from their symbol tables.
#pragma once

#include "runtime/support/ranges.h"

#include <optional>
#include <string>

namespace gpuc::runtime::symbols {

/// Returns the variable that holds the address, or else the one that ends there. Constants without
/// a name, such as string literals, reach from one named constant to the next.
std::optional<Range> variableAround(std::uintptr_t address);

/// Returns the function's name for an error, with its quotes, or else its address.
std::string describeFunction(std::uintptr_t address);

} // namespace gpuc::runtime::symbols
