#include <gpuc/gpuc.hpp>
