#include "frontend/stale_reads/library.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringSwitch.h>

namespace gpuc::frontend {
namespace {

using namespace clang;

const CXXMethodDecl *findMethod(const CXXRecordDecl &record, StringRef name) {
  return record.lookup(&record.getASTContext().Idents.get(name)).find_first<CXXMethodDecl>();
}

} // namespace

bool isResident(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->getName() == "resident" && isIn(*record, "gpuc");
}

bool isBuffer(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->getName() == "buffer" && isIn(*record, "gpuc");
}

Shape shapeOf(QualType type) {
  if (type->isArrayType())
    return Shape::Array;
  if (type->isPointerType())
    return Shape::Pointer;
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record || !record->getIdentifier() || !record->hasDefinition())
    return Shape::Plain;
  if (isIn(*record, "gpuc"))
    return record->getName() == "view" ? Shape::View
           : isBuffer(type)            ? Shape::Custom
                                       : Shape::Plain;
  if (isStandard(*record))
    return llvm::StringSwitch<Shape>(record->getName())
        .Case("array", Shape::Array)
        .Cases({"vector", "valarray", "basic_string", "unique_ptr"}, Shape::Owner)
        .Cases({"span", "basic_string_view"}, Shape::View)
        .Cases({"__normal_iterator", "__wrap_iter", "reverse_iterator", "move_iterator",
                "shared_ptr", "reference_wrapper", "function"},
               Shape::Pointer)
        .Default(Shape::Plain);
  const CXXMethodDecl *data = findMethod(*record, "data");
  return data && data->getReturnType()->isPointerType() && findMethod(*record, "size")
             ? Shape::Custom
             : Shape::Plain;
}

QualType elementOf(QualType container) {
  const Shape shape = shapeOf(container);
  if (shape == Shape::Plain)
    return {};
  if (container->isPointerType())
    return container->getPointeeType();
  QualType element;
  const CXXRecordDecl *record = container->getAsCXXRecordDecl();
  const auto *instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(record);
  if (!record)
    element = container->getAsArrayTypeUnsafe()->getElementType();
  else if (shape == Shape::Custom)
    element = findMethod(*record, "data")->getReturnType()->getPointeeType().getUnqualifiedType();
  else if (instance && instance->getTemplateArgs()[0].getKind() == TemplateArgument::Type)
    element = instance->getTemplateArgs()[0].getAsType();
  else
    return {};
  return !borrows(shape) && container.isConstQualified() ? element.withConst() : element;
}

bool usesElements(const FunctionDecl &function, StringRef name) {
  name.consume_front("__builtin_");
  if (function.isExternC() || function.getBuiltinID() != 0)
    return isOneOf(name, {"memcpy", "mempcpy", "memmove", "memset", "memcmp", "memchr", "bzero",
                          "qsort",  "bsearch", "fwrite",  "fread",  "read",   "write",  "pread",
                          "pwrite", "send",    "recv",    "strlen", "puts",   "fputs"});
  if (!isStandard(function))
    return false;
  if (isa<CXXMethodDecl>(function) && function.getOverloadedOperator() != OO_Call)
    return isOneOf(name, {"read", "write"});
  // These compare or pass on what they are given, even if that is a pointer, unless it is a range.
  if (isOneOf(name, {"min", "max", "minmax", "clamp"}))
    return function.getNumParams() != 0 &&
           shapeOf(function.getParamDecl(0)->getType().getNonReferenceType()) == Shape::Owner;
  // The header tells an algorithm from a function that stores its arguments, with no list to age.
  const SourceManager &sources = function.getASTContext().getSourceManager();
  const StringRef path = sources.getFilename(sources.getExpansionLoc(function.getLocation()));
  const StringRef header = path.substr(path.rfind("c++") + 1);
  return header.contains("algo") || header.contains("numeric") || header.contains("heap") ||
         header.contains("uninitialized") || header.contains("ranges_util");
}

bool copiesList(const FunctionDecl &function) {
  const std::string name = isIn(function, "gpuc") ? function.getNameAsString() : "";
  const auto *constructor = dyn_cast<CXXConstructorDecl>(&function);
  return isOneOf(name, {"indices", "segments"}) ||
         (name == "buffer" && constructor && !constructor->isMoveConstructor());
}

bool writesThrough(StringRef name, unsigned position, unsigned count) {
  name.consume_front("__builtin_");
  name.consume_front("uninitialized_");
  name.consume_back("_n");
  name.consume_back("_if");
  name.consume_back("_backward");
  if (isOneOf(name, {"memcpy", "mempcpy", "memmove", "memset", "bzero", "qsort", "fread", "read",
                     "pread", "recv"}))
    return position == 0;
  if (name.ends_with("copy") || name.ends_with("_scan") || name.starts_with("set_") ||
      isOneOf(name, {"move", "transform", "merge", "partial_sum", "adjacent_difference"}))
    return position + 1 == count && position != 0;
  return isOneOf(name, {"fill",
                        "generate",
                        "iota",
                        "sort",
                        "stable_sort",
                        "partial_sort",
                        "nth_element",
                        "reverse",
                        "rotate",
                        "shuffle",
                        "replace",
                        "remove",
                        "unique",
                        "partition",
                        "stable_partition",
                        "inplace_merge",
                        "swap_ranges",
                        "iter_swap",
                        "next_permutation",
                        "prev_permutation",
                        "make_heap",
                        "push_heap",
                        "pop_heap",
                        "sort_heap",
                        "shift_left",
                        "shift_right"});
}

bool resizes(StringRef method) {
  return isOneOf(method, {"resize", "reserve", "shrink_to_fit", "clear", "push_back", "pop_back",
                          "emplace_back", "emplace", "insert", "insert_range", "append",
                          "append_range", "erase", "erase_if"});
}

} // namespace gpuc::frontend
