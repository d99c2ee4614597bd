#include "abi/print_format.h"
#include "bundler/archive.h"
#include "bundler/validation.h"
#include "bundler/writer.h"
#include "solver/solver.h"

#include <gtest/gtest.h>

namespace gpuc::bundler {
namespace {

using namespace abi;
using namespace solver;
using namespace std::string_view_literals;

constexpr std::string_view ptx = "the text of an image\0"sv;

/// That of `if (i < n) cells[i] = 0`.
Descriptor sampleDescriptor() {
  Descriptor descriptor;
  descriptor.objects = {
      {"the captures", 0, 0, {Extent::Kind::Fixed, 32, -16, 0}, 8, true, false, {}},
      {"cells", 0, 8, {Extent::Kind::Count, 1, 16, 0}, 1, false, false, {{}}}};
  descriptor.slots = {{Slot::Kind::Address, 1, 0, 8, Slot::parameters, 0},
                      {Slot::Kind::Count, 0, 0, 8, Slot::parameters, 8},
                      {Slot::Kind::Value, 0, 24, 4, Slot::parameters, 16}};
  descriptor.parameters = {0, 8, 16};
  descriptor.parameterBytes = 20;
  descriptor.fastParameters = 3;
  descriptor.footprint = {{{.value = INT64_MIN},
                           {.value = 1},
                           {Term::Kind::Index},
                           {Term::Kind::Input, 32},
                           {Term::Kind::Less, 0, 2, 3}},
                          {{16, 4}},
                          {{.object = 1, .offset = 2, .bytes = 1, .guard = 4, .writes = true}},
                          {"cells"},
                          {{1, {2}, 1}},
                          {{1, {2}, 1}},
                          0,
                          {},
                          {},
                          {{.broken = 4, .first = 2, .second = 3}}};
  return descriptor;
}

Manifest sampleManifest() {
  Manifest manifest{0, "a.cpp", {"a.cpp:3"}, {{sampleDescriptor()}, {sampleDescriptor()}}, {}};
  manifest.targets[1][0].isForGpu = true;
  manifest.images.push_back({ImageKind::Cpu, "x86-64", 0, 0, {}});
  manifest.images.push_back({ImageKind::Ptx, "sm_90", 1, 0, ptx});
  return manifest;
}

std::string sample() { return writeBundle(sampleManifest(), "x86_64-pc-linux-gnu"); }

/// Empty if the bundle is read.
std::string problemOf(std::string_view bundle) {
  std::string problem;
  const bool isRead = readBundle(bundle, problem).has_value();
  EXPECT_EQ(isRead, problem.empty());
  return problem;
}

TEST(Bundle, ReadsBackWhatALinkerHasConcatenated) {
  const std::string section = sample() + std::string(13, '\0') + sample();
  std::string_view rest = section;
  for (int k = 0; k < 2; ++k) {
    std::string problem;
    const std::optional<Manifest> manifest = readBundle(rest, problem);
    ASSERT_TRUE(manifest) << problem;
    EXPECT_EQ(manifest->imageNames(), "cpu, compute_90");
    EXPECT_EQ(manifest->images[1].bytes, ptx);
    const Descriptor &descriptor = manifest->targets[1][0];
    EXPECT_EQ(descriptor.objects[0].extent.offset, -16);
    EXPECT_EQ(descriptor.objects[1].pieces[0].bytes, Piece::all);
    EXPECT_EQ(descriptor.footprint.terms[0], (Term{.value = INT64_MIN}));
  }
  EXPECT_TRUE(rest.empty());
}

TEST(Bundle, GetsTheNewestVersionWhateverItHolds) {
  for (const std::uint32_t teamItems : {0, 64}) {
    Manifest written = sampleManifest();
    written.targets[1][0].footprint.teamItems = teamItems;
    const std::string bundle = writeBundle(written, "x86_64-pc-linux-gnu");
    std::string_view bytes = bundle;
    std::string problem;
    const Manifest read = readBundle(bytes, problem).value_or(Manifest{});
    ASSERT_EQ(read.version, 9U) << problem;
    EXPECT_EQ(read.targets[1][0].footprint.teamItems, teamItems);
  }
}

TEST(Bundle, NamesAnUnknownVersion) {
  std::string bundle = sample();
  bundle[bundle.find(manifestMagic) + manifestMagic.size()] = 10;
  std::string_view bytes = bundle;
  std::string problem;
  EXPECT_FALSE(readBundle(bytes, problem));
  EXPECT_NE(problem.find("has version 10"), std::string::npos) << problem;
}

TEST(Bundle, RefusesEveryTruncation) {
  const std::string bundle = sample();
  for (std::size_t size = 0; size < bundle.size(); ++size) {
    std::string_view bytes(bundle.data(), size);
    std::string problem;
    EXPECT_FALSE(readBundle(bytes, problem)) << size;
  }
}

TEST(Bundle, ADamagedByteIsRefusedOrChangesNothing) {
  const std::string bundle = sample();
  for (std::size_t k = 0; k < bundle.size(); ++k) {
    std::string damaged = bundle;
    damaged[k] ^= 0x41;
    std::string_view bytes = damaged;
    std::string problem;
    if (const std::optional<Manifest> manifest = readBundle(bytes, problem))
      EXPECT_EQ(writeBundle(*manifest, "x86_64-pc-linux-gnu"), bundle) << k;
    else
      EXPECT_FALSE(problem.empty());
  }
}

// The checksums are right in these, and the contents wrong.
#define EXPECT_FLAW(change, words)                                                                 \
  do {                                                                                             \
    Manifest m = sampleManifest();                                                                 \
    [[maybe_unused]] Descriptor &d = m.targets[1][0];                                              \
    [[maybe_unused]] Footprint &f = d.footprint;                                                   \
    (change);                                                                                      \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, problemOf(writeBundle(m, "x86_64")));         \
  } while (false)

TEST(Validation, Images) {
  EXPECT_FLAW(m.images[0].kind = ImageKind::Ptx, "image 0 is not the CPU's");
  EXPECT_FLAW(m.images[1].kind = ImageKind::Cpu, "image 1 is a second one");
  EXPECT_FLAW(m.images[1].target = 2, "image 1 refers to no target");
  EXPECT_FLAW(m.images[1].target = 0, "image 1 has descriptors for another");
  EXPECT_FLAW(m.images[1].arch = "", "image 1 names no processor");
  EXPECT_FLAW(m.images[1].bytes = "", "image 1 is empty or cut short");
  EXPECT_FLAW(m.images[1].bytes = "no null character", "image 1 is empty or cut short");
  EXPECT_FLAW(m.images[1].kind = ImageKind::Cubin, "image 1 is empty or cut short");
  const std::string elf = "\177ELF" + std::string(60, '\1');
  EXPECT_FLAW((m.images[1] = {ImageKind::AmdCodeObject, "gfx942", 1, 0, elf}), "cut short");
}

TEST(Validation, Kernels) {
  EXPECT_FLAW(m.kernels.clear(), "target 0 does not describe each kernel once");
  EXPECT_FLAW(d.rank = 5, "manifest is damaged (in kernel 0 of target 1, its space does not have");
  EXPECT_FLAW(d.rank = 0, "one to four dimensions");
  EXPECT_FLAW(d.rank = 2, "differs from that in target 0");
  EXPECT_FLAW(d.valueBytes = 8, "differs from that in target 0");
  EXPECT_FLAW(d.valueAlignment = 0, "impossible size or alignment");
  EXPECT_FLAW(d.itemsPerThread = 3, "items for a thread");
  EXPECT_FLAW(d.tile.resize(5), "its tile");
  EXPECT_FLAW(d.tile.assign(d.rank, {.items = 3}), "its tile");
  EXPECT_FLAW(d.parameterBytes = UINT32_MAX, "parameters are too large");
  EXPECT_FLAW(d.fastParameters = 4, "more parameters than there are");
  EXPECT_FLAW(d.parameters[2] = 20, "parameter 2 lies beyond");
  EXPECT_FLAW(d.parameters[2] = 8, "parameter 2 is out of order");
}

TEST(Validation, Objects) {
  EXPECT_FLAW(d.objects.clear(), "no closure");
  EXPECT_FLAW(d.objects[1].alignment = 24, "object 1 has an impossible size or alignment");
  EXPECT_FLAW(d.objects[1].parent = 1, "object 1 does not follow its parent");
  EXPECT_FLAW(d.objects[1].pointerOffset = 25, "object 1 has its pointer outside");
  EXPECT_FLAW(d.objects[1].extent.offset = -8, "object 1 has its length outside");
  EXPECT_FLAW(d.objects[1].pieces[0].offset = 1, "object 1 has pieces");
  EXPECT_FLAW((d.objects[0].pieces = {{8, 25}}), "object 0 has pieces");
  EXPECT_FLAW((d.objects[0].pieces = {{0, 8}, {7, 8}}), "object 0 has pieces");
}

TEST(Validation, Slots) {
  EXPECT_FLAW(d.slots[0].bytes = 4, "slot 0 has the wrong size");
  EXPECT_FLAW(d.slots[1].bytes = 9, "slot 1 has the wrong size");
  EXPECT_FLAW(d.slots[0].source = 2, "slot 0 refers to no object");
  EXPECT_FLAW(d.slots[1].source = 1, "slot 1 refers to no dimension");
  EXPECT_FLAW(d.slots[2].offset = 29, "slot 2 reads outside");
  EXPECT_FLAW(d.slots[2].position = 17, "slot 2 lies beyond");
  EXPECT_FLAW(d.slots[2].position = UINT64_MAX, "slot 2 lies beyond");
  EXPECT_FLAW(d.slots[1].destination = 0, "slot 1 puts something other");
  EXPECT_FLAW(d.slots[0].destination = 2, "slot 0 writes outside");
}

TEST(Validation, Footprints) {
  EXPECT_FLAW(f.inputs[0].bytes = 3, "input 0 has the size of no integer");
  EXPECT_FLAW(f.inputs[0].bytes = 8, "input 0 lies beyond");
  EXPECT_FLAW(f.terms[4].b = 4, "term 4 does not follow its operands");
  EXPECT_FLAW(f.terms[4].kind = Term::Kind::And, "term 4 takes a number for a condition");
  EXPECT_FLAW(f.terms[3].value = -1, "term 3 refers to no input");
  EXPECT_FLAW(f.terms[2].value = 1, "term 2 refers to no dimension");
  EXPECT_FLAW(f.terms[3].bits = 65, "term 3 has the width");
  EXPECT_FLAW((f.terms[3] = {Term::Kind::Signed, 0, 2}), "term 3 has the width");
  EXPECT_FLAW(f.accesses[0].object = 2, "access 0 refers to no object");
  EXPECT_FLAW(f.accesses[0].bytes = 5, "access 0 refers to no term");
  EXPECT_FLAW(f.accesses[0].guard = 2, "access 0 takes a number");
  EXPECT_FLAW(f.accesses[0].location = 1, "access 0 refers to no text");
  EXPECT_FLAW(f.accesses[0].unit = 0, "access 0 has impossible bounds");
  EXPECT_FLAW(f.covers[0].starts.clear(), "cover 0 refers to no term");
  EXPECT_FLAW(f.denseRuns[0].object = 2, "dense run 0 refers to no object");
}

TEST(Validation, Teams) {
  EXPECT_FLAW(f.teamItems = 1025, "impossible teams");
  EXPECT_FLAW(d.teamLanes = 6, "impossible teams");
  EXPECT_FLAW(d.fixedScratchBytes = 1 << 20, "impossible teams");
  EXPECT_FLAW(d.slots[1].kind = Slot::Kind::ScratchEnd, "slot 1 refers to no scratch");
  EXPECT_FLAW(f.accesses[0].role = Access::Role::Scratch, "access 0 refers to no object");
  EXPECT_FLAW(f.scratch.push_back({.count = 5}), "scratch 0 refers to no term");
  EXPECT_FLAW(f.scratch.push_back({.unit = 0}), "scratch 0 has an impossible size");
  EXPECT_FLAW(f.phases.emplace_back().shared.push_back(5), "phase 0 refers to no term");
  EXPECT_FLAW(f.phases.emplace_back().accesses.push_back(1), "phase 0 refers to no access");
}

TEST(Validation, TheSolverTakesTheTallestTermThatPasses) {
  Descriptor descriptor = sampleDescriptor();
  Footprint &footprint = descriptor.footprint;
  const auto addOne = [&] {
    footprint.terms.push_back({Term::Kind::Add, 0, footprint.accesses[0].offset, 1});
    footprint.accesses[0].offset = footprint.terms.size() - 1;
  };
  for (std::uint32_t height = 1; height < tallestTerm; ++height)
    addOne();
  ASSERT_EQ(findFlaw(descriptor), std::nullopt);
  const Axis axis{0, 4};
  const std::int64_t n = 4;
  EXPECT_FALSE(Solver(footprint, {{&axis, 1}, {&n, 1}}).findRace());
  addOne();
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "nested too deeply", findFlaw(descriptor).value_or(""));
}

TEST(Bundle, RefusesEntriesOutOfOrder) {
  std::string bundle = sample();
  const std::size_t offsetOfSecond = bundle.find("openmp-") - 3 * sizeof(std::uint64_t);
  bundle.replace(offsetOfSecond, sizeof(std::uint64_t), sizeof(std::uint64_t), '\0');
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "table of contents", problemOf(bundle));
}

TEST(Bundle, RefusesANumberTooLargeForItsField) {
  Encoder encoder;
  std::uint64_t wide = std::uint64_t{1} << 32;
  encoder(wide);
  Decoder decoder(encoder.bytes);
  std::uint32_t narrow = 0;
  decoder(narrow);
  EXPECT_FALSE(decoder.succeeded());
}

TEST(Bundle, AFailuresFormatTakesOnlyItsTwoNumbers) {
  EXPECT_EQ(formatFailure("%lld %% %lld", -1, 2), "-1 % 2");
  EXPECT_EQ(formatFailure("%zu %04lx", -1, 255), "18446744073709551615 00ff");
  EXPECT_EQ(formatFailure("%%lld %s %*ld %lld %lld %lld", 1, 2), "%lld %s %*ld 1 2 %lld");
  EXPECT_EQ(formatFailure("%2000000000ld", 1, 2), "%2000000000ld");
  EXPECT_EQ(formatFailure("%n %", 1, 2), "%n %");
}

} // namespace
} // namespace gpuc::bundler
