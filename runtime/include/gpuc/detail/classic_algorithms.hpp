// `std::sort` and its kin. From C++20 on, <algorithm> also holds the algorithms on ranges, which
// gpuc does not use, and which every file that includes it would have to parse.
#pragma once

#include <cstddef>

#if defined(__GLIBCXX__) && __has_include(<bits/stl_algo.h>)
#include <bits/stl_algo.h>
#else
#include <algorithm>
#endif
