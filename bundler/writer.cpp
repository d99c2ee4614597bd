#include "bundler/writer.h"

namespace gpuc::bundler {
namespace {

template <class T> void append(std::string &bytes, T number) {
  bytes.append(reinterpret_cast<const char *>(&number), sizeof number);
}

/// `clang-offload-bundler` refuses the kind `cuda`, so NVIDIA's images go by `openmp`.
std::string entryId(const Image &image, const std::string &hostTriple) {
  if (image.kind == ImageKind::Cpu)
    return "host-" + hostTriple + "-";
  if (image.kind == ImageKind::AmdCodeObject)
    return "hipv4-amdgcn-amd-amdhsa--" + image.name();
  return "openmp-nvptx64-nvidia-cuda--" + image.name();
}

std::size_t aligned(std::size_t offset) {
  return (offset + imageAlignment - 1) / imageAlignment * imageAlignment;
}

} // namespace

std::string writeBundle(Manifest manifest, const std::string &hostTriple) {
  for (Image &image : manifest.images)
    image.checksum = checksum(image.bytes);
  Encoder encoder;
  encoder(manifest);
  std::string hostEntry(manifestMagic);
  append(hostEntry, encoder.version);
  append(hostEntry, checksum(encoder.bytes));
  hostEntry += encoder.bytes;
  manifest.images.front().bytes = hostEntry;

  std::string bundle(containerMagic);
  append<std::uint64_t>(bundle, manifest.images.size());
  std::size_t offset = bundle.size();
  for (const Image &image : manifest.images)
    offset += 3 * sizeof(std::uint64_t) + entryId(image, hostTriple).size();
  for (const Image &image : manifest.images) {
    const std::string id = entryId(image, hostTriple);
    offset = aligned(offset);
    append<std::uint64_t>(bundle, offset);
    append<std::uint64_t>(bundle, image.bytes.size());
    append<std::uint64_t>(bundle, id.size());
    bundle += id;
    offset += image.bytes.size();
  }
  for (const Image &image : manifest.images) {
    bundle.resize(aligned(bundle.size()));
    bundle += image.bytes;
  }
  return bundle;
}

} // namespace gpuc::bundler
