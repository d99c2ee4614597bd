#include "perf/json.h"

#include <nlohmann/json.hpp>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace perf {
namespace {

using Json = nlohmann::ordered_json;

Json objectOf(const Record &record) {
  Json object = Json::object();
  for (const auto &[name, value] : record)
    object[name] = std::visit([](const auto &held) { return Json(held); }, value);
  return object;
}

} // namespace

void writeJson(const std::string &path, const Record &heading, const std::string &rowsName,
               const std::vector<Record> &rows) {
  Json document = objectOf(heading);
  Json &array = document[rowsName] = Json::array();
  for (const Record &row : rows)
    array.push_back(objectOf(row));
  const std::string text = document.dump(2);

  // The file is written in place, since perf/rajaperf/run already holds it open.
  std::ofstream file(path);
  const bool opened = file.is_open();
  file << text << '\n';
  file.close();
  if (!file) {
    const int cause = errno;
    if (opened && std::filesystem::is_regular_file(path))
      std::filesystem::remove(path);
    throw std::system_error(cause, std::generic_category(), "cannot write " + path);
  }
}

} // namespace perf
