// The matrix variant, which codegen/tuning/loops/matrix.h describes.
//
// The dimensions of the space fall into rows, columns and the rest, and each kind is numbered in
// row-major order. A warp takes 32 rows by 32 columns. The matrix units want the sums in an order
// of their own, so those pass through shared memory at both ends.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

constexpr U32 side = abi::matrixSide;
/// One instruction multiplies two fragments of 8 rows by 4 rounds with one of 4 rounds by 8
/// columns.
constexpr U32 fragmentSide = 8, fragmentRounds = 4, fragments = side / fragmentSide;
constexpr Lanes all = ~Lanes{0};

[[clang::loader_uninitialized]] __gpu_local double sumsOfWarps[abi::matrixWarps][side][side + 2];

[[gnu::always_inline]] inline bool has(U64 dimensions, U32 d) { return (dimensions >> d & 1) != 0; }

[[gnu::always_inline]] inline U32 countOf(const KernelCall &call, U64 dimensions) {
  U32 count = 1;
#pragma clang loop unroll(full)
  for (U32 d = 0; d < 4; ++d)
    count *= has(dimensions, d) ? static_cast<U32>(call.count[d]) : 1;
  return count;
}

/// Sets the indices in `dimensions` to those of the item with this number among them.
[[gnu::always_inline]] inline void place(const KernelCall &call, Indices &item, U64 dimensions,
                                         U32 number) {
#pragma clang loop unroll(full)
  for (int d = 3; d >= 0; --d) {
    if (!has(dimensions, d))
      continue;
    const auto count = static_cast<U32>(call.count[d]);
    const bool isSlowest = dimensions % (1U << d) == 0;
    item.at[d] = indexAt(call, call.lower[d], isSlowest ? number : number % count);
    number /= count;
  }
}

/// Returns `own`, with another lane's indices in `dimensions`.
[[gnu::always_inline]] inline Indices borrow(Indices own, U64 dimensions, U32 lane) {
#pragma clang loop unroll(full)
  for (U32 d = 0; d < 4; ++d)
    if (has(dimensions, d))
      own.at[d] = static_cast<int>(shuffle(all, own.at[d], static_cast<int>(lane)));
  return own;
}

struct Factors {
  double left[fragments];
  double right[fragments];
};

struct Sums {
  double at[fragments][fragments][2];

  [[gnu::always_inline]] void add(const Factors &factors) {
#pragma clang loop unroll(full)
    for (U32 row = 0; row < fragments; row += 2)
#pragma clang loop unroll(full)
      for (U32 column = 0; column < fragments; ++column)
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+d"(at[row][column][0]), "+d"(at[row][column][1]),
                       "+d"(at[row + 1][column][0]), "+d"(at[row + 1][column][1])
                     : "d"(factors.left[row]), "d"(factors.left[row + 1]),
                       "d"(factors.right[column]));
  }

  /// Pairs each of the lane's sums with its place in the warp's shared memory.
  template <class Visit> [[gnu::always_inline]] void forEach(Visit visit) {
    const U32 warp = __gpu_thread_id(0) / side, lane = __gpu_thread_id(0) % side;
#pragma clang loop unroll(full)
    for (U32 k = 0; k < fragments * fragments * 2; ++k) {
      const U32 row = k / 2 / fragments, column = k / 2 % fragments;
      visit(at[row][column][k % 2],
            sumsOfWarps[warp][row * fragmentSide + lane / fragmentRounds]
                       [column * fragmentSide + lane % fragmentRounds * 2 + k % 2]);
    }
  }
};

/// `own` has the row and the column of the lane's number.
[[gnu::always_inline]] inline void contract(const KernelCall &call, const Indices &own,
                                            U64 rounds) {
  const U32 warp = __gpu_thread_id(0) / side, lane = __gpu_thread_id(0) % side;
  void *values = valuesOf(call);
#pragma clang loop unroll_count(16)
  for (U32 row = 0; row < side; ++row) {
    const Indices item = borrow(own, call.rows, row);
    sumsOfWarps[warp][row][lane] =
        call.start(call.slots, values, item.at[0], item.at[1], item.at[2], item.at[3]);
  }
  orderLanes(all);
  Sums sums;
  sums.forEach([](double &sum, __gpu_local double &shared) { sum = shared; });

  Indices diagonal[fragments];
#pragma clang loop unroll(full)
  for (U32 k = 0; k < fragments; ++k)
    diagonal[k] = borrow(own, call.rows | call.columns, k * fragmentSide + lane / fragmentRounds);
  const auto load = [&](U64 round) __attribute__((always_inline)) {
    Factors factors;
#pragma clang loop unroll(full)
    for (U32 k = 0; k < fragments; ++k) {
      const I64 *at = diagonal[k].at;
      factors.left[k] = call.left(call.slots, values, at[0], at[1], at[2], at[3], round);
      factors.right[k] = call.right(call.slots, values, at[0], at[1], at[2], at[3], round);
    }
    return factors;
  };

  // The next factors are under way while the units work.
  const U64 whole = rounds / fragmentRounds * fragmentRounds;
  if (whole != 0) {
    Factors next = load(lane % fragmentRounds);
#pragma clang loop unroll_count(2)
    for (U64 done = fragmentRounds; done != whole; done += fragmentRounds) {
      const Factors now = next;
      next = load(done + lane % fragmentRounds);
      sums.add(now);
    }
    sums.add(next);
  }
  if (whole != rounds) {
    // To add a negative zero changes nothing, not even the sign of a zero.
    Factors rest{{-0.0, -0.0, -0.0, -0.0}, {}};
    if (whole + lane % fragmentRounds < rounds)
      rest = load(whole + lane % fragmentRounds);
    orderLanes(all);
    sums.add(rest);
  }
  sums.forEach([](double &sum, __gpu_local double &shared) { shared = sum; });
  orderLanes(all);
}

} // namespace

extern "C" void __gpuc_loop_matrix(const KernelCall &call) {
  if (archNumber() != abi::matrixArch)
    __builtin_trap();
  const U32 warp = __gpu_thread_id(0) / side, lane = __gpu_thread_id(0) % side;
  const U64 others = ((1U << call.rank) - 1) & ~(call.rows | call.columns);
  const U32 rows = countOf(call, call.rows), columns = countOf(call, call.columns);
  // Tiles are numbered down and then along pairs of rows, so that a block's warps share loads.
  const U32 pairs = (rows - 1) / (2 * side) + 1, along = (columns - 1) / side + 1;
  const U32 tile = __gpu_block_id(0) * abi::matrixWarps + warp;
  const U32 firstColumn = tile / 2 % along * side;
  const U32 firstRow = (tile / 2 / along % pairs * 2 + tile % 2) * side;
  const U32 batch = tile / 2 / along / pairs;
  if (firstRow >= rows || batch >= countOf(call, others))
    return;

  // Beyond the edges, lanes repeat the loads of the last row or column.
  Indices own{};
  place(call, own, others, batch);
  place(call, own, call.rows, __builtin_elementwise_min(firstRow + lane, rows - 1));
  place(call, own, call.columns, __builtin_elementwise_min(firstColumn + lane, columns - 1));
  void *values = valuesOf(call);
  const U64 rounds = call.rounds(call.slots, values, own.at[0], own.at[1], own.at[2], own.at[3]);
  if (rounds != 0)
    contract(call, own, rounds);

  // A lane that fails must not be missed in a shuffle, so each finds its own indices.
  if (firstColumn + lane >= columns)
    return;
#pragma clang loop unroll_count(4)
  for (U32 row = 0; row < __builtin_elementwise_min(rows - firstRow, side); ++row) {
    place(call, own, call.rows, firstRow + row);
    call.finish(call.slots, values, own.at[0], own.at[1], own.at[2], own.at[3],
                rounds != 0 ? sumsOfWarps[warp][row][lane] : 0);
  }
}

} // namespace gpuc::codegen
