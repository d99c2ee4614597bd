#include "bundler/writer.h"

#include <gtest/gtest.h>

namespace gpuc::bundler {
namespace {

std::string sample() {
  Descriptor descriptor;
  descriptor.objects.push_back(
      {"this->cells", 0, 24, {Extent::Kind::Count, 8, -16, 0}, 8, false, false, {{}}});
  descriptor.footprint.terms.push_back({.a = UINT32_MAX, .value = INT64_MIN});
  Manifest manifest{"a.cpp", {"a.cpp:3"}, {{descriptor}, {descriptor}}, {}};
  manifest.images.push_back({ImageKind::Cpu, "x86-64", 0, 0, {}});
  manifest.images.push_back({ImageKind::Ptx, "sm_90", 1, 0, "the text of an image"});
  return writeBundle(manifest, "x86_64-pc-linux-gnu");
}

TEST(Bundle, ReadsBackWhatALinkerHasConcatenated) {
  const std::string section = sample() + std::string(13, '\0') + sample();
  std::string_view rest = section;
  for (int k = 0; k < 2; ++k) {
    std::string problem;
    const std::optional<Manifest> manifest = readBundle(rest, problem);
    ASSERT_TRUE(manifest) << problem;
    EXPECT_EQ(manifest->imageNames(), "cpu, compute_90");
    EXPECT_EQ(manifest->images[1].bytes, "the text of an image");
    const Descriptor &descriptor = manifest->passes[1][0];
    EXPECT_EQ(descriptor.objects[0].extent.offset, -16);
    EXPECT_EQ(descriptor.objects[0].pieces[0].bytes, Piece::all);
    EXPECT_EQ(descriptor.footprint.terms[0], (Term{.a = UINT32_MAX, .value = INT64_MIN}));
  }
  EXPECT_TRUE(rest.empty());
}

TEST(Bundle, NamesAnUnknownVersion) {
  std::string bundle = sample();
  bundle[bundle.find(manifestMagic) + manifestMagic.size()] = 9;
  std::string_view bytes = bundle;
  std::string problem;
  EXPECT_FALSE(readBundle(bytes, problem));
  EXPECT_NE(problem.find("has version 9"), std::string::npos) << problem;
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

} // namespace
} // namespace gpuc::bundler
