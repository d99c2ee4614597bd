#include "runtime/report.h"

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace gpuc::runtime {
namespace {

struct Counter {
  const char *key;
  const char *label;
  std::uint64_t Report::*value;
};

constexpr std::array<Counter, 4> counters{{
    {"launches", "launches", &Report::launches},
    {"general_launches", "of the general variant", &Report::generalLaunches},
    {"bytes_to_device", "bytes to the device", &Report::bytesToDevice},
    {"bytes_from_device", "bytes from the device", &Report::bytesFromDevice},
}};

std::string jsonString(const std::string &text) {
  std::string result = "\"";
  for (const char character : text) {
    if (character == '"' || character == '\\')
      result += '\\';
    result += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
  }
  return result + '"';
}

void writeTable(const Report &report) {
  std::fprintf(stderr, "gpuc report\n  %-24s%s (%s)\n", "device", report.device.c_str(),
               report.model.empty() ? "nothing was launched" : report.model.c_str());
  for (const Counter &counter : counters)
    std::fprintf(stderr, "  %-24s%s\n", counter.label,
                 std::to_string(report.*counter.value).c_str());
}

bool writeJson(const Report &report, const std::string &path) {
  std::string json = "{\n  \"device\": " + jsonString(report.device) +
                     ",\n  \"model\": " + jsonString(report.model);
  for (const Counter &counter : counters)
    json += ",\n  " + jsonString(counter.key) + ": " + std::to_string(report.*counter.value);
  json += "\n}\n";
  std::FILE *file = std::fopen(path.c_str(), "w");
  if (!file)
    return false;
  const bool written = std::fputs(json.c_str(), file) >= 0;
  return std::fclose(file) == 0 && written;
}

} // namespace

std::string reportDestination() {
  const char *setting = std::getenv("GPUC_REPORT");
  std::string destination = setting ? setting : "";
  if (destination.empty() || destination == "0")
    return "";
  std::array<char, PATH_MAX> directory{};
  if (destination == "1" || destination.front() == '/' ||
      !getcwd(directory.data(), directory.size()))
    return destination;
  return directory.data() + ("/" + destination);
}

void writeReport(const Report &report, const std::string &destination) {
  if (destination == "1")
    writeTable(report);
  else if (!destination.empty() && !writeJson(report, destination))
    std::fprintf(stderr, "gpuc: cannot write the report to %s (GPUC_REPORT): %s\n",
                 destination.c_str(), std::strerror(errno));
}

} // namespace gpuc::runtime
