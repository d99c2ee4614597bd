#include "codegen/tuning/steps.h"

#include "abi/sequence.h"
#include "codegen/ir/abi_table.h"
#include "codegen/lowering/entry.h"
#include "codegen/tuning/bare_item.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

/// A longer item needs more registers than the sequence kernel has, and gains little.
constexpr std::size_t longestStep = 400;
constexpr std::size_t mostPlaces = 15;
constexpr std::uint64_t largestFrame = 64;
constexpr std::uint32_t mostParameterBytes = 512;
constexpr std::size_t mostKernels = 1 << 8 * sizeof(abi::Order::kernel);

constexpr StringLiteral stepPrefix = "gpuc_step_";

std::string stepName(std::size_t kernel) { return (stepPrefix + Twine(kernel)).str(); }

/// Each value that is loaded may take registers at the same time.
std::size_t placesIn(const abi::Footprint &footprint) {
  std::set<std::pair<std::uint32_t, abi::TermId>> places;
  for (const abi::Access &access : footprint.accesses)
    places.emplace(access.object, access.offset);
  return places.size();
}

std::string whyAlone(const KernelIr &kernel, const KernelCost &cost,
                     const abi::Descriptor &descriptor) {
  if (kernel.item->hasFnAttribute(abi::unfusedAttribute))
    return "its file is compiled with -fno-gpuc-fuse";
  if (kernel.combine || kernel.team.items != 0)
    return kernel.combine ? "it is a reduction" : "it has teams";
  if (kernel.safety.watches)
    return "its file is compiled with -fgpuc-check";
  const auto lineOf = [&](const Instruction &each) { return kernel.locate(each).fileAndLine(); };
  if (const Instruction *outside = findOutsideEffect(kernel))
    return (isa<CallBase>(outside)
                ? "it prints, recurses or follows a pointer among its locals at "
                : "it has an atomic or volatile access, or an array of variable length, at ") +
           lineOf(*outside);
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> loops;
  FindFunctionBackedges(*kernel.item, loops);
  if (!loops.empty())
    return "it has a loop at " + lineOf(*loops.front().first->getTerminator());
  if (any_of(descriptor.objects, std::mem_fn(&abi::Object::isRow)))
    return "it chooses among the rows of a table";
  if (any_of(descriptor.sites, std::mem_fn(&abi::Site::exits)))
    return "it may call exit";
  if (cost.item.size() > longestStep || descriptor.frameBytes > largestFrame ||
      placesIn(descriptor.footprint) > mostPlaces || descriptor.parameterBytes > mostParameterBytes)
    return "it is too large to gain from that";
  return kernel.number < mostKernels
             ? ""
             : "its file has " + std::to_string(mostKernels) + " kernels before it";
}

/// Returns the function that takes a kernel's number, and passes its other arguments to that step.
Function *switchAmong(Module &module, ArrayRef<std::pair<std::uint32_t, Function *>> steps) {
  IRBuilder<> builder(module.getContext());
  Function *chooser = Function::Create(
      FunctionType::get(builder.getVoidTy(),
                        {builder.getInt32Ty(), builder.getPtrTy(), builder.getInt32Ty()}, false),
      GlobalValue::InternalLinkage, "run_step", module);
  chooser->addFnAttr(Attribute::AlwaysInline);
  const DebugLoc line = giveScope(*chooser, *steps.front().second);
  builder.SetCurrentDebugLocation(line);
  const auto addBlock = [&] { return BasicBlock::Create(module.getContext(), "", chooser); };
  builder.SetInsertPoint(addBlock());
  SwitchInst *choice = builder.CreateSwitch(chooser->getArg(0), addBlock());
  builder.SetInsertPoint(choice->getDefaultDest());
  builder.CreateUnreachable();
  for (const auto &[number, step] : steps) {
    builder.SetInsertPoint(addBlock());
    choice->addCase(builder.getInt32(number), builder.GetInsertBlock());
    builder.CreateCall(step, {chooser->getArg(1), chooser->getArg(2)});
    builder.CreateRetVoid();
  }
  return chooser;
}

/// A step's parameters come through an address that only the launch knows, and the vendors' tools
/// keep such a load where it is. All of them together would take most of the registers.
void loadAtEachUse(Instruction &parameter) {
  for (User *user : to_vector(parameter.users()))
    if (auto *conversion = dyn_cast<CastInst>(user))
      loadAtEachUse(*conversion);
  for (Use &use : make_early_inc_range(parameter.uses())) {
    auto *user = cast<Instruction>(use.getUser());
    if (isa<PHINode>(user))
      continue;
    Instruction *copy = parameter.clone();
    copy->insertBefore(user->getIterator());
    use.set(copy);
  }
  if (parameter.use_empty())
    parameter.eraseFromParent();
}

} // namespace

void planStep(const KernelIr &kernel, const Slots &slots, const KernelCost &cost,
              abi::Descriptor &descriptor) {
  descriptor.whyAlone = whyAlone(kernel, cost, descriptor);
  // Work in place is common, and with one result there is no store for a load to pass.
  if (descriptor.whyAlone.empty())
    descriptor.joins = count_if(slots.placements, std::mem_fn(&Placement::isWritten)) > 1
                           ? abi::Joins::IfApart
                           : abi::Joins::Always;
}

void buildStep(const KernelIr &kernel, const Slots &slots, const abi::Descriptor &descriptor) {
  if (descriptor.joins != abi::Joins::Never)
    generateStep(kernel, slots, descriptor, stepName(kernel.number))
        ->addFnAttr(Attribute::AlwaysInline);
}

void joinSteps(Module &module, const abi::Signatures &signatures, const Target &target) {
  SmallVector<std::pair<std::uint32_t, Function *>> steps;
  for (const std::uint32_t number : seq<std::uint32_t>(signatures.kernels.size()))
    if (Function *step = module.getFunction(stepName(number)))
      steps.emplace_back(number, step);
  if (steps.empty())
    return;

  LLVMContext &context = module.getContext();
  IRBuilder<> builder(context);
  const AbiRow &block = abiRow(SlotKind::Block);
  Function *entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), block.parameterType(target, context), false),
      GlobalValue::ExternalLinkage, abi::sequenceEntry, module);
  const Function &model = *steps.front().second;
  for (const Attribute attribute : model.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute())
      entry->addFnAttr(attribute);
  entry->setDoesNotThrow();
  describeBlock(*entry->getArg(0), block.on(target), abi::sequenceBytes);
  target.makeKernel(*entry, abi::mostSequenceThreads);
  target.tuneSequence(*entry);

  builder.SetInsertPoint(BasicBlock::Create(context, "", entry));
  builder.SetCurrentDebugLocation(giveScope(*entry, model));
  builder.CreateCall(module.getOrInsertFunction("__gpuc_sequence", builder.getVoidTy(),
                                                builder.getPtrTy(), builder.getPtrTy()),
                     {builder.CreateAddrSpaceCast(entry->getArg(0), builder.getPtrTy()),
                      switchAmong(module, steps)});
  builder.CreateRetVoid();
}

void inlineSteps(Module &module) {
  SetVector<LoadInst *> parameters;
  for (Function &body : make_early_inc_range(module)) {
    if (!body.getName().starts_with(stepPrefix))
      continue;
    // Another step, or this one in its next launch, may write what this one only reads.
    forgetAliasing(body);
    for (User *call : make_early_inc_range(body.users())) {
      for (Value *argument : cast<CallBase>(call)->args())
        if (auto *parameter = dyn_cast<LoadInst>(argument))
          parameters.insert(parameter);
      InlineFunctionInfo information;
      InlineFunction(*cast<CallBase>(call), information);
    }
    if (body.use_empty())
      body.eraseFromParent();
  }
  for (LoadInst *parameter : parameters)
    loadAtEachUse(*parameter);
}

} // namespace gpuc::codegen
