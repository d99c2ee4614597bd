set(GPUC_VENDOR_SOURCES common_driver.cpp cuda_device.cpp hip_device.cpp vendor_library.cpp)
