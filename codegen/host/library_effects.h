// What the compiler knows of the functions of libc, libm, libstdc++, OpenMP and MPI. A function
// that has a rule here uses the program's memory by ordinary loads and stores, which the guard
// serves, and in no other way than its rule says.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace gpuc::codegen {

/// `parameters` has a letter for each parameter:
///
///     -  no memory of the program's   r  read, `n` times `c` bytes   s  a string that is read
///     n  a number of bytes            w  written, likewise           %  a format, and its values
///     c  a factor on that number      R  read by a system call       F  a `FILE`;  O  an ostream
///     i  a small input, read          W  written by one              f  a function that is called
///     o  a small output, written      d  deleted;  D  given to `free`
///     t  the function of a new thread                                T  the state of a std::thread
struct LibraryRule {
  enum Trait : std::uint16_t {
    Throws = 1,
    PrintsToStandardOutput = 2,
    ReadsClock = 4,
    /// It may use more memory than its letters say, and those may end early.
    UsesMore = 8,
    /// It may hand data to another thread.
    Synchronises = 16 | UsesMore,
    /// It is foreign, and goes on using its arguments after it has returned.
    Retains = 32 | UsesMore,
    Exits = 64 | UsesMore,
    /// It has no rule after all, though its name starts like those of one.
    IsUnknown = 128,
    /// It may release memory, or hand it to the system, which only the runtime's hooks can see.
    NeedsHooks = 256 | UsesMore,
  };

  /// A name that ends in a star stands for all that start like it. The longest match counts.
  llvm::StringLiteral names;
  llvm::StringLiteral parameters;
  unsigned traits = 0;

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) == trait; }
  /// Returns the argument for the first parameter with that letter, or null.
  [[nodiscard]] llvm::Value *argument(const llvm::CallBase &call, char letter) const;
};

/// Returns the rule for a direct call, or null if the callee's effects are unknown.
const LibraryRule *libraryRuleFor(const llvm::CallBase &call);

} // namespace gpuc::codegen
