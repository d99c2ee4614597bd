// Most of these stay on the host.
#include "testsuite/stdpar/differential.h"

TEST_ALL_ALGORITHMS(Strings, std::string, Pointers)

TEST(Sets, OfNumbers) { checkSets<int, Forwards>(); }
