gpuc_add_part(
  gpuc_codegen STATIC
  EXCLUDE "devicelib/.*"
  PRECOMPILE llvm/ADT/StringExtras.h llvm/Analysis/LoopInfo.h llvm/Analysis/ValueTracking.h
             llvm/IR/DebugInfoMetadata.h llvm/IR/Dominators.h llvm/IR/IRBuilder.h
             llvm/IR/InstIterator.h llvm/IR/IntrinsicInst.h llvm/IR/Module.h
             llvm/Passes/PassBuilder.h llvm/Transforms/Utils/BasicBlockUtils.h
             llvm/Transforms/Utils/Cloning.h llvm/Transforms/Utils/Local.h)
target_link_libraries(gpuc_codegen PUBLIC gpuc_bundler gpuc_llvm)

add_subdirectory(devicelib)
set(GPUC_DEVICE_LIBRARIES ${GPUC_DEVICE_LIBRARIES} PARENT_SCOPE)
