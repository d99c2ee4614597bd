// The functions by which the headers tell the analysis what `indices`, `region`,
// `assume_disjoint` and teams mean. <gpuc/detail/markers.hpp> gives their parameters.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace gpuc::codegen {

struct KernelIr;

enum class Marker : std::uint8_t {
  Listed,
  Part,
  Vouch,
  Trust,
  Overwritten,
  Team,
  Phase,
  Item,
  Scratch,
  PerItem,
  Own,
  None,
  /// This stands for all operations in <gpuc/detail/lanes.hpp>, which the device library defines.
  Lane
};

/// The parameters of `Marker::Part`.
enum class PartArgument : std::uint8_t { First, Rows, Width, Pitch, Number, Row, Column };

inline llvm::Value *argumentOf(const llvm::CallBase &part, PartArgument which) {
  return part.getArgOperand(static_cast<unsigned>(which));
}

Marker markerOf(const llvm::Value &value);

/// Returns the plain name of a function in `gpuc::detail`, and nothing for any other symbol. In a
/// template's symbol, "I" follows the name.
llvm::StringRef nameInDetail(llvm::StringRef symbol, llvm::StringRef following = "E");

/// Returns whether the function is part of `gpuc::detail`, which answers for its own indices.
bool isLibrarysOwn(const llvm::Function &function);

/// Takes the markers' bodies away, so that the calls outlast inlining.
void keepMarkers(llvm::Module &module);

/// Returns the name of the variable that a value comes from, or nothing if it has none.
llvm::StringRef sourceName(const llvm::Value &value);

/// Removes all markers but those of scratch and of lanes, which become code later.
void dropMarkers(const KernelIr &kernel);

} // namespace gpuc::codegen
