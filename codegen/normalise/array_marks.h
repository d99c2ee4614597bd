// Notes where each pointer into an array is made, while the IR still shows the source's types.
//
// A *mark* is a call that returns its pointer, and so travels with it through inlining, variables
// and loops. array_bounds.h turns the marks into bounds on the accesses that they reach. An address
// that is only computed, such as `&a[n]`, is therefore never an error.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {

struct Mark {
  enum class Kind : std::uint8_t {
    Element, ///< The pointer is that of element `index` among `size`.
    Array,   ///< The pointer starts an array of `size` bytes.
    Guess    ///< The same, unless its uses show that it starts the struct around the array.
  };

  Kind kind = Kind::Array;
  llvm::Value *pointer = nullptr;
  llvm::Value *size = nullptr;
  /// The bytes of one element.
  std::int64_t unit = 1;
  llvm::Value *index = nullptr;
  /// These two are as in `Bound`.
  std::int64_t dimension = -1;
  llvm::StringRef name = {};

  static std::optional<Mark> of(const llvm::Value &value);
  /// Returns the marked pointer.
  llvm::Value *create(llvm::IRBuilderBase &builder) const;
};

bool isMark(const llvm::Value &value);

/// Marks subscripts of arrays, arrays that become pointers, members that are arrays, and the
/// pointers of spans and views. It must see the IR as the front end has made it.
void markArrays(llvm::Module &module);

std::string nameOfTable(const llvm::GlobalVariable &table);

/// Returns the type of the numbers or structs that an array, or a class around one, is made of.
llvm::Type *innermostElement(llvm::Type *type);

} // namespace gpuc::codegen
