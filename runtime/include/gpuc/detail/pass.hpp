// A class whose members depend on `__GPUC_DEVICE__` lies in this inline namespace. Clang would
// otherwise merge it with the CPU's version in an imported module.
#pragma once

#ifdef __GPUC_DEVICE__
#define GPUC_DETAIL_PASS gpu_pass
#else
#define GPUC_DETAIL_PASS cpu_pass
#endif
