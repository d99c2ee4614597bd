// Figures as a JSON file. nlohmann-json writes it, and stays behind this header because it is slow
// to compile.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace perf {

/// The fields of one JSON object, in the order in which they are written.
using Record = std::vector<std::pair<std::string, std::variant<int, double, std::string>>>;

/// Writes one object, with the fields of `heading` and then `rows` as an array named `rowsName`. If
/// that fails, it throws and leaves no part of a file.
void writeJson(const std::string &path, const Record &heading, const std::string &rowsName,
               const std::vector<Record> &rows);

} // namespace perf
