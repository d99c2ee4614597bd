#include "runtime/streams/failure_queue.h"

#include <gtest/gtest.h>

namespace gpuc::runtime {
namespace {

std::string textOf(const std::optional<error> &failure) { return failure ? failure->what() : ""; }

TEST(FailureQueue, KeepsTheFirstOfEachCardAndGivesAnInheritedOneFirst) {
  FailureQueue queue;
  queue.add(1, error("second card"));
  queue.add(0, error("first card"));
  queue.add(0, error("an effect of that"));
  queue.add(FailureQueue::otherThread, error("inherited"));
  EXPECT_EQ(textOf(queue.take(2)), "");
  for (const char *expected : {"inherited", "first card", "second card", ""})
    EXPECT_EQ(textOf(queue.take()), expected);
  EXPECT_TRUE(queue.isEmpty());
}

TEST(FailureQueue, KeepsAllThatEndedThreadsLeaveInTheirOrder) {
  FailureQueue queue;
  for (const char *text : {"one", "two", "three"})
    queue.add(FailureQueue::endedThread, error(text));
  for (const char *expected : {"one", "two", "three", ""})
    EXPECT_EQ(textOf(queue.take()), expected);
}

} // namespace
} // namespace gpuc::runtime
