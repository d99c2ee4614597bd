// The ELF notes by which the runtime finds gpuc's parts in each executable and library.
#pragma once

#include <cstdint>
#include <link.h>

namespace gpuc::runtime {

/// Returns what the library's note of that type points to, or null if it has none.
void *findNote(const dl_phdr_info &library, std::uint32_t type);

} // namespace gpuc::runtime
