// parallel_teams: shapes, scratch, values kept from phase to phase, and the code between phases.
#include "testsuite/support/checks.h"

#include <array>
#include <complex>

namespace {

using gpuc::per_item;
using gpuc::scratch;
using gpuc::shape;

TEST(Teams, EveryItemOfEveryTeamRunsOnce) {
  std::vector<int> seen(std::size_t{2} * 3 * 4 * 5 * 30, 0);
  const gpuc::view cells(seen, gpuc::range{-1, 1}, 3, gpuc::range{7, 11}, 5, 30);
  gpuc::parallel_teams(gpuc::grid{gpuc::range{-1, 1}, 3, gpuc::range{7, 11}, 5}, shape<2, 3, 5>(),
                       [=](auto team, int a, int b, auto c, long d) {
                         team.each([&](int z, int y, int x) {
                           cells(a, b, c, d, (z * 3 + y) * 5 + x) += 1 + 100 * z + 10 * y + x;
                         });
                       });
  EXPECT_TRUE(holds(seen, [](int i) { return 1 + i % 30 / 15 * 100 + i % 15 / 5 * 10 + i % 5; }));
}

TEST(Teams, MoreTeamsThanOneGridHolds) {
  const int rows = 70'001;
  std::vector<int> out(std::size_t{rows} * 2);
  gpuc::parallel_teams(gpuc::grid{rows, 1, 2}, shape<1>(), [&](auto team, int j, int, int i) {
    team.each([&] { out[2 * j + i] = 2 * j + i; });
  });
  EXPECT_EQ(out, counting<int>(out.size()));
}

TEST(Teams, OverIndicesAndOverNothing) {
  std::vector<int> out(64, -1);
  const auto fill = [&](const gpuc::team<8> &team, int t) {
    team.each([&](int x) { out[8 * t + x] = t; });
  };
  gpuc::parallel_teams(0, shape<8>(), fill);
  gpuc::parallel_teams(gpuc::indices(std::vector{5, 2}), shape<8>(), fill);
  EXPECT_TRUE(holds(out, [](int i) { return i / 8 == 5 || i / 8 == 2 ? i / 8 : -1; }));
}

TEST(Teams, TransposeThroughAPaddedTile) {
  for (const auto &size : {std::pair(1, 1), {31, 33}, {32, 64}, {97, 65}}) {
    const int rows = size.first, columns = size.second;
    const auto in = counting<float>(static_cast<std::size_t>(rows) * columns);
    std::vector<float> out(in.size());
    gpuc::parallel_teams(gpuc::grid{(rows + 31) / 32, (columns + 31) / 32}, shape<8, 32>(),
                         [&](auto team, int down, int across) {
                           scratch<float, 32, 33> tile(team);
                           const int top = 32 * down, left = 32 * across;
                           team.each([&](int y, int x) {
                             for (int k = y; k < 32; k += 8)
                               if (top + k < rows && left + x < columns)
                                 tile(k, x) = in[(top + k) * columns + left + x];
                           });
                           team.each([&](int y, int x) {
                             for (int k = y; k < 32; k += 8)
                               if (left + k < columns && top + x < rows)
                                 out[(left + k) * rows + top + x] = tile(x, k);
                           });
                         });
    EXPECT_TRUE(holds(out, [&](int i) { return i % rows * columns + i / rows; }));
  }
}

TEST(Teams, TreeSumInALoopOfPhases) {
  const auto in = counting<long>(std::size_t{5} * 1024);
  std::vector<long> sums(5);
  gpuc::parallel_teams(5, shape<1024>(), [&](auto team, int t) {
    scratch<long, 1024> part(team);
    team.each([&](int x) { part[x] = in[1024 * t + x]; });
    for (int half = 512; half > 0; half /= 2)
      team.each([&](int x) {
        if (x < half)
          part[x] += part[x + half];
      });
    sums[t] = part[0];
  });
  EXPECT_TRUE(holds(sums, [](long t) { return 1024 * 1024 * t + 1023 * 512; }));
}

TEST(Teams, BitonicSortAndScanInScratch) {
  std::vector<int> out(128);
  gpuc::parallel_teams(1, shape<128>(), [&](auto team, int) {
    scratch<int, 2, 128> s(team);
    team.each([&](int x) { s(0, x) = x * 37 % 128; });
    for (int run = 2; run <= 128; run *= 2)
      for (int gap = run / 2; gap > 0; gap /= 2)
        team.each([&](int x) {
          if (const int other = x ^ gap; other > x && (s(0, x) > s(0, other)) == ((x & run) == 0))
            std::swap(s(0, x), s(0, other));
        });
    int now = 0;
    for (int gap = 1; gap < 128; gap *= 2, now = 1 - now)
      team.each([&](int x) { s(1 - now, x) = s(now, x) + (x >= gap ? s(now, x - gap) : 0); });
    team.each([&](int x) { out[x] = s(now, x); });
  });
  EXPECT_TRUE(holds(out, [](int i) { return i * (i + 1) / 2; }));
}

TEST(Teams, TwoScratchesThatChangePlaces) {
  std::vector<int> out(64);
  for (const int steps : {0, 1, 40}) {
    gpuc::parallel_teams(1, shape<64>(), [&](auto team, int) {
      scratch<int, 64> a(team), b(team);
      int *now = a.data(), *next = b.data();
      team.each([&](int x) { now[x] = x; });
      for (int step = 0; step < steps; ++step, std::swap(now, next))
        team.each([&](int x) { next[x] = now[(x + 1) % 64] + 100; });
      team.each([&](int x) { out[x] = now[x]; });
    });
    EXPECT_TRUE(holds(out, [&](int i) { return (i + steps) % 64 + 100 * steps; }));
  }
}

TEST(Teams, ItemsKeepValuesAcrossPhases) {
  std::vector<std::complex<double>> out(300);
  const int turns = 7;
  gpuc::parallel_teams(3, shape<100>(), [&](auto team, int t) {
    scratch<std::complex<double>, 100> ring(team);
    per_item<std::complex<double>> passed(team);
    per_item history(team, std::array<int, 2>{t, 0});
    team.each([&](int x) { *passed += std::complex<double>(x, t); });
    for (int turn = 0; turn < turns; ++turn) {
      team.each([&](int x) { ring[x] = *passed; });
      team.each([&](int x) {
        *passed = ring[(x + 1) % 100];
        ++history->at(turn % 2);
      });
    }
    team.each(
        [&](int x) { out[100 * t + x] = *passed + 1000.0 * ((*history)[0] - (*history)[1]); });
  });
  EXPECT_TRUE(holds(out, [](int i) {
    const int t = i / 100;
    return std::complex<double>((i + 7) % 100 + 1000 * (t + 1), t);
  }));
}

/// Reverses each row through two scratches whose lengths the launch decides.
void reverseRows(std::vector<double> &data, int rows, int length) {
  gpuc::parallel_teams(rows, shape<96>(), [&](auto team, int row) {
    scratch<char> marks(team, length + 1);
    scratch<int, 3> offset(team);
    scratch<double> copy(team, length);
    marks.fill(team, 1);
    offset.fill(team, 2);
    team.each([&](int x) {
      for (int k = x; k < length; k += 96)
        copy[k] = data[row * length + k];
    });
    team.each([&](int x) {
      for (int k = x; k < length; k += 96)
        data[row * length + k] = copy[length - 1 - k] + marks[k + 1] + offset[2];
    });
  });
}

TEST(Teams, ScratchWhoseLengthTheLaunchDecides) {
  for (const int length : {0, 1, 95, 97, 7000}) {
    auto data = counting<double>(std::size_t{3} * length);
    reverseRows(data, 3, length);
    EXPECT_TRUE(holds(data, [&](int i) { return i / length * length + length - i % length + 2; }));
  }
}

TEST(Teams, TooMuchScratchIsAnErrorWithBothSizes) {
  auto data = counting<double>(40'000);
  EXPECT_TRUE(failsWith({"teams_test.cpp", "a team needs 360", "bytes of scratch, and",
                         onGpu() ? ") has " : ") has 262144"},
                        [&] { reverseRows(data, 1, 40'000); }));
  EXPECT_TRUE(failsWith({"has the negative length"}, [&] { reverseRows(data, 1, -5); }));
  data = {1, 2};
  reverseRows(data, 1, 2);
  EXPECT_EQ(data, (std::vector<double>{5, 4}));
}

TEST(Teams, CodeBetweenPhasesRunsOnceForTheTeam) {
  const int jobs = 501;
  int next = 0, visits = 0;
  std::vector<int> done(jobs, 0), own(7, 10);
  gpuc::parallel_teams(7, shape<64>(), [&](auto team, int t) {
    gpuc::atomic_add(visits, 1);
    own[t] += 5;
    for (int job = gpuc::atomic_add(next, 1); job < jobs; job = gpuc::atomic_add(next, 1))
      team.each([&] { gpuc::atomic_add(done[job], job); });
    own[t] *= 2;
  });
  EXPECT_EQ(visits, 7);
  EXPECT_EQ(next, jobs + 7);
  EXPECT_EQ(own, std::vector(7, 30));
  EXPECT_TRUE(holds(done, [](int job) { return 64 * job; }));
}

/// Odd-even transposition, until a round changes nothing. Item `failing` gives up on the way.
void sortRows(std::vector<int> &data, int failing) {
  gpuc::parallel_teams(data.size() / 256, shape<128>(), [&](auto team, int t) {
    scratch<int, 1> changed(team);
    do {
      team.each([&](int x) {
        if (x == failing && t == 1)
          gpuc::fail(3);
        if (x == 0)
          changed[0] = 0;
      });
      for (int odd = 0; odd < 2; ++odd)
        team.each([&](int x) {
          const int at = 256 * t + 2 * x + odd;
          if (2 * x + odd < 255 && data[at] > data[at + 1]) {
            std::swap(data[at], data[at + 1]);
            gpuc::atomic_store(changed[0], 1);
          }
        });
    } while (changed[0] != 0);
  });
}

TEST(Teams, PhasesSeeEachOthersWritesToBuffers) {
  std::vector<int> data(1024);
  for (int i = 0; i < 1024; ++i)
    data[i] = i / 256 * 256 + i * 77 % 256;
  sortRows(data, -1);
  EXPECT_EQ(data, counting<int>(1024));
}

TEST(Teams, AFailureEndsItsWholeTeam) {
  for (const int failing : {0, 127}) {
    auto data = counting<int>(1024);
    std::ranges::reverse(data);
    EXPECT_TRUE(failsWith({"gpuc::fail(3)"}, [&] { sortRows(data, failing); }));
  }
}

void reverseBlocks(const std::vector<int> &in, std::vector<int> &out) {
  gpuc::parallel_teams(in.size() / 512, shape<512>(), [&](auto team, int t) {
    per_item<int> value(team);
    team.each([&](int x) { *value = in[512 * t + 511 - x]; });
    team.each([&](int x) { out[512 * t + x] = *value; });
  });
}

TEST(Teams, OneVectorAsInputAndOutput) {
  auto data = counting<int>(std::size_t{512} * 300);
  std::vector<int> other(data.size());
  reverseBlocks(data, other);
  reverseBlocks(data, data);
  EXPECT_TRUE(holds(data, [](int i) { return i ^ 511; }));
  EXPECT_EQ(other, data);
}

TEST(Teams, WhatNoPhaseWritesKeepsItsValue) {
  for (const int pitch : {8, 9}) {
    std::vector<int> all(std::size_t{4} * pitch, -1), some(32, -1), gaps(64, -1), none(32, -1);
    const int turns = pitch - 8;
    gpuc::parallel_teams(4, shape<2, 4>(), [&](auto team, int t) {
      team.each([&](int y, int x) {
        all[pitch * t + 4 * y + x] = gaps[16 * t + 8 * y + x] = 1;
        if (x != 2)
          some[8 * t + 4 * y + x] = 1;
      });
      for (int turn = 0; turn < turns; ++turn)
        team.each([&](int y, int x) { none[8 * t + 4 * y + x] = 1; });
    });
    EXPECT_TRUE(holds(all, [&](int i) { return i % pitch < 8 ? 1 : -1; }));
    EXPECT_TRUE(holds(some, [](int i) { return i % 4 != 2 ? 1 : -1; }));
    EXPECT_TRUE(holds(gaps, [](int i) { return i % 8 < 4 ? 1 : -1; }));
    EXPECT_EQ(none, std::vector(32, turns == 0 ? -1 : 1));
  }
}

TEST(Teams, EachTeamOwnsAPartOfARegion) {
  const std::vector<int> offsets{0, 3, 3, 200, 201};
  std::vector<int> data(201);
  const gpuc::region rows(data, gpuc::segments(offsets));
  gpuc::parallel_teams(4, shape<32>(), [&](auto team, int t) {
    const auto row = rows[t];
    team.each([&](int x) {
      for (std::size_t k = x; k < row.size(); k += 32)
        row[k] = 1000 * t + static_cast<int>(k);
    });
  });
  EXPECT_TRUE(holds(data, [](int i) { return i < 3 ? i : i < 200 ? 1997 + i : 3000; }));
  EXPECT_TRUE(failsWith({"race on 'halves", "item "}, [&] {
    const gpuc::region halves(data, gpuc::chunks(101));
    gpuc::parallel_teams(2, shape<32>(), [&](auto team, int t) {
      const auto row = halves[t];
      team.each([&](int x) { row[x / 2] = x; });
    });
  }));
}

TEST(Teams, HistogramInScratchChecksItsIndices) {
  std::vector<int> keys(4096), bins(10);
  const auto count = [&] {
    std::ranges::fill(bins, 0);
    gpuc::parallel_teams(16, shape<256>(), [&](auto team, int t) {
      scratch<int, 10> own(team);
      own.fill(team, 0);
      team.each([&](int x) { gpuc::atomic_add(own[keys[256 * t + x]], 1); });
      team.each([&](int x) {
        if (x < 10)
          gpuc::atomic_add(bins[x], own[x]);
      });
    });
  };
  for (int i = 0; i < 4096; ++i)
    keys[i] = i % 8;
  count();
  EXPECT_TRUE(holds(bins, [](int k) { return k < 8 ? 512 : 0; }));
  keys[3000] = 10;
  EXPECT_TRUE(failsWith({"index 10 is out of bounds of 'own', whose size is 10"}, count));
}

TEST(Teams, WhatDependsOnTheLaunchIsCheckedThere) {
  std::vector<int> out(64);
  const auto shift = [&](int length, int distance, int pitch) {
    gpuc::parallel_teams(2, shape<32>(), [&](auto team, int t) {
      scratch<int> line(team, length);
      line.fill(team, 4);
      team.each([&](int x) { line[x] += line[x + distance]; });
      team.each([&](int x) { out[pitch * t + x] = line[x]; });
    });
  };
  shift(64, 32, 32);
  EXPECT_EQ(out, std::vector(64, 8));
  EXPECT_TRUE(failsWith({"data race on 'line'", "item "}, [&] { shift(64, 31, 32); }));
  EXPECT_TRUE(failsWith({"index 63 is out of bounds of 'line', whose size is 63"},
                        [&] { shift(63, 32, 32); }));
  EXPECT_TRUE(failsWith({"data race on 'out'", "team 0", "team 1"}, [&] { shift(64, 32, 31); }));
}

TEST(Teams, PrintsOnceBetweenPhasesAndInOrder) {
  testing::internal::CaptureStdout();
  gpuc::parallel_teams(1, shape<200>(), [](auto team, int t) {
    std::printf("team %d\n", t);
    team.each([](int x) {
      if (x == 199)
        std::printf("item %d\n", x);
    });
    std::printf("end\n");
  });
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "team 0\nitem 199\nend\n");
}

TEST(Teams, LocalsOfTheTeamAndOfAPhase) {
  std::vector<int> out(128);
  const int n = 20;
  gpuc::parallel_teams(2, shape<64>(), [&](auto team, int t) {
    int squares[32];
    for (int k = 0; k < 32; ++k)
      squares[k] = k * k + t;
    team.each([&](int x) {
      int own[32];
      for (int k = 0; k < n; ++k)
        own[k] = squares[(x + k) % 32];
      std::sort(own, own + n);
      out[64 * t + x] = own[n - 1];
    });
  });
  EXPECT_TRUE(holds(out, [](int i) {
    const int top = std::min(31, i % 32 + 19);
    return top * top + i / 64;
  }));
}

} // namespace
