// Tells the user's lines from those of system headers, in the host's module.
#pragma once

#include "abi/signature.h"

#include <llvm/IR/DebugInfoMetadata.h>

namespace gpuc::codegen {

class SourceLines {
public:
  explicit SourceLines(llvm::ArrayRef<std::string> systemFolders);

  /// Nothing in a system header, and for code that has no line.
  [[nodiscard]] std::optional<abi::Location> ownLine(const llvm::DILocation *location) const;

  /// The same, or else the innermost line of the user's into which the code has been inlined.
  [[nodiscard]] std::optional<abi::Location> callingLine(const llvm::DILocation *location) const;

private:
  std::vector<std::string> folders;
};

} // namespace gpuc::codegen
