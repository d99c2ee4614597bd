// How host code that gpuc has compiled tells the runtime where control leaves it. Stored objects
// depend on this.
//
// Every function has a *mark*, and all other code is *foreign*. A marked function tests a byte or a
// word before it calls what may be foreign, before it returns, and before it synchronises. If the
// test fails, it calls the *gate*. The runtime finds each executable's or library's `HostModule`
// through an ELF note, and arms the tests. Without a runtime they all pass, so none is needed.
#pragma once

#include <cstdint>

namespace gpuc::abi {

/// The words that all modules test.
struct HostWords {
  /// A function calls the gate when it returns, if its return address is stored above this.
  std::uintptr_t returnLimit = ~std::uintptr_t{0};
  /// While this is not 0, code calls the gate before it synchronises with another thread.
  std::uintptr_t unpublished = 0;
};

/// A mark is a function's distance from the mark, its size in 32 bits, and `markStamp`. The linker
/// keeps a mark exactly if it keeps the function. A reference to the section's ends would make GNU
/// ld keep all functions, so a module knows only one mark, and the stamps lead to the others.
inline constexpr const char *marksSection = ".gpuc_marks";
/// In the medium and large code models, the distance has 64 bits and not 32.
inline constexpr const char *wideMarksSection = ".gpuc_wide_marks";
inline constexpr std::uint64_t markStamp = 0x6b72'616d'6375'7067;

inline constexpr const char *flagsSection = "gpuc_flags";
inline constexpr const char *hostModuleName = "__gpuc_host_module";
/// The type of the note that the owner "gpuc" gives for this layout. It holds the module's
/// distance.
inline constexpr std::uint32_t hostModuleNote = 2;

struct HostModule {
  const HostWords *words;
  /// It takes a `CallSite` and five words, and keeps all general registers but `r11`.
  void (*gate)();
  /// A call through a pointer needs no gate if the callee lies here.
  std::uintptr_t ownBegin;
  std::uintptr_t ownBytes;
  /// A direct call needs the gate while its flag is not 0.
  std::uint8_t *flags;
  std::uint8_t *flagsEnd;
  const void *mark;
  const void *wideMark;
  /// `words` points here until a runtime arms the module.
  HostWords idle;
};

struct CallSite {
  /// The comments name the gate's words.
  enum class Kind : std::uint8_t {
    Call,          ///< The callee is the site's. The pointers among its arguments start at word 1.
    IndirectCall,  ///< The same, but the callee is word 0.
    RetainingCall, ///< As `Call`, for a function that goes on using its arguments after its return.
    Return,        ///< Where the return address is stored; and the function, if it may be inlined.
    Exit,
    Synchronise,
    Clock,
    SystemRead,     ///< An address, and two factors of the size of what a system call reads there.
    SystemWrite,    ///< The same, for what it writes.
    Free,           ///< A block from `malloc`.
    Delete,         ///< A block from `new`, and its size, or 0 if that is unknown.
    Callback,       ///< A function that a library is about to call, perhaps in other threads.
    StartThread,    ///< The function that the new thread runs.
    StartStdThread, ///< The `std::unique_ptr` to the state of a `std::thread`.
    HookedCall, ///< As `Call`, for a library's function that is harmless where the hooks see it.
  };
  static constexpr unsigned mostPointers = 4;

  /// These two are distances from the site, or 0. The callee's may lead to a stub of the linker's.
  std::int32_t callee;
  std::int32_t flag;
  Kind kind;
  std::uint8_t pointers;
  /// The size of what each pointer leads to, or 0 if that is unknown.
  std::uint16_t bytes[mostPointers];
};

} // namespace gpuc::abi
