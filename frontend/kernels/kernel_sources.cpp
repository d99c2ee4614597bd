#include "frontend/kernels/kernel_sources.h"

#include "abi/names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>

namespace gpuc::frontend {

using namespace clang;

bool KernelPlan::isOffered(std::size_t kernel) const {
  return llvm::any_of(
      offers, [&](const Offer &offer) { return llvm::is_contained(offer.kernels, kernel); });
}

const ClassTemplateSpecializationDecl &closureOf(const FunctionDecl &kernel) {
  return *cast<ClassTemplateSpecializationDecl>(
      kernel.getTemplateSpecializationArgs()->get(0).getAsType()->getAsCXXRecordDecl());
}

const CXXRecordDecl *bodyOf(const CXXRecordDecl &closure) {
  return closure.field_begin()->getType()->getPointeeCXXRecordDecl();
}

std::uint32_t rankOfClosure(const CXXRecordDecl &closure) {
  return closure.lookup(&closure.getASTContext().Idents.get(abi::names::rank))
      .find_first<VarDecl>()
      ->evaluateValue()
      ->getInt()
      .getZExtValue();
}

} // namespace gpuc::frontend
