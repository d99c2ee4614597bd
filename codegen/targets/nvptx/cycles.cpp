#include "codegen/targets/nvptx/cycles.h"

#include "codegen/ir/references.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace gpuc::codegen {
namespace {

using namespace llvm;

constexpr StringLiteral standIn = "__gpuc_ahead_";

} // namespace

void breakCycles(Module &module) {
  ValueToValueMapTy standIns;
  for (GlobalVariable *table : to_vector(make_pointer_range(module.globals()))) {
    Reached reached;
    reach(table->hasInitializer() ? table->getInitializer() : nullptr, reached);
    if (!reached.contains(table))
      continue;
    table->setName("gpuc_table_" + Twine(standIns.size()));
    table->setLinkage(GlobalValue::ExternalLinkage);
    auto *ahead =
        new GlobalVariable(module, table->getValueType(), true, GlobalValue::ExternalLinkage,
                           nullptr, standIn + table->getName(), &*module.global_begin(),
                           GlobalValue::NotThreadLocal, table->getAddressSpace());
    ahead->setAlignment(module.getDataLayout().getPreferredAlign(table));
    standIns[table] = ahead;
  }
  if (standIns.empty())
    return;
  for (GlobalVariable &table : module.globals())
    if (table.hasInitializer())
      table.setInitializer(MapValue(table.getInitializer(), standIns));
}

std::string closeCycles(StringRef ptx) {
  if (!ptx.contains(standIn))
    return ptx.str();
  std::string closed;
  for (const StringRef line : split(ptx, '\n')) {
    if (!line.starts_with(".extern") || !line.contains(standIn)) {
      closed += join(split(line, standIn), "") + "\n";
      continue;
    }
    // LLVM declares bytes where it defines words, and ptxas wants one type.
    const std::string name = line.split(standIn).second.split('[').first.str();
    const std::size_t definition = ptx.rfind('\n', ptx.find(" " + name + "[")) + 1;
    const StringRef declaration = ptx.substr(definition).split(" =").first;
    closed += (".extern " + declaration.split(' ').second + ";\n").str();
  }
  return closed;
}

} // namespace gpuc::codegen
