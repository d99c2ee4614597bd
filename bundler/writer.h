#pragma once

#include "bundler/bundle.h"

namespace gpuc::bundler {

/// The bundle of `manifest` and of the bytes of its images.
std::string writeBundle(Manifest manifest, const std::string &hostTriple);

} // namespace gpuc::bundler
