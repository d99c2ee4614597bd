// What stored objects and libraries offer to today's code.
#pragma once

#include <vector>

/// Adds `steps` to each cell, and then calls `after`, which may launch too.
using Steps = void(std::vector<int> &cells, int steps, void (*after)(std::vector<int> &));

/// The first uses plain vectors, and the second makes the cells resident.
extern "C" Steps releasedLoop, releasedResident, releasedLibraryLoop, releasedLibraryResident,
    markedLoop, markedResident;
