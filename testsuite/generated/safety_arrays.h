// The tables and the structs of safety_arrays.py. It follows the definitions of the array types,
// within the namespace of gpuc's kernels and again within the oracle's.

template <int Size> struct Fenced {
  Unset before;
  Row<Size> inner;
  Unset after;
};

inline constexpr Row<8> primes{2, 3, 5, 7, 11, 13, 17, 19};
inline constexpr Rows<3, 4> squares{0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121};
inline constexpr StdRow<5> weights{1, 4, 6, 4, 1};
inline constexpr StdRows<2, 3> nestedWeights{9, 8, 7, 6, 5, 4};
inline constexpr Fenced<4> fencedTable{{41}, {1, 2, 3, 4}, {42}};
