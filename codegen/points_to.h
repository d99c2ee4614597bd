// Finds what each pointer in a kernel may point to.
//
// The closure is the first *region*. A load of one of its references or containers' pointers leads
// to a further region, and so on: the regions form the tree of objects that the descriptor lists.
// The analysis is insensitive to flow, follows pointers through integers, locals and recursive
// calls, and errs towards more targets. What it cannot follow points to the unknown region, whose
// use is an error.
//
// Within a host object it keeps offsets, since the runtime copies only what is used. An index that
// is not constant reaches all the flat data around it. In an array whose elements hold pointers, it
// gives one exact target for each element, so that each pointer is known by its path.
//
// Rebuilding the closure on the stack and leaving the rest to SROA was rejected: it fails for an
// array of vectors that is indexed in a loop, and for pointers that are swapped in one.
#pragma once

#include "codegen/kernel_ir.h"
#include "codegen/layout.h"

#include <deque>

namespace gpuc::codegen {

using RegionId = std::uint32_t;

struct Region {
  enum class Kind : std::uint8_t {
    Object,    ///< Host memory of a known type.
    Buffer,    ///< Host memory with flat elements.
    Forbidden, ///< What a host pointer that cannot cross points to.
    Scratch,   ///< What a team shares.
    Local,
    Result, ///< A reduction's value.
    Constant,
    Unknown
  };

  Kind kind = Kind::Unknown;
  /// For the first three kinds: the pointer that leads here, and the region that holds it.
  Leaf pointer = {};
  RegionId parent = 0;
  /// The type of the object, or of the buffer's elements.
  abi::TypeId type = 0;
  /// Why a kernel may not write here, to follow the path; empty if it may.
  std::string whyReadOnly = {};

  [[nodiscard]] bool isHost() const { return kind == Kind::Object || kind == Kind::Buffer; }
  /// Whether the rules on races and bounds cover it.
  [[nodiscard]] bool isChecked() const { return isHost() || kind == Kind::Scratch; }
};

struct Target {
  RegionId region = 0;
  /// The pointer is `offset` plus any multiple of `stride`, within `reach`.
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  Span reach;
  /// It points past an array of elements with pointers, which `reach` then gives. Without a reach,
  /// it has gone further, and `offset` is the array's start.
  bool isPastEnd = false;
  /// Constant steps have taken it to the end of the flat array `reach`, or beyond.
  bool isOverrun = false;

  auto operator<=>(const Target &) const = default;

  /// The bytes that an access of this size, or of an unknown size if 0, may touch.
  [[nodiscard]] Span touched(std::int64_t bytes) const;
};

using Targets = llvm::SmallVector<Target, 1>;

class PointsTo {
public:
  explicit PointsTo(const KernelIr &analysed);

  [[nodiscard]] Targets of(const llvm::Value *value) const;
  /// The addresses that may lie among the bytes at `from`, each with its distance if that is known.
  std::vector<std::pair<std::optional<std::int64_t>, Target>> contents(const Target &from,
                                                                       std::int64_t bytes);

  void forEachLeaf(RegionId object, Span span, llvm::function_ref<void(const Leaf &)> visit) const;
  /// The region that a pointer within an object leads to.
  RegionId follow(RegionId object, const Leaf &pointer);

  /// Region 0 is the closure. A parent comes before its children.
  std::deque<Region> regions;

private:
  /// The addresses that have been stored at one place in a local.
  struct Stored {
    Target place;
    std::int64_t bytes = 0;
    Targets targets;
  };

  RegionId addRegion(Region region);
  [[nodiscard]] Layout layoutOf(RegionId object) const;
  [[nodiscard]] Target startOf(RegionId region) const;
  void add(Targets &set, Target target);
  void flow(const llvm::Value *value, const Targets &targets);
  void visit(const llvm::Instruction &instruction);
  void visitCall(const llvm::CallBase &call);
  void visitLoad(const llvm::Instruction &load);
  void visitArithmetic(const llvm::Instruction &instruction);
  void store(const Target &place, std::int64_t bytes, const Targets &targets);
  [[nodiscard]] Targets afterIndexing(const llvm::GetElementPtrInst &gep) const;
  void selectField(Target target, std::int64_t distance, Targets &results) const;
  void addBytes(Target target, std::int64_t distance, Targets &results) const;
  void step(Target target, std::int64_t size, std::optional<std::int64_t> index,
            std::int64_t arrayBytes, Targets &results) const;
  [[nodiscard]] Target blurred(Target target, std::int64_t stride) const;

  const KernelIr &kernel;
  RegionId constants = 0;
  RegionId unknown = 0;
  llvm::DenseMap<const llvm::Value *, Targets> values;
  std::map<std::pair<RegionId, std::int64_t>, RegionId> children;
  std::map<RegionId, std::vector<Stored>> locals;
  bool changed = false;
};

} // namespace gpuc::codegen
