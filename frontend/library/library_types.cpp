#include "frontend/library/library_types.h"

#include "abi/names.h"

#include <clang/AST/DeclTemplate.h>

namespace gpuc::frontend {
namespace {

using namespace clang;
namespace names = abi::names;

constexpr std::array<Container, 11> containers{{
    {"std::vector", {"_M_start", "__begin_"}, {"_M_finish", "__end_"}, {}, false, true},
    {"std::valarray", {"_M_data", "__begin_"}, {"__end_"}, {"_M_size"}, false, true},
    {"std::span", {"_M_ptr", "__data_"}, {}, {"_M_extent_value", "__size_"}},
    {"std::basic_string", {"_M_p"}, {}, {"_M_string_length"}, false, true},
    {"std::basic_string_view", {"_M_str"}, {}, {"_M_len"}},
    {"std::initializer_list", {"_M_array", "__begin_"}, {}, {"_M_len", "__size_"}},
    {names::view, {names::dataField}, {}, {names::spanField}},
    {names::buffer, {names::dataField}, {}, {names::sizeField}, false, true},
    {names::disjointView, {names::dataField}, {}, {names::spanField}, false, false, true},
    {"std::reference_wrapper", {"_M_data", "__f_"}, {}, {}, true},
    {"std::atomic_ref", {"_M_ptr", "__ptr_"}, {}, {}, true},
}};

/// The outermost namespace and the name, which leaves out the library's inner namespaces.
std::string libraryName(const CXXRecordDecl &record) {
  const NamespaceDecl *outermost = nullptr;
  const DeclContext *scope = record.getDeclContext()->getRedeclContext();
  for (; isa<NamespaceDecl>(scope); scope = scope->getParent()->getRedeclContext())
    outermost = cast<NamespaceDecl>(scope);
  if (!outermost || !scope->isTranslationUnit() || !record.getIdentifier())
    return "";
  return (outermost->getName() + "::" + record.getName()).str();
}

bool isVectorOfBool(const CXXRecordDecl &record) {
  const auto *vector = dyn_cast<ClassTemplateSpecializationDecl>(&record);
  return vector && libraryName(record) == "std::vector" &&
         vector->getTemplateArgs()[0].getAsType()->isBooleanType();
}

} // namespace

bool isIn(const Decl &declaration, StringRef outermost) {
  const NamespaceDecl *found = nullptr;
  for (const DeclContext *scope = declaration.getDeclContext(); scope; scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope))
      found = space;
  return found && found->getName() == outermost;
}

bool isStandard(const Decl &declaration) {
  return isIn(declaration, "std") || isIn(declaration, "__gnu_cxx");
}

bool isLibraryFile(llvm::StringRef path) {
  return path.starts_with("Eigen/") || path.contains("/Eigen/");
}

const Container *findContainer(const CXXRecordDecl &record) {
  // Its iterators are raw pointers to words.
  if (isVectorOfBool(record))
    return nullptr;
  const std::string name = libraryName(record);
  const auto *found =
      llvm::find_if(containers, [&](const Container &each) { return each.name == name; });
  return found == containers.end() ? nullptr : found;
}

std::optional<Refusal> findRefusal(const CXXRecordDecl &record) {
  const std::string name = libraryName(record);

  if (isOneOf(name, {"std::function", "std::move_only_function"}))
    return Refusal{"is a " + name + ", which calls host code",
                   "pass the lambda itself, as an 'auto' or template parameter"};

  if (isOneOf(name, {"std::any", "std::deque", "std::forward_list", "std::list", "std::map",
                     "std::multimap", "std::multiset", "std::set", "std::unordered_map",
                     "std::unordered_multimap", "std::unordered_multiset", "std::unordered_set"}))
    return Refusal{"is a " + name + ", which is made of host pointers",
                   "copy what the kernel needs into a std::vector"};
  if (name == "std::_Deque_iterator")
    return Refusal{"is a deque's iterator, which is made of host pointers",
                   "copy what the kernel needs into a std::vector"};
  return std::nullopt;
}

Refusal refusePointer(QualType type) {
  if (type->isMemberPointerType())
    return {"is a pointer to a member", "name the member in a lambda, and capture that"};
  return {"is an atomic pointer", "load it before the launch, and capture the result"};
}

} // namespace gpuc::frontend
