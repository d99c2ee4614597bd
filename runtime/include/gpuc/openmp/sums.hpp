// The totals of a long array of `float`s in a `reduction(+ : ...)`.
//
// Under OpenMP, each thread has totals of its own. A kernel's atomics have one for each element,
// and a `float` would stop counting at 2^24. So the kernel adds up `double`s, and the host then
// adds those to the program's array.
#pragma once

namespace gpuc::detail::openmp {

/// Other types than `float` come from other instances of the loop's template.
template <class T> struct wider {
  using type = T;
};
template <> struct wider<float> {
  using type = double;
};
template <class T, unsigned long Size> struct wider<T[Size]> {
  using type = typename wider<T>::type[Size];
};

/// An element outside the section gets nothing, and is not touched.
template <class T> void add_sum(T &total, const typename wider<T>::type &sum) {
  if (sum != 0)
    total = static_cast<T>(total + sum);
}

template <class T, unsigned long Size>
void add_sum(T (&totals)[Size], const typename wider<T>::type (&sums)[Size]) {
  for (unsigned long k = 0; k < Size; ++k)
    openmp::add_sum(totals[k], sums[k]);
}

/// A `Row` is what the array's first subscript gives: a number, or an array in turn.
template <class Row> class sums {
public:
  using row = typename wider<Row>::type;

  explicit sums(long count) : count_(count > 0 ? count : 0), rows_(new row[count_]()) {}
  sums(const sums &) = delete;
  sums &operator=(const sums &) = delete;
  ~sums() { delete[] rows_; }

  [[nodiscard]] row *rows() const { return rows_; }

  void add_to(Row *totals) const {
    for (long k = 0; k < count_; ++k)
      openmp::add_sum(totals[k], rows_[k]);
  }

private:
  long count_;
  row *rows_;
};

} // namespace gpuc::detail::openmp
