// The form in which a launch reaches the compiler. The front end knows `descriptor_of` and the
// members `rank`, `item`, `combine` and `initial` by name.
#pragma once

#include <gpuc/detail/index_types.hpp>
#include <gpuc/indices.hpp>

#include <new>

namespace gpuc::detail {

template <class Dimensions, class... Index> struct spread;
template <std::size_t... D, class... Index> struct spread<std::index_sequence<D...>, Index...> {
  template <class F> static decltype(auto) call(F &body, const std::int64_t (&index)[4]) {
    return body(static_cast<Index>(index[D])...);
  }
};

/// How an item's indices become the kernel's arguments, over a grid.
template <class... Index> struct grid_items : spread<std::index_sequence_for<Index...>, Index...> {
  static constexpr std::size_t rank = sizeof...(Index);

  template <class Refuse> void check(const grid<rank> &space, Refuse refuse) const {
    check_size(space, refuse);
    check_index_types<Index...>(space.axes, refuse);
  }
};

/// The same over `gpuc::indices`. The kernel takes the value, or the position and the value.
template <class... Index> struct listed_items {
  static constexpr std::size_t rank = 1;
  const gpuc::indices &list;

  template <class F> decltype(auto) call(F &body, const std::int64_t (&index)[4]) const {
    const std::int64_t value = listed::at(list, index[0]);
    return grid_items<Index...>::call(body,
                                      {sizeof...(Index) == 1 ? value : index[0], value, 0, 0});
  }

  template <class Refuse> void check(const grid<1> &space, Refuse refuse) const {
    const range axes[] = {space.axes[0], list.bounds()};
    check_index_types<Index...>(axes + 2 - sizeof...(Index), refuse);
  }
};

/// `F` is an lvalue reference unless the function is a temporary, whose members a kernel must not
/// write: nobody would see the result.
template <class F, class Items> struct loop {
  static constexpr std::size_t rank = Items::rank;
  F &&body;
  const Items &space;

  static void item(loop &self, void *, std::int64_t i0, std::int64_t i1, std::int64_t i2,
                   std::int64_t i3) {
    static_cast<void>(self.space.call(self.body, {i0, i1, i2, i3}));
  }
};

/// Makes `total` the operator's result. The compiler knows this function and `both` by name, and
/// tests the operator's laws here.
template <bool Commutes, class T, class Op> void fold(Op &op, T &total, T &value) {
  T both = static_cast<T>(op(total, value));
  ::new (static_cast<void *>(__builtin_addressof(total))) T(std::move(both));
}

template <class T, class Op, class F, class Items> struct reduction {
  static constexpr std::size_t rank = Items::rank;
  F &&body;
  const Items &space;
  Op &&op;
  const T &init;

  static void item(reduction &self, T *value, std::int64_t i0, std::int64_t i1, std::int64_t i2,
                   std::int64_t i3) {
    ::new (static_cast<void *>(value)) T(self.space.call(self.body, {i0, i1, i2, i3}));
  }

  static void combine(reduction &self, T *total, T *value) {
    detail::fold<true>(self.op, *total, *value);
  }

  static void initial(reduction &self, T *value) {
    ::new (static_cast<void *>(value)) T(self.init);
  }
};

template <class Closure, class = void> inline constexpr bool reduces = false;
template <class Closure>
inline constexpr bool reduces<Closure, std::void_t<decltype(&Closure::combine)>> = true;

#ifdef __GPUC__
/// Each instantiation is a kernel. The compiler replaces the body with one that returns the
/// kernel's record. It is static so that every object file runs the kernels that it was built with.
template <class Closure> static void *descriptor_of() {
  if (false) {
    static_cast<void>(&Closure::item);
    static_assert(Closure::rank > 0);
    if constexpr (reduces<Closure>) {
      static_cast<void>(&Closure::combine);
      static_cast<void>(&Closure::initial);
    }
  }
  return nullptr;
}
#endif

} // namespace gpuc::detail
