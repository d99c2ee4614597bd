// Writes a heat map as an uncompressed PNG, so that the examples need no library.
#pragma once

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

inline std::string bigEndian(std::uint32_t value) {
  return {char(value >> 24), char(value >> 16), char(value >> 8), char(value)};
}

inline std::string chunk(const char *type, const std::string &data) {
  const std::string body = type + data;
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : body) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit)
      crc = (crc >> 1) ^ ((crc & 1) * 0xedb88320);
  }
  return bigEndian(data.size()) + body + bigEndian(~crc);
}

/// From black through red and yellow to white.
inline std::string palette() {
  std::string colours;
  for (int level = 0; level < 256; ++level)
    for (int channel = 0; channel < 3; ++channel)
      colours += char(std::clamp(3 * level - 255 * channel, 0, 255));
  return colours;
}

/// A zlib stream of stored blocks.
inline std::string zlibStream(const std::string &data) {
  std::string stream = "\x78\x01";
  for (std::size_t start = 0; start < data.size(); start += 0xffff) {
    const std::size_t size = std::min<std::size_t>(0xffff, data.size() - start);
    const bool last = start + size == data.size();
    stream += {char(last), char(size), char(size >> 8), char(~size), char(~size >> 8)};
    stream.append(data, start, size);
  }
  std::uint32_t low = 1, high = 0;
  for (const unsigned char byte : data) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return stream + bigEndian(high << 16 | low);
}

/// `pixels` holds rows of `width` levels, from the top; 0 is cold and 255 is hot.
inline void write(const std::string &path, const std::vector<std::uint8_t> &pixels, int width) {
  std::string rows;
  for (auto row = pixels.begin(); row != pixels.end(); row += width) {
    rows += '\0'; // No filter.
    rows.append(row, row + width);
  }
  const std::string eightBitPalette{8, 3, 0, 0, 0};
  const std::string header = bigEndian(width) + bigEndian(pixels.size() / width) + eightBitPalette;

  std::ofstream file(path, std::ios::binary);
  const bool opened = file.is_open();
  file << "\x89PNG\r\n\x1a\n"
       << chunk("IHDR", header) << chunk("PLTE", palette()) << chunk("IDAT", zlibStream(rows))
       << chunk("IEND", "");
  file.close();
  if (!file) {
    const std::string cause = std::strerror(errno);
    if (opened && std::filesystem::is_regular_file(path))
      std::filesystem::remove(path);
    throw std::runtime_error("cannot write " + path + ": " + cause);
  }
}

} // namespace png
