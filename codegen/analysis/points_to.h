// Finds what each pointer in a kernel may point to.
//
// The closure is the first *area*. A load of one of its references or containers' pointers leads
// to a further area, and so on: the areas form the tree of objects that the descriptor lists.
// The analysis is insensitive to flow, follows pointers through integers, locals and recursive
// calls, and errs towards more pointees. What it cannot follow points to the unknown area, whose
// use is an error.
//
// Within a host object it keeps offsets, since the runtime copies only what is used. An index that
// is not constant reaches all the flat data around it. In an array whose elements hold pointers, it
// gives one exact pointee for each element, so that each pointer is known by its path.
//
// A raw pointer to a class first counts as one to a single object, so that its members are values
// and buffers of their own. If the kernel turns out to index it, the analysis starts again with a
// buffer.
//
// Rebuilding the closure on the stack and leaving the rest to SROA was rejected: it fails for an
// array of vectors that is indexed in a loop, and for pointers that are swapped in one.
#pragma once

#include "codegen/ir/kernel_ir.h"
#include "codegen/ir/layout.h"

#include <deque>
#include <set>

namespace gpuc::codegen {

using AreaId = std::uint32_t;

struct Area {
  enum class Kind : std::uint8_t {
    Object,    ///< Host memory of a known type.
    Buffer,    ///< Host memory with any number of elements.
    Forbidden, ///< What a host pointer that cannot cross points to.
    Scratch,   ///< What a team shares.
    Local,
    Result, ///< A reduction's value.
    Constant,
    Unknown
  };

  Kind kind = Kind::Unknown;
  /// For the first three kinds: the pointer that leads here, and the area that holds it.
  Leaf pointer = {};
  AreaId parent = 0;
  /// The type of the object, or of the buffer's elements.
  abi::TypeId type = 0;
  /// Why a kernel may not write here, to follow the path; empty if it may.
  std::string whyReadOnly = {};
  /// For scratch, this is its position in the kernel's `Team`.
  std::size_t scratch = 0;
  /// A *table* is a buffer whose elements hold pointers. Offsets in it count from an element.
  bool isTable = false;
  /// What one of those pointers leads to, in all the elements together, is a buffer of *rows*.
  bool isRow = false;

  [[nodiscard]] bool isHost() const { return kind == Kind::Object || kind == Kind::Buffer; }
  /// True if the pointer may lie anywhere in its allocation, and not only at the start.
  [[nodiscard]] bool isAllocation() const {
    return kind == Kind::Buffer && pointer.type->extent.isOfPointer();
  }
  [[nodiscard]] bool mayBeNull() const { return pointer.type && pointer.type->extent.mayBeNull(); }
  /// Whether the rules on races and bounds cover it.
  [[nodiscard]] bool isChecked() const { return isHost() || kind == Kind::Scratch; }
};

struct Pointee {
  AreaId area = 0;
  /// The pointer is `offset` plus any multiple of `stride`, within `reach`.
  std::int64_t offset = 0;
  std::int64_t stride = 0;
  Span reach;
  /// It points past an array of elements with pointers, which `reach` then gives. Without a reach,
  /// it has gone further, and `offset` is the array's start.
  bool isPastEnd = false;
  /// Constant steps have taken it to the end of the flat array `reach`, or beyond.
  bool isOverrun = false;

  auto operator<=>(const Pointee &) const = default;

  /// The bytes that an access of this size, or of an unknown size if 0, may touch.
  [[nodiscard]] Span touched(std::int64_t bytes) const;
};

using Pointees = llvm::SmallVector<Pointee, 1>;

class PointsTo {
public:
  explicit PointsTo(const KernelIr &analysed);

  [[nodiscard]] Pointees of(const llvm::Value *value) const;
  /// The addresses that may lie among the bytes at `from`, each with its distance if that is known.
  std::vector<std::pair<std::optional<std::int64_t>, Pointee>> contents(const Pointee &from,
                                                                        std::int64_t bytes);

  void forEachLeaf(AreaId object, Span span, llvm::function_ref<void(const Leaf &)> visit) const;
  /// The area that a pointer within an object leads to.
  AreaId follow(AreaId object, const Leaf &pointer);

  /// Returns the size of an object, or of one element of a buffer.
  [[nodiscard]] std::int64_t bytesOf(AreaId area) const;

  /// Area 0 is the closure. A parent comes before its children.
  std::deque<Area> areas;

private:
  /// The addresses that have been stored at one place in a local.
  struct Stored {
    Pointee place;
    std::int64_t bytes = 0;
    Pointees pointees;
  };

  /// An area's way from the closure, as the offsets of the pointers on it.
  using Path = std::vector<std::int64_t>;

  void analyse();
  AreaId addArea(Area area);
  [[nodiscard]] Path pathOf(AreaId area) const;
  [[nodiscard]] Area areaBehind(AreaId object, const Leaf &pointer) const;
  /// Notes that a single object behind a raw pointer is used as one of several.
  void noteIndexed(const Pointee &pointee);
  void noteWiderUse(const llvm::Instruction &instruction);
  [[nodiscard]] Layout layoutOf(AreaId object) const;
  [[nodiscard]] Pointee startOf(AreaId area) const;
  void add(Pointees &set, Pointee pointee);
  void flow(const llvm::Value *value, const Pointees &pointees);
  void visit(const llvm::Instruction &instruction);
  void visitCall(const llvm::CallBase &call);
  void visitLoad(const llvm::Instruction &load);
  void visitArithmetic(const llvm::Instruction &instruction);
  void store(const Pointee &place, std::int64_t bytes, const Pointees &pointees);
  Pointees afterIndexing(const llvm::GetElementPtrInst &gep);
  void stepInTable(Pointee pointee, std::int64_t size, std::optional<std::int64_t> index,
                   bool isField, Pointees &results) const;

  void selectField(Pointee pointee, std::int64_t distance, Pointees &results) const;
  void addBytes(Pointee pointee, std::int64_t distance, Pointees &results) const;
  void step(Pointee pointee, std::int64_t size, std::optional<std::int64_t> index,
            std::int64_t arrayBytes, Pointees &results) const;
  [[nodiscard]] Pointee blurred(Pointee pointee, std::int64_t stride) const;

  const KernelIr &kernel;
  AreaId constants = 0;
  AreaId unknown = 0;
  llvm::DenseMap<const llvm::Value *, Pointees> values;
  std::map<std::pair<AreaId, std::int64_t>, AreaId> children;
  std::map<AreaId, std::vector<Stored>> locals;
  std::set<Path> indexed;
  bool changed = false;
};

} // namespace gpuc::codegen
