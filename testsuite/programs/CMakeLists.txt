# Each file here is a GoogleTest program that gpuc compiles.
file(GLOB programs CONFIGURE_DEPENDS *_test.cpp)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  gpuc_add_runtime_test(${name} SOURCES ${source})
endforeach()
