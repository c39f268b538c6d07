// A capture is one kernel launch that was saved with all that it takes to run it again.
//
// Each capture has a small file of its own. Its `Start` is written before the launch, and its `End`
// is added afterwards, so the capture of a launch that kills the process has only a start. Memory
// and code are stored as blocks in a second file, which all captures of a process share.
// docs/format.md describes the bytes. Add fields only at the end of a struct, and never renumber.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "format/vocabulary.h"

namespace kerntap::capture {

/// A capture's file is named like its process's file, then a dot, the launch's id and this.
inline constexpr std::string_view kFileSuffix = ".capture";
inline constexpr std::string_view kFileMagic = "\x89KNTCAP1";

/// The file of blocks is named like its process's file, and then this.
inline constexpr std::string_view kBlockFileSuffix = ".blocks";

inline constexpr uint64_t kBlockBytes = uint64_t{256} << 10;

struct Hash {
  uint64_t low = 0;
  uint64_t high = 0;

  auto operator<=>(const Hash&) const = default;
  auto fields() { return std::tie(low, high); }
};

/// One block of memory that is not all zeros. It is a Zstandard frame in the file of blocks.
struct Block {
  uint64_t index = 0;  ///< It begins `index` times kBlockBytes into its memory.
  uint64_t file_offset = 0;
  uint64_t stored_bytes = 0;
  Hash hash;  ///< The hash of its bytes before compression.

  auto fields() { return std::tie(index, file_offset, stored_bytes, hash); }
};

/// The bytes of some memory at one moment. Where no block is listed, they are zeros.
struct Contents {
  uint64_t bytes = 0;
  std::vector<Block> blocks;  ///< Sorted by index.

  [[nodiscard]] uint64_t block_count() const { return (bytes + kBlockBytes - 1) / kBlockBytes; }
  auto fields() { return std::tie(bytes, blocks); }
};

/// A stretch of memory that the launch can reach.
struct Region {
  enum class Kind : uint8_t {
    kDevice = 0,
    kManaged = 1,
    kHost = 2,      ///< Pinned or registered memory.
    kVariable = 3,  ///< A global or constant variable of the kernel's module.
    kShared = 4,    ///< OpenCL's shared virtual memory, or unified shared memory.
    kBuffer = 5,    ///< All or part of an OpenCL buffer.
    kImage = 6,     ///< The pixels of an OpenCL image, with no padding between its rows.
  };

  Kind kind = Kind::kDevice;
  uint64_t address = 0;  ///< Where the program had it. Buffers and images have no address.
  Contents before;
  std::string name;  ///< Only a variable has one.
  /// If a pointer in another region led to this one, that region's index plus 1. Otherwise it is 0.
  uint64_t found_in = 0;
  /// The offsets in a variable at which the driver stores an address when it loads the module.
  std::vector<uint64_t> loaded_addresses;

  [[nodiscard]] uint64_t bytes() const { return before.bytes; }
  [[nodiscard]] bool has_address() const { return kind <= Kind::kShared; }
  [[nodiscard]] bool holds(uint64_t pointer) const {
    return has_address() && pointer - address < bytes();
  }
  auto fields() { return std::tie(kind, address, before, name, found_in, loaded_addresses); }
};

/// An OpenCL image, in the terms of cl_image_format and cl_image_desc.
struct Image {
  uint64_t type = 0;
  uint64_t channel_order = 0;
  uint64_t channel_type = 0;
  uint64_t width = 0;
  uint64_t height = 0;
  uint64_t depth = 0;
  uint64_t array_size = 0;
  uint64_t row_pitch = 0;  ///< It is 0 unless the image was made from a buffer.
  uint64_t pixel_bytes = 0;

  /// The whole image, as the region that OpenCL's functions take. What an image lacks is 0 above.
  [[nodiscard]] std::array<size_t, 3> extents() const {
    const uint64_t layers = std::max({depth, array_size, uint64_t{1}});
    return height != 0 ? std::array{width, height, layers} : std::array{width, layers, size_t{1}};
  }
  [[nodiscard]] uint64_t bytes() const {
    return std::max(row_pitch, width * pixel_bytes) * extents()[1] * extents()[2];
  }

  auto fields() {
    return std::tie(type, channel_order, channel_type, width, height, depth, array_size, row_pitch,
                    pixel_bytes);
  }
};

struct Argument {
  enum class Form : uint8_t {
    kValue = 0,    ///< `value` has its bytes. All of CUDA's arguments have this form.
    kPointer = 1,  ///< `value` has an address in shared virtual memory.
    kLocal = 2,    ///< It is `bytes` of local memory.
    kBuffer = 3,   ///< It is `bytes` of `region`, from `offset` on.
    kImage = 4,    ///< The same, seen as `image`.
    kSampler = 5,  ///< `sampler` has the three parameters of clCreateSampler.
  };

  Form form = Form::kValue;
  std::string value;
  uint64_t region = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  Image image;
  std::vector<uint64_t> sampler;

  [[nodiscard]] bool is_object() const { return form == Form::kBuffer || form == Form::kImage; }
  auto fields() { return std::tie(form, value, region, offset, bytes, image, sampler); }
};

/// Something that a CUDA launch depends on besides its arguments. `id` is the driver's own number.
struct Setting {
  enum class Kind : uint8_t { kFunctionAttribute = 0, kLaunchAttribute = 1, kContextLimit = 2 };

  Kind kind = Kind::kFunctionAttribute;
  uint64_t id = 0;
  std::vector<int64_t> values;  ///< A launch attribute has the first four ints of its value.

  auto fields() { return std::tie(kind, id, values); }
};

/// All that is known of a launch before it runs.
struct Start {
  uint64_t launch = 0;  ///< Its id in its process.
  uint64_t kernel = 0;  ///< Its kernel's id in the process's catalog.
  int64_t host_ns = 0;  ///< A time shortly after it was issued.
  uint64_t backend = KERNTAP_BACKEND_CUDA;
  std::string symbol;
  std::vector<uint64_t> requests;  ///< The requests that chose it. See Choice.
  /// If the launch could not be captured, a clause that says why. The fields below are then empty.
  std::string refusal;

  std::string device;
  /// What the code was built for: "sm_90" on CUDA, and the driver's version on OpenCL.
  std::string architecture;
  Contents binary;  ///< A cubin, or the binary of an OpenCL program.
  Contents source;  ///< That of an OpenCL program, if it has any.
  std::string options;

  std::vector<uint64_t> grid;    ///< CUDA's grid, or OpenCL's global size.
  std::vector<uint64_t> block;   ///< CUDA's block, or OpenCL's local size if one was given.
  std::vector<uint64_t> offset;  ///< OpenCL's global offset, if one was given.
  uint64_t dynamic_shared_bytes = 0;
  std::vector<Setting> settings;
  std::vector<Argument> arguments;
  std::vector<Region> regions;
  /// Sentences about what the capture may lack. They are shown if a replay does not match.
  std::vector<std::string> caveats;

  auto fields() {
    return std::tie(launch, kernel, host_ns, backend, symbol, requests, refusal, device,
                    architecture, binary, source, options, grid, block, offset,
                    dynamic_shared_bytes, settings, arguments, regions, caveats);
  }
};

/// How the launch ended in the program.
struct End {
  enum class Kind : uint8_t {
    kFinished = 0,  ///< `after` has the contents of each region.
    kFailed = 1,    ///< `detail` is the driver's error.
    kRunning = 2,   ///< It had not finished when kerntap stopped waiting.
    kUnsaved = 3,   ///< It finished, but its results could not be saved. `detail` says why.
    kMissing = 4,   ///< The process ended first. No file holds this kind.
  };

  Kind kind = Kind::kMissing;
  std::string detail;
  std::vector<Contents> after;
  int64_t waited_ns = 0;

  auto fields() { return std::tie(kind, detail, after, waited_ns); }
};

}  // namespace kerntap::capture
