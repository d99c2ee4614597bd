#include "testsuite/stdpar/differential.h"

TEST_ALL_ALGORITHMS(DoublesInVectors, double, Forwards)

TEST(BytesByPointers, Loops) { checkLoops<std::int8_t, Pointers>(); }
