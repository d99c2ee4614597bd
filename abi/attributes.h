// What the front end tells the code generator on a kernel's functions. Stored code may lack them.
#pragma once

namespace gpuc::abi {

/// On a kernel's `item`: its last index always fits an `int`.
inline constexpr const char *narrowIndexAttribute = "gpuc-narrow-index";

} // namespace gpuc::abi
