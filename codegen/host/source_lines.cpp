#include "codegen/host/source_lines.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

std::string absolutePath(StringRef folder, StringRef file) {
  SmallString<256> path(sys::path::is_absolute(file) ? "" : folder);
  sys::path::append(path, file);
  if (sys::fs::make_absolute(path))
    return file.str();
  sys::path::remove_dots(path, true);
  return path.str().str();
}

} // namespace

SourceLines::SourceLines(ArrayRef<std::string> systemFolders) {
  for (const std::string &folder : systemFolders)
    folders.push_back(absolutePath("", folder) + "/");
}

std::optional<abi::Location> SourceLines::ownLine(const DILocation *location) const {
  if (!location || location->getLine() == 0)
    return std::nullopt;
  const std::string path = absolutePath(location->getDirectory(), location->getFilename());
  if (any_of(folders, [&](const std::string &folder) { return path.starts_with(folder); }))
    return std::nullopt;
  // Clang cuts off the part of a path that it shares with the working directory.
  const DICompileUnit *unit = location->getScope()->getSubprogram()->getUnit();
  return abi::Location{
      location->getDirectory() == unit->getDirectory() ? location->getFilename().str() : path,
      location->getLine(), location->getColumn()};
}

std::optional<abi::Location> SourceLines::callingLine(const DILocation *location) const {
  for (; location; location = location->getInlinedAt())
    if (std::optional<abi::Location> line = ownLine(location))
      return line;
  return std::nullopt;
}

} // namespace gpuc::codegen
