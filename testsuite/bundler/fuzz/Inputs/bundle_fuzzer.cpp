// A libFuzzer target for the bundle reader, and for all that trusts what it has read.
//
// An input is either a whole container, which is read as it is and again with its manifest's
// checksum put right, or a manifest's fields alone, which get a container with right checksums.
// With GPUC_FUZZ_SEEDS=DIR, each kernel that is read is also saved there as an input of the second
// kind: small ones let the fuzzer get much further.
#include "abi/kernel_abi.h"
#include "abi/print_format.h"
#include "bundler/archive.h"
#include "bundler/writer.h"
#include "solver/finding.h"

#include <cstring>
#include <fstream>
#include <numeric>
#include <random>

namespace {

using namespace gpuc::abi;
using namespace gpuc::bundler;
using namespace gpuc::solver;

void require(bool condition) {
  if (!condition)
    std::abort();
}

/// Small numbers mostly, and the edges of the integer types.
std::int64_t draw(std::mt19937_64 &random) {
  const auto small = static_cast<std::int64_t>(random() % 40) - 4;
  constexpr std::array<std::int64_t, 4> edges{1 << 16, INT32_MAX, INT64_MAX - 64, INT64_MIN + 64};
  return small + (random() % 8 == 0 ? edges[random() % edges.size()] : 0);
}

/// Uses each number as the launcher does, so that the library's assertions see one out of range.
void fillParameters(const Descriptor &descriptor, std::span<const Axis> space) {
  const auto requireIn = [&](std::uint32_t object, Wide offset, Wide bytes) {
    require(offset >= 0 && offset + bytes <= descriptor.objects[object].extent.unit);
  };
  for (const Object &object : std::span(descriptor.objects).subspan(1)) {
    requireIn(object.parent, object.pointerOffset, sizeof(void *));
    if (object.extent.kind == Extent::Kind::Count || object.extent.kind == Extent::Kind::EndPointer)
      requireIn(object.parent, object.extent.offset, sizeof(void *));
  }
  for (const Slot &slot : descriptor.slots) {
    if (slot.kind == Slot::Kind::Value)
      requireIn(slot.source, slot.offset, slot.bytes);
    else if (slot.kind == Slot::Kind::Lower || slot.kind == Slot::Kind::Count)
      require(space[slot.source].count > 0);
    else if (slot.kind == Slot::Kind::ScratchEnd)
      require(descriptor.footprint.scratch[slot.source].unit > 0);
    else if (slot.kind <= Slot::Kind::Size)
      requireIn(slot.source, 0, 0);
    if (slot.destination == Slot::parameters)
      require(Wide{slot.position} + slot.bytes <= descriptor.parameterBytes);
    else
      requireIn(slot.destination, slot.position, sizeof(void *));
  }
  for (const Input &input : descriptor.footprint.inputs)
    require(Wide{input.position} + input.bytes <= descriptor.parameterBytes);
  for (const std::uint32_t position :
       std::span(descriptor.parameters).first(descriptor.fastParameters))
    require(position < descriptor.parameterBytes);
}

void formatSites(const Descriptor &descriptor) {
  for (const Site &site : descriptor.sites) {
    require(formatFailure(site.format, INT64_MIN, 0).size() <= site.format.size() + 20'000);
    std::string joined;
    for (const FormatPart &part : parseFormat(site.format).value_or(std::vector<FormatPart>{})) {
      require(part.stars <= 2);
      joined += part.format;
    }
    require(joined.empty() || joined == site.format);
  }
}

void launch(const Descriptor &descriptor, std::mt19937_64 &random) {
  const Footprint &footprint = descriptor.footprint;
  std::vector<Axis> space(descriptor.rank);
  for (Axis &axis : space)
    axis = {draw(random) / 4, 1 + std::abs(draw(random)) % (std::int64_t{1} << 60 / space.size())};
  std::vector<std::int64_t> inputs;
  inputs.reserve(footprint.inputs.size());
  for (const Input &input : footprint.inputs) {
    const unsigned unused = 64 - 8 * input.bytes;
    inputs.push_back(draw(random) << unused >> unused);
  }
  std::vector<Place> objects(descriptor.objects.size());
  for (std::size_t k = 0; k < objects.size(); ++k)
    objects[k] = {random() % 4 == 0 ? 0 : static_cast<std::int64_t>(k), draw(random) >> 8,
                  std::abs(draw(random)) % (std::int64_t{1} << 48) * 64};
  const std::vector<Place> values(random() % 2, {0, draw(random) >> 8, 8});
  const Facts facts{space, inputs, objects, values};

  fillParameters(descriptor, space);
  formatSites(descriptor);
  Solver solver(footprint, facts);
  std::vector<std::size_t> accesses(footprint.accesses.size());
  std::iota(accesses.begin(), accesses.end(), 0);
  for (const std::optional<Finding> &finding :
       {solver.checkBounds().violation, solver.glanceForRace(accesses)})
    if (finding && finding->kind != Finding::Kind::WritesValue)
      require(!explain(*finding, footprint, facts).summary.empty());
  for (const Phase &phase : footprint.phases) {
    accesses.assign(phase.accesses.begin(), phase.accesses.end());
    if (const std::optional<Finding> finding = solver.glanceForRace(accesses, &phase))
      require(!explain(*finding, footprint, facts).summary.empty());
  }
  for (const Run &run : footprint.denseRuns)
    solver.isDense(run, wideAccess);
  for (const Run &cover : footprint.covers)
    solver.filled(cover);
}

void saveSeeds(const Manifest &manifest, const std::string &folder) {
  for (std::size_t kernel = 0; kernel < manifest.kernels.size(); ++kernel) {
    Manifest seed{0, "", {""}, {{manifest.targets.back()[kernel]}}, {Image{}}};
    seed.targets[0][0].isForGpu = false;
    Encoder encoder;
    encoder(seed);
    std::ofstream(folder + "/" + std::to_string(checksum(encoder.bytes))) << encoder.bytes;
  }
}

void read(const std::string &section) {
  // An allocation of the exact size, so that ASan sees a read just past the end.
  const std::vector<char> exact(section.begin(), section.end());
  std::mt19937_64 random(checksum(section));
  for (std::string_view rest(exact.data(), exact.size()); !rest.empty();) {
    const std::size_t before = rest.size();
    std::string problem;
    const std::optional<Manifest> manifest = readBundle(rest, problem);
    require(manifest ? rest.size() < before : !problem.empty());
    if (!manifest)
      return;
    require(manifest->imageNames().starts_with("cpu"));
    if (const char *folder = std::getenv("GPUC_FUZZ_SEEDS"))
      saveSeeds(*manifest, folder);
    for (const std::vector<Descriptor> &target : manifest->targets)
      for (const Descriptor &descriptor : target)
        launch(descriptor, random);
  }
}

std::string withRightChecksum(std::string container) {
  constexpr std::size_t table = containerMagic.size() + sizeof(std::uint64_t);
  constexpr std::size_t sum = manifestMagic.size() + sizeof bundleVersion;
  constexpr std::size_t fields = sum + sizeof(std::uint64_t);
  struct {
    std::uint64_t offset, size;
  } entry{};
  if (container.size() < table + sizeof entry)
    return container;
  std::memcpy(&entry, &container[table], sizeof entry);
  if (entry.size < fields || Wide{entry.offset} + entry.size > container.size())
    return container;
  const std::uint64_t right =
      checksum(std::string_view(container).substr(entry.offset + fields, entry.size - fields));
  std::memcpy(&container[entry.offset + sum], &right, sizeof right);
  return container;
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  const std::string input(reinterpret_cast<const char *>(data), size);
  if (input.starts_with(containerMagic)) {
    read(input);
    if (const std::string mended = withRightChecksum(input); mended != input)
      read(mended);
    return 0;
  }
  Manifest manifest;
  Decoder decoder(input);
  decoder(manifest);
  if (manifest.images.empty())
    return 0;
  for (Image &image : manifest.images)
    image.bytes = std::string_view(image.arch.c_str(), image.arch.size() + 1);
  read(writeBundle(manifest, "x86_64"));
  return 0;
}
