#include "codegen/ir/kernel_ir.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

struct Frame {
  abi::Location location;
  std::string function;
  bool isSystem = false;
};

/// The first call of `callee` on a shortest way from the kernel.
const Instruction *firstCall(const KernelIr &kernel, const Function &callee) {
  for (Function *function : kernel.functions)
    for (const Instruction &instruction : instructions(*function))
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && call->getCalledOperand() == &callee)
        return call;
  return nullptr;
}

/// Innermost first.
std::vector<Frame> callChain(const KernelIr &kernel, const Instruction *instruction) {
  std::vector<Frame> frames;
  while (instruction) {
    const Function &function = *instruction->getFunction();
    // What the optimiser makes up has no line, but its neighbours do.
    while (!instruction->getDebugLoc() && instruction->getNextNode())
      instruction = instruction->getNextNode();
    for (const DILocation *at = instruction->getDebugLoc(); at; at = at->getInlinedAt()) {
      const DISubprogram &scope = *at->getScope()->getSubprogram();
      const std::string file = at->getFilename().str();
      frames.push_back(
          {{file, at->getLine() != 0 ? at->getLine() : scope.getLine(), at->getColumn()},
           scope.getName().str(),
           kernel.signatures.systemFiles.contains(file)});
    }
    instruction = kernel.isRoot(&function) ? nullptr : firstCall(kernel, function);
  }
  return frames;
}

std::string describe(const Frame &frame) {
  return frame.function == "lambda" ? "a lambda" : "'" + frame.function + "'";
}

} // namespace

std::vector<Instruction *> KernelIr::instructions() const {
  std::vector<Instruction *> all;
  for (Function *function : functions)
    append_range(all, make_pointer_range(llvm::instructions(*function)));
  return all;
}

abi::Location KernelIr::locate(const Instruction &instruction) const {
  for (const Frame &frame : callChain(*this, &instruction))
    if (!frame.isSystem)
      return frame.location;
  return kernel.location;
}

void KernelIr::refuse(const Instruction &instruction, const std::string &message,
                      std::vector<abi::Note> notes, abi::Diagnostic::Cause cause) {
  const abi::Location where = locate(instruction);
  if (any_of(errors, [&](const abi::Diagnostic &error) { return error.message == message; }))
    return;
  const std::vector<Frame> frames = callChain(*this, &instruction);
  const auto own = find_if(frames, [](const Frame &frame) { return !frame.isSystem; });
  if (own != frames.begin() && own != frames.end())
    notes.push_back({frames.front().location,
                     "in " + describe(frames.front()) +
                         (own == frames.begin() + 1 ? "" : ", through " + describe(own[-1]))});
  for (auto frame = own; frame != frames.end(); ++frame)
    if (frame != own && !frame->isSystem)
      notes.push_back({frame->location, "in " + describe(frame[-1]) + ", called here"});
  notes.push_back({kernel.location, abi::qualified("in this kernel", qualifier)});
  errors.push_back({where, message, std::move(notes), cause});
}

SmallVector<Function *> rootsOf(Module &module, ArrayRef<abi::Kernel> kernels) {
  SmallVector<Function *> roots;
  for (const abi::Kernel &kernel : kernels) {
    roots.push_back(module.getFunction(kernel.item));
    if (kernel.value)
      roots.append({module.getFunction(kernel.combine), module.getFunction(kernel.initial)});
  }
  return roots;
}

bool isOffered(const Module &module, const abi::Kernel &kernel) {
  return module.getFunction(kernel.item)->hasFnAttribute(abi::offeredAttribute);
}

SetVector<Function *> reachableFunctions(ArrayRef<Function *> roots) {
  SetVector<Function *> functions(roots.begin(), roots.end());
  for (std::size_t k = 0; k < functions.size(); ++k)
    for (Instruction &instruction : instructions(*functions[k]))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        if (Function *callee = call->getCalledFunction(); callee && !callee->isDeclaration())
          functions.insert(callee);
  return functions;
}

StringRef calleeName(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->getCalledFunction() ? call->getCalledFunction()->getName() : "";
}

bool isUsersOwn(const Function &function, const abi::Signatures &signatures) {
  const DISubprogram *scope = function.getSubprogram();
  return scope && !signatures.systemFiles.contains(scope->getFilename().str());
}

void createRefusal(IRBuilderBase &builder, StringRef message) {
  builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                         abi::unsupportedMarker, builder.getVoidTy(), builder.getPtrTy()),
                     builder.CreateGlobalString(message));
}

DebugLoc giveScope(Function &function, const Function &model) {
  const DISubprogram *like = model.getSubprogram();
  if (!like)
    return {};
  DISubprogram *scope = MDNode::replaceWithDistinct(like->clone());
  function.setSubprogram(scope);
  return DILocation::get(function.getContext(), like->getLine(), 0, scope);
}

Value *createLocal(Function &function, std::uint64_t bytes, std::uint64_t alignment) {
  IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  AllocaInst *local = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), bytes));
  local->setAlignment(Align(alignment));
  return builder.CreateAddrSpaceCast(local, builder.getPtrTy());
}

} // namespace gpuc::codegen
