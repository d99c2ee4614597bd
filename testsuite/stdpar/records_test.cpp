#include "testsuite/stdpar/differential.h"

TEST_ALL_ALGORITHMS(RecordsBackwards, Tagged, Backwards)
