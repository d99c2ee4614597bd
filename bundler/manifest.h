// The manifest lists a bundle's kernels and images. bundle.h describes how it is stored.
#pragma once

#include "abi/descriptor.h"

#include <string_view>

namespace gpuc::bundler {

enum class ImageKind : std::uint8_t { Cpu, Cubin, Ptx, AmdCodeObject, Last = AmdCodeObject };

struct Image {
  ImageKind kind = ImageKind::Cpu;
  /// `sm_90` (for PTX too), `gfx942`, or the host's `-march`.
  std::string arch;
  /// Which of the manifest's `targets` describes its kernels.
  std::uint32_t target = 0;
  std::uint64_t checksum = 0;
  /// The container's entry. PTX ends with a null character.
  std::string_view bytes;

  /// `cpu`, `sm_90`, `compute_90` or `gfx942`.
  [[nodiscard]] std::string name() const;

  void fields(auto &archive) { archive(kind, arch, target, checksum); }
};

struct Manifest {
  /// That of the bundle which it was read from.
  std::uint32_t version = 0;
  std::string source;
  /// Each kernel's `file:line`.
  std::vector<std::string> kernels;
  /// For each target that the source was compiled for, a descriptor for each kernel.
  std::vector<std::vector<abi::Descriptor>> targets;
  /// One for each entry of the container, in order. The first is the CPU's.
  std::vector<Image> images;

  /// Returns a kernel's `file:line`, with its qualifier.
  [[nodiscard]] std::string nameOf(std::size_t kernel) const;
  /// The images' names, separated by commas.
  [[nodiscard]] std::string imageNames() const;

  void fields(auto &archive) { archive(source, kernels, targets, images); }
};

} // namespace gpuc::bundler
