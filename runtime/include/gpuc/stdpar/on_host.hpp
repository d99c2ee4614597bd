// The primitives of on_device.hpp as ordinary code on the host's threads, for any type and any
// function. Each task works with a copy of the function, which may therefore keep scratch in
// itself. No result depends on the number of threads.
#pragma once

#include <gpuc/stdpar/on_device.hpp>

#include <algorithm>
#include <optional>
#include <vector>

// NOLINTBEGIN(performance-unnecessary-*): each task has a copy of its function.
namespace gpuc::detail::stdpar {

/// Room for elements, which its owner constructs.
template <class T> class host_array {
public:
  explicit host_array(std::int64_t count)
      : size(count), data_(std::allocator<T>().allocate(static_cast<std::size_t>(count))) {}
  host_array(host_array &&other) noexcept
      : size(std::exchange(other.size, 0)), data_(std::exchange(other.data_, nullptr)) {}
  host_array &operator=(host_array &&) = delete;
  ~host_array() {
    std::destroy_n(data_, size);
    std::allocator<T>().deallocate(data_, static_cast<std::size_t>(size));
  }

  [[nodiscard]] T *all() const { return data_; }

  std::int64_t size;

private:
  T *data_;
};

class on_host {
public:
  template <class T> static constexpr bool holds = std::is_move_constructible_v<T>;

  template <class> using index = std::int64_t;

  template <class T, class From> static T take(From &&element) {
    return static_cast<std::remove_reference_t<From> &&>(element);
  }

  /// If it `is_alone`, the calling thread runs the items in their order.
  explicit on_host(bool is_alone) : is_alone_(is_alone) {}

  static std::int64_t plan(std::int64_t count) { return count; }

  template <class Index = std::int64_t, class F> void loop(std::int64_t count, F body) {
    share(count, count, [&body](std::int64_t begin, std::int64_t end) {
      for (F own = body; begin < end; ++begin)
        own(begin);
    });
  }

  template <class Index = std::int64_t, class T, class Op, class F>
  T fold(std::int64_t count, T init, Op op, F body) {
    const chunks parts(count, 1);
    // A part's total must not start with a NaN, which `std::max` would keep in place of its
    // numbers.
    std::vector<std::optional<T>> totals(2 * parts.number);
    share(count, parts.number, [&](std::int64_t begin, std::int64_t end) {
      Op own_op = op;
      for (F own = body; begin < end; ++begin) {
        std::int64_t k = parts.start(begin);
        const std::int64_t stop = parts.start(begin + 1);
        T total = own(k++);
        if constexpr (minds_nans<T, Op>)
          while (stdpar::is_nan(total) && k < stop)
            totals[2 * begin] = std::exchange(total, own(k++));
        for (; k < stop; ++k) {
          T next = own(k);
          total = own_op(total, next);
        }
        totals[2 * begin + 1].emplace(std::move(total));
      }
    });
    for (std::optional<T> &total : totals)
      if (total)
        init = op(init, *total);
    return init;
  }

  template <class T, class F> host_array<T> gather(std::int64_t count, F make) {
    host_array<T> room(count);
    loop(count, [all = room.all(), make](std::int64_t k) mutable {
      ::new (static_cast<void *>(all + k)) T(make(k));
    });
    return room;
  }

  template <class T, class Op> void scan(host_array<T> &room, Op op) {
    T *const all = room.all();
    bool has_nan = false;
    if constexpr (minds_nans<T, Op>)
      has_nan = fold(room.size, 0, std::bit_or<>(),
                     [all](std::int64_t k) { return stdpar::is_nan(all[k]) ? 1 : 0; }) != 0;
    const chunks parts(room.size, has_nan ? room.size : 1024);
    each_of(parts.number, room.size, [=](std::int64_t part) mutable {
      for (std::int64_t k = parts.start(part) + 1, end = parts.start(part + 1); k < end; ++k)
        all[k] = op(all[k - 1], all[k]);
    });
    for (std::int64_t part = 1; part < parts.number; ++part) {
      T &last = all[parts.start(part + 1) - 1];
      last = op(all[parts.start(part) - 1], last);
    }
    each_of(parts.number - 1, room.size, [=](std::int64_t earlier) mutable {
      const std::int64_t first = parts.start(earlier + 1);
      for (std::int64_t k = first, end = parts.start(earlier + 2) - 1; k < end; ++k)
        all[k] = op(all[first - 1], all[k]);
    });
  }

  template <class T, class Less> void sort(host_array<T> &room, Less less) {
    const std::int64_t size = room.size;
    const auto spare =
        gather<T>(size, [all = room.all()](std::int64_t k) { return std::move(all[k]); });
    // Each pass goes from one array to the other. The first ones stay within a block.
    constexpr std::int64_t block = 1024;
    auto merge = [order = comparison<Less>{less}](T *from, T *to, std::int64_t begin,
                                                  std::int64_t width, std::int64_t end) mutable {
      T *a = from + begin, *const middle = from + detail::least(begin + width, end), *b = middle;
      T *const last = from + detail::least(begin + 2 * width, end);
      for (to += begin; a != middle || b != last; ++to)
        *to = std::move(a == middle || (b != last && order(*b, *a)) ? *b++ : *a++);
    };
    T *from = spare.all(), *to = room.all();
    each_of(detail::divide_up(size, block), size, [=](std::int64_t part) mutable {
      for (std::int64_t width = 1; width < block; width *= 2, std::swap(from, to))
        for (std::int64_t k = part * block; k < detail::least((part + 1) * block, size);
             k += 2 * width)
          merge(from, to, k, width, size);
    });
    for (std::int64_t width = block; width < size || from != room.all();
         width *= 2, std::swap(from, to))
      each_of(detail::divide_up(size, 2 * width), size,
              [=](std::int64_t pair) mutable { merge(from, to, 2 * pair * width, width, size); });
  }

  template <class F> auto split(std::int64_t count, bool lists_all, F keeps) {
    auto room =
        gather<std::int64_t>(count, [keeps](std::int64_t k) mutable { return keeps(k) ? 1 : 0; });
    scan(room, std::plus<>());
    const std::int64_t *const through = room.all();
    const std::int64_t kept = count == 0 ? 0 : through[count - 1];
    selection<host_array<std::int64_t>> chosen{host_array<std::int64_t>(lists_all ? count : kept),
                                               kept};
    loop(count, [=, order = chosen.order.all()](std::int64_t k) {
      const std::int64_t before = k == 0 ? 0 : through[k - 1];
      if (through[k] != before)
        order[before] = k;
      else if (lists_all)
        order[kept + k - before] = k;
    });
    return chosen;
  }

  template <class F> void serially(const char *, F step) { step(); }

private:
  /// Stretches of nearly equal length, none of which is empty.
  struct chunks {
    chunks(std::int64_t count, std::int64_t shortest)
        : items(count), number(detail::least(detail::divide_up(count, shortest), 256)) {}
    [[nodiscard]] std::int64_t start(std::int64_t part) const {
      return items / number * part + detail::least(part, items % number);
    }
    std::int64_t items, number;
  };

  template <class F> void each_of(std::int64_t parts, std::int64_t items, F task) {
    share(items, parts, [&task](std::int64_t begin, std::int64_t end) {
      for (F own = task; begin < end; ++begin)
        own(begin);
    });
  }

  template <class F> void share(std::int64_t items, std::int64_t parts, F work) {
    static share_history history;
    if (parts > 0)
      __gpuc_share(is_alone_ ? nullptr : &history, items, parts, &work,
                   [](void *given, std::int64_t begin, std::int64_t end) noexcept {
                     (*static_cast<F *>(given))(begin, end);
                   });
  }

  bool is_alone_;
};

} // namespace gpuc::detail::stdpar
// NOLINTEND(performance-unnecessary-*)
