// Teams of at most a warp, in such numbers that a GPU puts several into each block.
#include "testsuite/support/checks.h"

namespace {

using gpuc::per_item;
using gpuc::scratch;
using gpuc::shape;

/// No number of teams in a block divides it.
constexpr int teams = 150'001;

/// Each team turns its ring as often as its data says, so neighbours leave the loop at other times.
template <int Items> void checkTurns() {
  SCOPED_TRACE(Items);
  std::vector<int> rings = counting<int>(teams * Items);
  std::vector<int> turns(teams);
  for (int t = 0; t < teams; ++t)
    turns[t] = t % 7;
  gpuc::parallel_teams(teams, shape<Items>(), [&](auto team, int t) {
    scratch<int, Items> ring(team);
    per_item<int> next(team);
    team.each([&](int x) { ring[x] = rings[Items * t + x]; });
    for (int turn = 0; turn < turns[t]; ++turn) {
      team.each([&](int x) { *next = ring[(x + 1) % Items]; });
      team.each([&](int x) { ring[x] = *next; });
    }
    team.each([&](int x) { rings[Items * t + x] = ring[x]; });
  });
  EXPECT_TRUE(holds(rings, [](int i) { return i / Items * Items + (i + i / Items % 7) % Items; }));
}

TEST(SmallTeams, NeedNotKeepInStep) {
  checkTurns<1>();
  checkTurns<3>();
  checkTurns<8>();
  checkTurns<25>();
  checkTurns<32>();
}

TEST(SmallTeams, EachHasScratchOfItsOwnThatStartsAsZero) {
  for (const int length : {5, 32, 1500}) {
    std::vector<int> sums(std::size_t{3} * 9001);
    gpuc::parallel_teams(gpuc::grid{3, gpuc::range{-1, 9000}}, shape<4>(),
                         [&](auto team, int j, int i) {
                           scratch<int> cells(team, length);
                           team.each([&](int x) { cells[x] = i + j; });
                           int sum = 0;
                           for (int k = 0; k < length; ++k)
                             sum += cells[k];
                           sums[9001 * j + i + 1] = sum;
                         });
    EXPECT_TRUE(holds(sums, [](int k) { return 4 * (k % 9001 - 1 + k / 9001); }));
  }
}

TEST(SmallTeams, EachTakesOneTicketAndHasItsOwnSum) {
  std::vector<int> tickets(teams), sums(teams);
  int next = 0;
  gpuc::parallel_teams(teams, shape<6>(), [&](auto team, int t) {
    const int ticket = gpuc::atomic_add(next, 1);
    team.each([&](int x) {
      if (x == 5)
        tickets[t] = ticket;
    });
  });
  std::ranges::sort(tickets);
  EXPECT_TRUE(holds(tickets, [](int t) { return t; }));
  gpuc::parallel_teams(teams, shape<12>(), [&](auto team, int t) {
    sums[t] = gpuc::reduce(team, 0, std::plus<>(), [&](int x) { return t + x; });
  });
  EXPECT_TRUE(holds(sums, [](int t) { return 12 * t + 66; }));
}

TEST(SmallTeams, AFailureEndsItsTeam) {
  std::vector<int> out(teams);
  EXPECT_TRUE(failsWith({"gpuc::fail(3)"}, [&] {
    gpuc::parallel_teams(teams, shape<8>(), [&](auto team, int t) {
      scratch<int, 8> flags(team);
      flags.fill(team, 0);
      // The others would wait for the failed item's flag for ever.
      while (flags[2] == 0)
        team.each([&](int x) {
          if (t == 70'001 && x == 2)
            gpuc::fail(3);
          flags[x] = 1;
        });
      out[t] = flags[0];
    });
  }));
}

} // namespace
