// Finds where in the host's code data may stay on the device.
//
// A point lies in the *zone* if a launch leads to it, and it leads to a launch, without a barrier
// on either way. Nothing is deferred outside the zone, so that code stays as it is, and each way
// out *settles*: it brings the remainder back. No exception leaves a call with anything deferred,
// so a landing pad is outside.
#pragma once

#include "codegen/host/deferral/classify.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>

namespace gpuc::codegen::deferral {

/// The ways without a barrier that a function or an instruction has. A barrier has none.
struct Summary {
  /// There is one from its start to a launch.
  bool takes = false;
  /// There is one from a launch to its end.
  bool leaves = false;
  /// There is one from its start to its end.
  bool crosses = false;
  /// It launches, with or without a barrier on the way.
  bool launches = false;
  /// It does nothing else that its caller could see, as invisible.h defines that.
  bool onlyLaunches = false;

  bool operator==(const Summary &) const = default;
};

/// The summaries of a module's functions, as their callers may rely on them.
class Summaries {
public:
  explicit Summaries(llvm::Module &module);

  [[nodiscard]] Summary of(const Effect &effect) const;
  [[nodiscard]] Summary of(const llvm::Function &function) const;

  /// Returns whether the effect is that of a launch, or of a call that does nothing but launch.
  [[nodiscard]] bool isQuietLaunch(const Effect &effect) const {
    return effect.kind == Effect::Kind::Launch || of(effect).onlyLaunches;
  }
  /// Returns the functions that launch, themselves or through functions that can be followed.
  [[nodiscard]] llvm::ArrayRef<llvm::Function *> launching() const { return launchers; }

private:
  void summarise(llvm::ArrayRef<llvm::Function *> cycle, bool isRecursive);

  llvm::DenseMap<const llvm::Function *, Summary> summaries;
  /// The instructions that following a call would duplicate.
  llvm::DenseMap<const llvm::Function *, std::uint64_t> sizes;
  std::vector<llvm::Function *> launchers;
};

/// Inline assembly may define a symbol.
bool canDuplicate(const llvm::BasicBlock &block);

/// A function as the program calls it starts and ends with nothing deferred. Its *twin* is a copy
/// for calls from within a zone, and lets deferred data in and out.
enum class Role : std::uint8_t { Original, Twin };

struct Zone {
  Zone(llvm::Function &function, Role role, const Summaries &summaries);

  struct Member {
    llvm::Instruction *instruction;
    Effect effect;
    /// Whether data may be deferred before it, and after it.
    bool isEntered, isLeft;
    /// It ends the zone, so the remainder comes back after it.
    bool isLast;
  };

  /// The instructions of the zone that call or use memory, each block's in their order.
  std::vector<Member> members;
  /// For a block outside the zone, its predecessors inside.
  llvm::MapVector<llvm::BasicBlock *, llvm::SmallVector<llvm::BasicBlock *, 2>> exits;
  /// The blocks that start inside the zone.
  llvm::DenseSet<const llvm::BasicBlock *> entered;
  /// The calls that launch, in the zone or not.
  llvm::DenseSet<const llvm::Instruction *> launches;
};

} // namespace gpuc::codegen::deferral
