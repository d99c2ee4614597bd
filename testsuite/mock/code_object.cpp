#include "testsuite/mock/code_object.h"

#include "testsuite/mock/card.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>

#include <set>

namespace gpuc::mock {
namespace {

using Elf = llvm::object::ELF64LEFile;
using llvm::msgpack::MapDocNode;

template <class T> T orMisuse(llvm::Expected<T> value) {
  if (!value)
    reportMisuse("the code object is damaged: " + toString(value.takeError()));
  return std::move(*value);
}

llvm::msgpack::DocNode &field(MapDocNode &map, llvm::StringRef key) {
  const auto found = map.find(key);
  require(found != map.end(), "the metadata has no ", key.str());
  return found->second;
}

/// Nothing links a code object after it is loaded, so every symbol must be defined.
std::set<std::string> readSymbols(const Elf &elf) {
  std::set<std::string> names;
  for (const auto &section : orMisuse(elf.sections())) {
    if (section.sh_type != llvm::ELF::SHT_DYNSYM)
      continue;
    const llvm::StringRef strings = orMisuse(elf.getStringTableForSymtab(section));
    for (const auto &symbol : orMisuse(elf.symbols(&section)).drop_front()) {
      const std::string name = orMisuse(symbol.getName(strings)).str();
      require(symbol.isDefined(), "the code object leaves ", name, " undefined");
      names.insert(name);
    }
  }
  return names;
}

llvm::StringRef findMetadata(const Elf &elf) {
  llvm::StringRef metadata;
  for (const auto &segment : orMisuse(elf.program_headers())) {
    if (segment.p_type != llvm::ELF::PT_NOTE)
      continue;
    llvm::Error problem = llvm::Error::success();
    for (const auto &note : elf.notes(segment, problem))
      if (note.getName() == "AMDGPU" && note.getType() == llvm::ELF::NT_AMDGPU_METADATA)
        metadata = note.getDescAsStringRef(segment.p_align);
    require(!llvm::errorToBool(std::move(problem)), "a note of the code object is damaged");
  }
  return metadata;
}

Kernel readKernel(MapDocNode &node) {
  Kernel kernel;
  kernel.name = field(node, ".name").getString();
  kernel.maxThreads = field(node, ".max_flat_workgroup_size").getUInt();
  kernel.waveSize = field(node, ".wavefront_size").getUInt();
  kernel.frameBytes = field(node, ".private_segment_fixed_size").getUInt();
  kernel.usesDynamicStack = field(node, ".uses_dynamic_stack").getBool();
  for (const auto &threads : node[".reqd_workgroup_size"].getArray(/*Convert=*/true))
    kernel.requiredThreads.push_back(threads.getUInt());
  for (auto &element : node[".args"].getArray(/*Convert=*/true)) {
    MapDocNode &argument = element.getMap();
    const std::string kind = field(argument, ".value_kind").getString().str();
    if (llvm::StringRef rest = kind; rest.consume_front("hidden_"))
      kernel.hiddenArguments.push_back(rest.str());
    else
      kernel.arguments.push_back(
          {kind, field(argument, ".offset").getUInt(), field(argument, ".size").getUInt()});
  }
  return kernel;
}

} // namespace

CodeObject readCodeObject(std::string_view bytes) {
  const Elf elf = orMisuse(Elf::create(bytes));
  const auto &header = elf.getHeader();
  require(header.e_machine == llvm::ELF::EM_AMDGPU && header.e_type == llvm::ELF::ET_DYN &&
              header.e_ident[llvm::ELF::EI_OSABI] == llvm::ELF::ELFOSABI_AMDGPU_HSA,
          "the image is not a linked code object for amdhsa");
  const std::set<std::string> symbols = readSymbols(elf);

  llvm::msgpack::Document document;
  require(document.readFromBlob(findMetadata(elf), /*Multi=*/false) && document.getRoot().isMap(),
          "the code object has no metadata");
  MapDocNode &root = document.getRoot().getMap();
  require(root.find("amdhsa.printf") == root.end(), "the code object uses OpenCL's printf");

  CodeObject object;
  object.target = field(root, "amdhsa.target").getString().split("--").second;
  for (auto &node : field(root, "amdhsa.kernels").getArray()) {
    const std::string descriptor = field(node.getMap(), ".symbol").getString().str();
    require(symbols.contains(descriptor), "the code object does not export ", descriptor);
    const Kernel kernel = readKernel(node.getMap());
    object.kernels[kernel.name] = kernel;
  }
  return object;
}

} // namespace gpuc::mock
