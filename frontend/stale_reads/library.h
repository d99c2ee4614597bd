// What the check knows of the types and functions of the C, C++ and gpuc libraries.
#pragma once

#include "frontend/library/library_types.h"

namespace gpuc::frontend {

/// How a type relates to elements.
enum class Shape : std::uint8_t {
  Plain,
  /// A C array or a `std::array`, which holds them within itself.
  Array,
  /// A vector, a valarray, a string or a `std::unique_ptr`.
  Owner,
  /// A span or a view.
  View,
  /// Also an iterator, a `std::shared_ptr`, a `std::reference_wrapper` and a `std::function`.
  Pointer,
  /// A user's class with `data()` and `size()`, which may or may not own them.
  Custom,
};

enum class Use : std::uint8_t {
  Read,
  Write,
  Copy,
  Capture,
  Resize,
  Assign,
  Move,
  Swap,
  Destroy,
  /// A member `resident` keeps its own object, before a container in that has been constructed.
  KeepEarly
};

Shape shapeOf(clang::QualType type);
inline bool borrows(Shape shape) { return shape == Shape::View || shape == Shape::Pointer; }

/// With the container's constness, if it passes that on. Null for `Plain`.
clang::QualType elementOf(clang::QualType container);

bool isResident(clang::QualType type);
bool isBuffer(clang::QualType type);

/// Whether a function of the C library, or an algorithm, uses the elements that it is given.
bool usesElements(const clang::FunctionDecl &function, llvm::StringRef name);

/// The functions of gpuc that read their first argument on the host.
bool copiesList(const clang::FunctionDecl &function);

/// Whether such a function writes through the given one of its ranges and iterators.
bool writesThrough(llvm::StringRef name, unsigned position, unsigned count);

bool resizes(llvm::StringRef method);

} // namespace gpuc::frontend
