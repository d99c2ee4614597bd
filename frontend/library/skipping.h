// The functions whose bodies a further parse first tries to do without.
//
// Much of a parse goes into parts of libstdc++ that no kernel can use, such as strings and streams.
// A wrong guess gives an error, for a missing kernel or definition, and the parse is then run
// again.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <clang/Basic/SourceLocation.h>

namespace clang {
class Decl;
class FunctionDecl;
} // namespace clang

namespace gpuc::frontend {

class HostOnlyCode {
public:
  bool contains(const clang::Decl &function);

private:
  llvm::DenseMap<clang::FileID, bool> files;
};

bool hasSkippedBody(const clang::FunctionDecl &function);

} // namespace gpuc::frontend
