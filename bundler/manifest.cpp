#include "bundler/manifest.h"

#include <algorithm>

namespace gpuc::bundler {

std::string Image::name() const {
  if (kind == ImageKind::Cpu)
    return "cpu";
  return kind == ImageKind::Ptx ? "compute" + arch.substr(std::min(arch.find('_'), arch.size()))
                                : arch;
}

std::string Manifest::nameOf(std::size_t kernel) const {
  return abi::qualified(kernels[kernel], targets[images.front().target][kernel].qualifier);
}

std::string Manifest::imageNames() const {
  std::string names;
  for (const Image &image : images)
    names += (names.empty() ? "" : ", ") + image.name();
  return names;
}

} // namespace gpuc::bundler
