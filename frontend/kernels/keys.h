// Keys name a type in the same way in every parse.
//
// Mangled names cannot: lambdas are numbered, so one that only the host sees renames all later
// ones. A key spells an unnamed or local type by where it is written, with every macro expansion
// and inclusion that leads there, and by the template arguments of everything around it.
#pragma once

#include <clang/AST/ASTContext.h>

namespace gpuc::frontend {

class Keys {
public:
  explicit Keys(const clang::ASTContext &ast) : context(ast) {}

  std::string of(clang::QualType type);
  std::string of(const clang::Decl &decl);

private:
  std::string spell(const clang::Decl &decl);
  std::string spell(llvm::ArrayRef<clang::TemplateArgument> arguments);
  [[nodiscard]] std::string spell(clang::SourceLocation location) const;

  const clang::ASTContext &context;
  llvm::DenseMap<const clang::Decl *, std::string> known;
};

} // namespace gpuc::frontend
