gpuc_add_part(
  gpuc_codegen STATIC
  EXCLUDE "(devicelib|tools)/.*"
  PRECOMPILE llvm/ADT/StringExtras.h llvm/Analysis/LoopInfo.h llvm/Analysis/ValueTracking.h
             llvm/IR/DebugInfoMetadata.h llvm/IR/Dominators.h llvm/IR/IRBuilder.h
             llvm/IR/InstIterator.h llvm/IR/IntrinsicInst.h llvm/IR/Module.h
             llvm/Passes/PassBuilder.h llvm/Transforms/Utils/BasicBlockUtils.h
             llvm/Transforms/Utils/Cloning.h llvm/Transforms/Utils/Local.h)
target_link_libraries(gpuc_codegen PUBLIC gpuc_bundler gpuc_llvm)

# Only contributors and the tests need this tool, so it is neither built by default nor installed.
add_executable(gpuc-opt EXCLUDE_FROM_ALL tools/gpuc_opt.cpp tools/results.cpp)
target_link_libraries(gpuc-opt PRIVATE gpuc_codegen)
target_compile_definitions(gpuc-opt PRIVATE GPUC_LIB_DIR="${GPUC_LIB_DIR}")
set_target_properties(gpuc-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(gpuc-opt gpuc_device_libraries)

add_subdirectory(devicelib)
set(GPUC_DEVICE_LIBRARIES ${GPUC_DEVICE_LIBRARIES} PARENT_SCOPE)
