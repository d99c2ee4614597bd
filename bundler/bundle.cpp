#include "bundler/bundle.h"

#include "bundler/validation.h"

#include <algorithm>

namespace gpuc::bundler {
namespace {

template <class T> bool take(std::string_view &bytes, T &number) {
  if (bytes.size() < sizeof number)
    return false;
  bytes.copy(reinterpret_cast<char *>(&number), sizeof number);
  bytes.remove_prefix(sizeof number);
  return true;
}

bool takeMagic(std::string_view &bytes, std::string_view magic) {
  if (!bytes.starts_with(magic))
    return false;
  bytes.remove_prefix(magic.size());
  return true;
}

/// Empty if the container is damaged.
std::vector<std::string_view> readEntries(std::string_view container) {
  std::string_view header = container;
  std::uint64_t count = 0;
  if (!takeMagic(header, containerMagic) || !take(header, count))
    return {};
  std::vector<std::string_view> entries;
  std::uint64_t end = 0;
  while (entries.size() < count) {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t idLength = 0;
    if (!take(header, offset) || !take(header, size) || !take(header, idLength) ||
        idLength > header.size() || offset > container.size() || size > container.size() - offset)
      return {};
    if (offset < end || offset % imageAlignment != 0)
      return {};
    end = offset + size;
    header.remove_prefix(idLength);
    entries.push_back(container.substr(offset, size));
  }
  return entries;
}

} // namespace

// FNV-1a, a word at a time. Each step is a bijection, so no single damaged word goes unnoticed.
std::uint64_t checksum(std::string_view bytes) {
  constexpr std::uint64_t prime = 0x100000001b3;
  std::uint64_t hash = 0xcbf29ce484222325;
  for (std::uint64_t word = 0; take(bytes, word); hash ^= hash >> 32)
    hash = (hash ^ word) * prime;
  for (const char byte : bytes)
    hash = (hash ^ static_cast<std::uint8_t>(byte)) * prime;
  return hash;
}

std::optional<Manifest> readBundle(std::string_view &bytes, std::string &problem) {
  const auto damaged = [&](const std::string &part, const std::string &how = "") {
    problem = "the bundle's " + part + " is damaged" + how + "; rebuild the file";
    return std::nullopt;
  };
  if (bytes.empty()) {
    problem = "they call functions in other files, and no link has finished them; link with gpuc, "
              "and name the output with its -o, or run 'gpuc --link-kernels' again";
    return std::nullopt;
  }
  const std::vector<std::string_view> entries = readEntries(bytes);
  if (entries.empty())
    return damaged("table of contents");

  std::string_view encoded = entries.front();
  std::uint32_t version = 0;
  std::uint64_t expected = 0;
  if (!takeMagic(encoded, manifestMagic) || !take(encoded, version))
    return damaged("manifest");
  if (version < 1 || version > bundleVersion) {
    problem = "the bundle has version " + std::to_string(version) + ", and this gpuc knows " +
              "versions 1 to " + std::to_string(bundleVersion) +
              "; use the gpuc that compiled the file, or a later one";
    return std::nullopt;
  }
  if (!take(encoded, expected) || checksum(encoded) != expected)
    return damaged("manifest");

  Manifest manifest;
  Decoder decoder(encoded);
  manifest.version = decoder.version = version;
  decoder(manifest);
  if (!decoder.succeeded() || manifest.images.size() != entries.size())
    return damaged("manifest");
  for (std::size_t k = 1; k < entries.size(); ++k) {
    Image &image = manifest.images[k];
    image.bytes = entries[k];
    if (checksum(image.bytes) != image.checksum)
      return damaged(image.name() + " image");
  }
  if (const std::optional<std::string> flaw = findFlaw(manifest))
    return damaged("manifest", " (" + *flaw + ")");

  bytes.remove_prefix(entries.back().data() + entries.back().size() - bytes.data());
  bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
  return manifest;
}

} // namespace gpuc::bundler
