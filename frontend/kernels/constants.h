// The constants that the user's code in kernels names, with their values in one parse.
//
// Parses differ in their macros, and so may differ in a pitch or a block size. The host would then
// lay out its data by one value, and the kernel read it by another.
#pragma once

#include "abi/signature.h"

#include <llvm/ADT/DenseMap.h>

namespace clang {
class ASTContext;
class Decl;
class Expr;
class FunctionDecl;
} // namespace clang

namespace gpuc::frontend {

struct ConstantUse {
  std::string name;
  abi::Location location;
  /// A template may give it one value for each of its instances.
  std::set<std::string> values;
};

/// A key is the place of a use, or the name of a variable.
using Constants = std::map<std::string, ConstantUse>;

class ConstantFinder {
public:
  ConstantFinder(clang::ASTContext &ast, Constants &list) : context(ast), constants(list) {}

  void search(const clang::FunctionDecl &function);

private:
  class Visitor;

  clang::ASTContext &context;
  Constants &constants;
  llvm::DenseMap<const clang::Decl *, std::string> values;
};

/// Returns an error for each constant that has a value in `device` which it has not in `host`.
std::vector<abi::Diagnostic> compareConstants(const Constants &host, const Constants &device);

} // namespace gpuc::frontend
