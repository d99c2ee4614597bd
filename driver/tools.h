// Running the vendors' tools, and the files that they need.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Error.h>

namespace gpuc::driver {

/// A file that is removed with this object, or by a signal, unless it was given a name to keep.
class WorkFile {
public:
  static llvm::Expected<WorkFile> create(llvm::StringRef suffix, const std::string &keptName = "");
  WorkFile(WorkFile &&other) noexcept;
  ~WorkFile();

  [[nodiscard]] const std::string &path() const { return name; }
  [[nodiscard]] llvm::Expected<std::string> read() const;

private:
  WorkFile(std::string path, bool temporary) : name(std::move(path)), isTemporary(temporary) {}

  std::string name;
  bool isTemporary;
};

/// Writes all of `contents`, or nothing.
llvm::Error writeFile(const std::string &path, llvm::StringRef contents);

/// Returns what the tool has printed. If it fails, the error holds that.
llvm::Expected<std::string> runTool(llvm::ArrayRef<std::string> command);

} // namespace gpuc::driver
