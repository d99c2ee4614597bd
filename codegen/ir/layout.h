// Answers what lies at an offset within a type of the signature.
#pragma once

#include "abi/signature.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

namespace gpuc::codegen {

struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  auto operator<=>(const Span &) const = default;
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] std::int64_t size() const { return end - begin; }
  [[nodiscard]] bool contains(std::int64_t offset) const { return begin <= offset && offset < end; }
  [[nodiscard]] bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
};

/// Sorts spans, and joins those that overlap or touch.
void coalesce(std::vector<Span> &spans);

/// A scalar, an array of flat elements, a pointer, or something forbidden.
struct Leaf {
  Span span;
  const abi::Type *type = nullptr;
  /// Such as `this->mesh.cells`.
  std::string path;
  /// Where the innermost named member on the way is declared or captured.
  abi::Location declaration;
  /// The outermost capture by copy on the way; empty if there is none.
  std::string copiedCapture;
  bool isInContainer = false;
  llvm::SmallVector<std::pair<abi::TypeId, std::size_t>, 4> fields;

  [[nodiscard]] bool isPointer() const;
};

class Layout {
public:
  Layout(const abi::Signatures &signatures, abi::TypeId root)
      : types(signatures.types), type(root) {}

  /// `start` gives the path and the declaration of the object itself.
  void forEachLeaf(Span span, const Leaf &start,
                   llvm::function_ref<void(const Leaf &)> visit) const;

  /// All the flat data that arithmetic on a pointer to `offset` can mean: the outermost flat
  /// member, or a run of scalar members. It is empty at a pointer.
  [[nodiscard]] Span flatAround(std::int64_t offset) const;

  /// The outermost array around `offset` whose elements are flat; empty if there is none.
  [[nodiscard]] Span flatArrayAround(std::int64_t offset) const;

  /// The array around `offset` whose elements hold pointers and take `step` bytes, with the arrays
  /// that directly enclose it; empty if there is none.
  [[nodiscard]] Span arrayOfStep(std::int64_t offset, std::int64_t step) const;

private:
  struct Level {
    const abi::Type *type;
    Span span;
  };
  /// The types that enclose `offset`, outermost first.
  [[nodiscard]] llvm::SmallVector<Level, 8> levelsAt(std::int64_t offset) const;
  void walk(abi::TypeId current, Span span, Leaf leaf,
            llvm::function_ref<void(const Leaf &)> visit) const;

  const std::vector<abi::Type> &types;
  abi::TypeId type;
};

} // namespace gpuc::codegen
