// The bundle: everything that one source file's kernels need at run time, in the section
// `.gpuc_bundle`.
//
// It is a `clang-offload-bundler` container:
//
//     "__CLANG_OFFLOAD_BUNDLE__", u64 entries, entries x {u64 offset, u64 size, u64 length, id}
//
// with little-endian numbers and offsets from its start. Each GPU image is an entry. The CPU's
// kernels are ordinary functions of the object file, so the host's entry holds the manifest:
//
//     "GPUC", u32 version, u64 checksum of the rest, the fields of `Manifest`
//
// Version 2 adds fields to descriptors, whose defaults mean what version 1 does. A bundle gets the
// oldest version that holds it, so that an older runtime in the process can run what it knows.
//
// A linker concatenates the bundles of its inputs, with zeros between them.
#pragma once

#include "bundler/archive.h"
#include "bundler/descriptor.h"

#include <optional>
#include <string_view>

namespace gpuc::bundler {

inline constexpr std::string_view bundleSection = ".gpuc_bundle";
inline constexpr std::string_view containerMagic = "__CLANG_OFFLOAD_BUNDLE__";
inline constexpr std::string_view manifestMagic = "GPUC";
inline constexpr std::size_t imageAlignment = 64;

enum class ImageKind : std::uint8_t { Cpu, Cubin, Ptx, AmdCodeObject, Last = AmdCodeObject };

struct Image {
  ImageKind kind = ImageKind::Cpu;
  /// `sm_90` (for PTX too), `gfx942`, or the host's `-march`.
  std::string arch;
  /// Which of the manifest's `passes` describes its kernels.
  std::uint32_t pass = 0;
  std::uint64_t checksum = 0;
  /// The container's entry. PTX ends with a null character.
  std::string_view bytes;

  /// `cpu`, `sm_90`, `compute_90` or `gfx942`.
  [[nodiscard]] std::string name() const;

  void fields(auto &archive) { archive(kind, arch, pass, checksum); }
};

struct Manifest {
  /// That of the bundle which it was read from.
  std::uint32_t version = 0;
  std::string source;
  /// Each kernel's `file:line`.
  std::vector<std::string> kernels;
  /// For each compiler pass, a descriptor for each kernel.
  std::vector<std::vector<Descriptor>> passes;
  /// One for each entry of the container, in order. The first is the CPU's.
  std::vector<Image> images;

  /// The images' names, separated by commas.
  [[nodiscard]] std::string imageNames() const;

  void fields(auto &archive) { archive(source, kernels, passes, images); }
};

std::uint64_t checksum(std::string_view bytes);

/// Reads the bundle at the start of `bytes` and drops it from them, with the padding after it. The
/// images point into `bytes`. What it returns has passed validation.h. On failure, `problem` says
/// what is wrong.
std::optional<Manifest> readBundle(std::string_view &bytes, std::string &problem);

} // namespace gpuc::bundler
