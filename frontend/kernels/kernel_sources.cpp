#include "frontend/kernels/kernel_sources.h"

#include "abi/names.h"
#include "frontend/library/traits.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>

namespace gpuc::frontend {

using namespace clang;

bool KernelPlan::isOffered(std::size_t kernel) const {
  return llvm::any_of(offers, [&](const Offer &offer) {
    return llvm::is_contained(offer.kernels, kernel) ||
           llvm::is_contained(llvm::make_second_range(offer.widened), kernel);
  });
}

bool isWithinLibrary(const Decl &decl) {
  const NamespaceDecl *outermost = nullptr;
  for (const DeclContext *scope = decl.getDeclContext(); scope; scope = scope->getParent())
    if (const auto *named = dyn_cast<NamespaceDecl>(scope))
      outermost = named;
  return outermost && outermost->getName() == abi::names::library;
}

const ClassTemplateSpecializationDecl &closureOf(const FunctionDecl &kernel) {
  return *cast<ClassTemplateSpecializationDecl>(
      kernel.getTemplateSpecializationArgs()->get(0).getAsType()->getAsCXXRecordDecl());
}

const CXXRecordDecl *bodyOf(const CXXRecordDecl &closure) {
  return closure.field_begin()->getType()->getPointeeCXXRecordDecl();
}

std::uint32_t rankOfClosure(const CXXRecordDecl &closure) {
  return memberOf<VarDecl>(closure, abi::names::rank)->evaluateValue()->getInt().getZExtValue();
}

const ClassTemplateSpecializationDecl *spaceOf(const CXXRecordDecl &closure, llvm::StringRef name) {
  const auto *space = dyn_cast_or_null<ClassTemplateSpecializationDecl>(
      std::next(closure.field_begin())->getType()->getPointeeCXXRecordDecl());
  return space && space->getSpecializedTemplate()->getCanonicalDecl() ==
                      findInLibrary(closure.getASTContext(), name)
             ? space
             : nullptr;
}

std::optional<LoopShape> loopShapeOf(const CXXRecordDecl &closure) {
  const ClassTemplateSpecializationDecl *shape = spaceOf(closure, abi::names::openMpShape);
  if (!shape)
    return std::nullopt;
  const auto argument = [&](unsigned k) -> unsigned {
    return shape->getTemplateArgs()[k].getAsIntegral().getZExtValue();
  };
  return LoopShape{argument(0), argument(1), argument(2) != 0};
}

} // namespace gpuc::frontend
