// A launch's setup is everything that its time depends on, except for its arguments: the kernel,
// the device, the stated sizes, the geometry and the resources. Launches of one setup are
// comparable.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hardware/backends.hpp"
#include "read/launch.hpp"
#include "read/shape.hpp"

namespace kerntap::tool {

using read::Shape;

/// Whether kernels run on the process's own threads. `device` may be null.
inline bool runs_on_host(kerntap_backend backend, const read::Device* device) {
  return device != nullptr ? device->has(KERNTAP_TRAIT_ON_HOST) : traits_of(backend).is_host;
}

/// The operands' types, such as "f64". Empty if they are unknown.
std::string precision_of(const read::Launch& launch);

/// A launch's grid and block. Its counts are doubles, since the product of three extents may fit no
/// integer.
struct Geometry {
  std::vector<uint64_t> grid;   ///< In blocks on CUDA, and in work-items on OpenCL.
  std::vector<uint64_t> block;  ///< Empty if the driver chose.
  bool grid_is_in_threads = false;

  static Geometry of(const read::Launch& launch);

  [[nodiscard]] std::optional<double> threads() const;
  [[nodiscard]] std::optional<double> group_threads() const;
  [[nodiscard]] std::optional<double> groups() const;

  auto operator<=>(const Geometry&) const = default;
};

/// What a kernel uses of its device, and the limits on its groups. A back end states only some.
struct Resources {
  std::optional<uint64_t> registers;
  std::optional<uint64_t> shared_bytes;  ///< Static plus dynamic. OpenCL calls it local memory.
  std::optional<uint64_t> dynamic_shared_bytes;
  std::optional<uint64_t> private_bytes;  ///< For each thread. CUDA calls it local memory.
  std::optional<uint64_t> carveout;
  std::optional<uint64_t> warp_blocks;
  std::optional<uint64_t> max_group_size;
  std::optional<uint64_t> preferred_multiple;
  std::vector<uint64_t> required_group;  ///< Empty if there is none.
  std::vector<uint64_t> cluster;

  static Resources of(const read::Launch& launch);

  auto operator<=>(const Resources&) const = default;
};

struct Setup {
  const read::Kernel* kernel = nullptr;
  const read::Kernel* work = nullptr;  ///< The work that it helps to compute, if any.
  const read::Device* device = nullptr;
  std::string_view library;
  Shape sizes;  ///< Its grid and block are always empty.
  Geometry geometry;
  Resources resources;
  // Only for a transfer.
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> direction;
  bool is_pageable = false;

  static Setup of(const read::Launch& launch);

  [[nodiscard]] const BackendTraits& traits() const { return traits_of(kernel->backend); }
  [[nodiscard]] bool is_on_host() const { return runs_on_host(kernel->backend, device); }
  [[nodiscard]] std::optional<uint64_t> device_fact(kerntap_fact_key key) const;

  /// It is made of names and numbers, so it is the same in every process.
  [[nodiscard]] uint64_t hash() const;
};

/// A hash that is cheap enough to take of every launch. Launches with equal fingerprints have the
/// same setup. The reverse does not hold: each process, at least, has fingerprints of its own.
inline uint64_t setup_fingerprint(const read::Launch& launch) {
  const read::Amounts& stated = launch.stated();
  return stated.has_sizes()
             ? read::mix_all(launch.fingerprint(), stated.m(), stated.n(), stated.k())
             : launch.fingerprint();
}

}  // namespace kerntap::tool
