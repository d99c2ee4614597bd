// Stand-ins for spans, pointers, references, views and tables that report every access. With them,
// the text of a generated kernel is plain serial C++ that owes nothing to gpuc's analysis.
#pragma once

#include "testsuite/generated/safety_launch.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace safetytest::oracle {

/// Items may share an element if their accesses are equal, unless those are `Write`s.
struct Access {
  enum Kind { Load, Store, Update, StoreOfLiteral } kind;
  /// For the store of a literal: the buffer through which it goes, and its value.
  int buffer = 0, value = 0;

  bool operator==(const Access &) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): they are used as enumerators are.
inline constexpr Access Read{Access::Load}, Write{Access::Store}, Atomic{Access::Update};

/// A constant that the kernel's text stores as it is.
struct Literal {
  int value;
};

/// Records the current item's access to part of an element, and returns its address. If the
/// element is outside its buffer, an exception ends the item.
void *touch(int buffer, std::int64_t index, std::size_t offset, std::size_t size, Access access);

/// Records that the item makes a pointer, which is undefined outside the buffer's bounds.
void pointAt(int buffer, std::int64_t index);

/// Returns the buffer that is a table's row, or ends the item if there is no such row.
int rowAt(Buffer table, std::int64_t index);

std::size_t sizeOfRow(int row);

/// Returns the index, or ends the item if that is not below `size`.
std::int64_t below(std::int64_t size, std::int64_t index);

using Item = void (*)(const Inputs &, const std::int64_t *);

/// One for each kernel of the batch.
extern const Item items[];

template <class T> struct Reference {
  int buffer;
  std::int64_t index;
  std::size_t offset = 0;

  [[nodiscard]] T &reach(Access access) const {
    return *static_cast<T *>(touch(buffer, index, offset, sizeof(T), access));
  }
  operator T() const { return reach(Read); }
  const Reference &operator=(int value) const { // NOLINT(misc-unconventional-assign-operator)
    reach(Write) = static_cast<T>(value);
    return *this;
  }
  void operator=(Literal literal) const { // NOLINT(misc-unconventional-assign-operator)
    reach({Access::StoreOfLiteral, buffer, literal.value}) = literal.value;
  }
  void operator^=(int value) const { *this = reach(Read) ^ value; }
};

/// A span that the kernel makes.
template <class Start> struct Slice {
  Slice(Start start, std::int64_t size) : start(start), size(size) {}
  decltype(auto) operator[](std::int64_t index) const { return start[below(size, index)]; }

  Start start;
  std::int64_t size;
};

/// A span of a whole buffer, a row, a pointer of any kind, or an iterator.
struct Pointer {
  int buffer;
  std::int64_t index = 0;

  [[nodiscard]] Pointer data() const { return *this; }
  [[nodiscard]] Pointer begin() const { return *this; }
  [[nodiscard]] Pointer get() const { return *this; }
  [[nodiscard]] std::size_t size() const { return sizeOfRow(buffer); }
  [[nodiscard]] Slice<Pointer> subspan(std::int64_t first, std::int64_t size) const {
    return {*this + first, size};
  }
  Reference<int> operator*() const { return {buffer, index}; }
  Reference<int> operator[](std::int64_t step) const { return {buffer, after(step)}; }
  Pointer operator+(std::int64_t step) const {
    pointAt(buffer, after(step));
    return {buffer, after(step)};
  }
  Pointer &operator+=(std::int64_t step) { return *this = *this + step; }
  Pointer &operator++() { return *this += 1; }
  Pointer operator++(int) {
    const Pointer before = *this;
    ++*this;
    return before;
  }
  bool operator!=(Pointer other) const { return index != other.index; }
  bool operator<(Pointer other) const { return index < other.index; }

  /// An unsigned index that has wrapped may be anywhere in 64 bits.
  [[nodiscard]] std::int64_t after(std::uint64_t step) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(index) + step);
  }
};

template <class T, int Size> struct Checked {
  T cells[Size];

  T &operator[](std::int64_t index) { return cells[below(Size, index)]; }
  const T &operator[](std::int64_t index) const { return cells[below(Size, index)]; }
};

/// A pointer into a `Checked`.
template <class Array> struct Cursor {
  Array *array;
  std::int64_t index = 0;

  auto &operator*() const { return (*array)[index]; }
  auto &operator[](std::int64_t step) const { return *(*this + step); }
  Cursor operator+(std::uint64_t step) const {
    return {array, static_cast<std::int64_t>(index + step)};
  }
};

template <class Array> Cursor<Array> startOf(Array &array) { return {&array}; }

struct Unset {
  unsigned value = 0;

  constexpr operator unsigned() const { return value; }
  void operator=(unsigned given) { value = given; } // NOLINT(misc-unconventional-assign-operator)
};

template <int Size> using Row = Checked<Unset, Size>;
template <int Count, int Size> using Rows = Checked<Row<Size>, Count>;
template <int Size> using StdRow = Row<Size>;
template <int Count, int Size> using StdRows = Rows<Count, Size>;

#include "testsuite/generated/safety_arrays.h"

inline Checked<int, 8> copyOf(const std::array<int, 8> &table) {
  return std::bit_cast<Checked<int, 8>>(table);
}

struct RecordReference {
  Reference<int> x;
  Reference<short> y;
  Checked<Reference<unsigned char>, 2> z;
  Reference<int> w;
};

struct RecordSpan {
  RecordReference operator[](std::int64_t index) const {
    return {{Records, index, offsetof(Record, x)},
            {Records, index, offsetof(Record, y)},
            {{{Records, index, offsetof(Record, z)}, {Records, index, offsetof(Record, z) + 1}}},
            {Records, index, offsetof(Record, w)}};
  }
};

inline constexpr Pointer a{A}, b{B}, c{C}, h{Array}, cells{Cells}, idx{Gathered}, m{Mask};
inline constexpr Pointer perm{Permutation}, starts{Starts}, tally{Tally}, slots{Slots};
inline constexpr RecordSpan r;

struct RowTable {
  Buffer table;

  Pointer operator[](std::int64_t row) const { return {rowAt(table, row)}; }
};

inline constexpr RowTable g{WrittenTable}, f{ReadTable};

struct Range {
  Range() = default;
  Range(auto lo, auto hi) : lo(lo), hi(hi) {}

  std::int64_t lo = 0, hi = 0;
};
struct ColumnMajor {};
struct All {};

class View {
public:
  explicit View(Pointer data) : data(data), isWhole(true) {}
  View(Pointer data, Range rows, Range columns)
      : data(data), rows(rows), columns(columns), rowStep(columns.hi - columns.lo) {}
  View(Pointer data, ColumnMajor, Range rows, Range columns)
      : data(data), rows(rows), columns(columns), columnStep(rows.hi - rows.lo) {}

  Reference<int> operator[](std::int64_t index) const {
    return isWhole ? data[index] : (*this)(rows.lo, index);
  }
  Reference<int> operator()(std::int64_t row, std::int64_t column) const {
    return data[below(rows.hi - rows.lo, row - rows.lo) * rowStep +
                below(columns.hi - columns.lo, column - columns.lo) * columnStep];
  }

  [[nodiscard]] View subview(std::int64_t row, All) const {
    View part = *this;
    part.data.index = (*this)(row, columns.lo).index;
    part.rows = {0, 1};
    return part;
  }

  /// The range is not empty.
  [[nodiscard]] View subview(All, Range wanted) const {
    View part = *this;
    part.data.index = (*this)(rows.lo, wanted.lo).index;
    part.columns = {0, below(columns.hi - wanted.lo, wanted.hi - wanted.lo - 1) + 1};
    return part;
  }

private:
  Pointer data;
  bool isWhole = false;
  Range rows{}, columns{};
  std::int64_t rowStep = 1, columnStep = 1;
};

struct AtomicRef {
  Reference<int> target;

  int fetch_add(unsigned value) const { // NOLINT(readability-identifier-naming)
    int &sum = target.reach(Atomic);
    return std::exchange(sum, static_cast<int>(static_cast<unsigned>(sum) + value));
  }
};

inline int atomicAdd(Reference<int> target, int value) {
  return AtomicRef{target}.fetch_add(value);
}

inline Reference<int> element(Pointer data, std::int64_t index) { return data[index]; }
decltype(auto) outOfLine(auto data, std::int64_t index) { return data[index]; }

void clearFirst(auto data, std::int64_t count) {
  for (std::int64_t k = 0; k < std::max<std::int64_t>(count, 1); ++k)
    data[k] = 0;
}

inline void fillElements(Pointer first, Pointer last, int value) {
  for (; first != last; ++first)
    *first = value;
}

inline void setBytes(Pointer to, int byte, std::size_t size) {
  for (std::size_t k = 0; k < size / sizeof(int); ++k)
    std::memset(&to[k].reach(Write), byte, sizeof(int));
}

/// Like memmove, it reads everything before it writes.
inline void moveBytes(Pointer to, Pointer from, std::size_t size) {
  if (size == 0)
    return;
  const int first = *from;
  moveBytes(to + 1, from + 1, size - sizeof(int));
  *to = first;
}

inline void copyElements(Pointer first, Pointer last, Pointer to) {
  moveBytes(to, first, (last.index - first.index) * sizeof(int));
}

} // namespace safetytest::oracle
