// Walks closures' types into the graph of signature.h. This is the table "What crosses the
// boundary". It refuses nothing by itself: a type that cannot cross becomes a forbidden node, which
// is an error only if a kernel uses it.
#pragma once

#include "abi/signature.h"
#include "frontend/kernels/keys.h"
#include "frontend/library/library_types.h"

namespace clang {
class Sema;
} // namespace clang

namespace gpuc::frontend {

class TypeGraph {
public:
  TypeGraph(clang::Sema &semantics, abi::Signatures &output,
            std::vector<abi::Diagnostic> &problems);

  /// For a specialisation of `gpuc::detail::loop` or `reduction`.
  abi::TypeId addClosure(const clang::CXXRecordDecl &closure);
  abi::TypeId add(clang::QualType type);

  /// Why a type is not flat, such as "its member 'next' is a pointer"; empty if it is.
  std::string whyNotFlat(clang::QualType type);

  /// Gives a closure a further field, which refers to the variable.
  void addGlobal(abi::TypeId closure, clang::VarDecl &variable);
  /// Returns true if some closure leads to a function pointer or to a virtual table.
  [[nodiscard]] bool hasDispatch() const { return callees.has_value(); }
  /// Lets such a pointer lead to the function, which is at `place` in a virtual table, or else -1.
  void addCallee(clang::FunctionDecl &function, std::int64_t place);

  /// In the order of `Signatures::hostSymbols`.
  [[nodiscard]] llvm::ArrayRef<clang::NamedDecl *> hostSymbols() const { return symbols; }

private:
  struct Leaf {
    const clang::FieldDecl *field = nullptr;
    std::uint64_t offset = 0;
  };

  abi::TypeId push(abi::Type type);
  abi::Type blank(clang::QualType type);
  void describe(clang::QualType type, abi::Type &node);
  void describePointer(clang::QualType pointee, abi::Type &node);
  void describeDispatch(abi::Type &node);
  void describeReference(clang::QualType pointee, abi::Type &node);
  void describeRecord(const clang::CXXRecordDecl &record, abi::Type &node);
  void describeContainer(const clang::CXXRecordDecl &record, const Container &container,
                         abi::Type &node);
  abi::Type buffer(clang::QualType pointer, std::string key);
  abi::TypeId addCounted(const clang::FieldDecl &field, std::uint64_t offset,
                         clang::CXXMethodDecl &counter);
  std::uint32_t numberOf(clang::NamedDecl &symbol, const clang::Decl &keyed);
  void appendPointer(abi::TypeId record, abi::Type pointer, const clang::NamedDecl &symbol,
                     std::string name);
  abi::Field describeField(const clang::FieldDecl &field);
  void flatten(const clang::CXXRecordDecl &record, std::uint64_t offset,
               std::vector<Leaf> &leaves) const;

  clang::Sema &sema;
  clang::ASTContext &context;
  abi::Signatures &signatures;
  std::vector<abi::Diagnostic> &errors;
  Keys keys;
  llvm::DenseMap<const clang::Type *, abi::TypeId> known;
  llvm::DenseMap<const clang::CXXRecordDecl *, std::string> flatness;
  std::vector<clang::NamedDecl *> symbols;
  llvm::DenseMap<const clang::Decl *, std::uint32_t> symbolNumbers;
  /// This is the one type that every `Extent::Kind::Dispatch` leads to.
  std::optional<abi::TypeId> callees;
};

} // namespace gpuc::frontend
