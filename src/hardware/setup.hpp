// How a launch was set up: all but its arguments that its time depends on.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "query/shapes.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

/// The operands' types, such as "f64". Empty if they are unknown.
std::string precision_of(const read::Launch& launch);

/// The counts are doubles, since the product of three extents may fit no integer.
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

/// What a kernel takes and allows. Each is known only on its back end.
struct Resources {
  std::optional<uint64_t> registers;
  std::optional<uint64_t> shared_bytes;  ///< A group's, static and dynamic. OpenCL calls it local.
  std::optional<uint64_t> dynamic_shared_bytes;
  std::optional<uint64_t> private_bytes;  ///< A thread's. CUDA calls it local.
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
  const read::Kernel* work = nullptr;  ///< The one that it is a member of, if any.
  const read::Device* device = nullptr;
  std::string_view library;
  Shape sizes;  ///< Without a geometry.
  Geometry geometry;
  Resources resources;
  // Only for a transfer.
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> direction;
  bool is_pageable = false;

  static Setup of(const read::Launch& launch);

  [[nodiscard]] bool is_on_host() const {
    return device == nullptr ? kernel->backend == KERNTAP_BACKEND_CPU
                             : device->has(KERNTAP_TRAIT_ON_HOST);
  }
  [[nodiscard]] std::optional<uint64_t> device_fact(kerntap_fact_key key) const;
  /// The same for arithmetic, and 0 if it is unknown.
  [[nodiscard]] double device_number(kerntap_fact_key key) const {
    return static_cast<double>(device_fact(key).value_or(0));
  }
  /// 90 for CUDA's compute capability 9.0.
  [[nodiscard]] double capability() const {
    return (10 * device_number(KERNTAP_FACT_CAPABILITY_MAJOR)) +
           device_number(KERNTAP_FACT_CAPABILITY_MINOR);
  }
};

/// Numbers the distinct setups of a trace, from 0. Its processes share them.
class SetupIndex {
 public:
  static constexpr size_t kMaxSetups = size_t{1} << 16;

  /// Nothing for a new one past the limit.
  std::optional<size_t> find(const read::Launch& launch);
  std::optional<size_t> find(Setup setup);

  [[nodiscard]] const Setup& operator[](size_t index) const { return setups_[index]; }

 private:
  struct Order {
    bool operator()(const Setup* a, const Setup* b) const;
  };

  std::deque<Setup> setups_;
  std::map<const Setup*, size_t, Order> numbers_;
  // By the bytes that a setup is made from, which spares most launches the decoding.
  std::unordered_map<std::string, std::optional<size_t>> by_bytes_;
  std::string bytes_;
  std::shared_ptr<const read::Description> last_plain_;
  std::optional<size_t> last_number_;
};

}  // namespace kerntap::tool
