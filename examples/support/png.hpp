// Writes a heat map as a PNG. A program that includes this links libpng, with -lpng.
#pragma once

#include <png.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace png {

/// From black through red and yellow to white.
inline std::vector<std::uint8_t> palette() {
  std::vector<std::uint8_t> colours;
  for (int level = 0; level < 256; ++level)
    for (int channel = 0; channel < 3; ++channel)
      colours.push_back(std::clamp(3 * level - 255 * channel, 0, 255));
  return colours;
}

inline std::string encode(const std::vector<std::uint8_t> &pixels, int width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = pixels.size() / width;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = 256;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (!png_image_write_to_memory(&image, bytes.data(), &size, /*convert_to_8_bit=*/0, pixels.data(),
                                 /*row_stride=*/width, palette().data()))
    throw std::runtime_error(std::string("cannot encode the picture: ") + image.message);
  bytes.resize(size);
  return bytes;
}

/// `pixels` holds rows of `width` levels, from the top; 0 is cold and 255 is hot.
inline void write(const std::string &path, const std::vector<std::uint8_t> &pixels, int width) {
  const std::string bytes = encode(pixels, width);
  // libpng could write the file too, but after a failure it removes the path even if it is a
  // device.
  std::ofstream file(path, std::ios::binary);
  const bool opened = file.is_open();
  file << bytes;
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    if (opened && std::filesystem::is_regular_file(path))
      std::filesystem::remove(path);
    throw std::runtime_error("cannot write " + path + ": " + cause);
  }
}

} // namespace png
