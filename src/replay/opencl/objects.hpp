// Makes the buffers, images and shared virtual memory of a capture anew.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "replay/device.hpp"
#include "replay/opencl/driver.hpp"

namespace kerntap::replay::opencl {

/// Its functions throw ReplayError.
class Objects {
 public:
  Objects(const read::Capture& capture, const Session& session);

  [[nodiscard]] const Translation& translation() const { return translation_; }

  // These are those of replay::Device.
  void write(size_t region, uint64_t offset, std::span<const char> bytes) const;
  void read(size_t region, uint64_t offset, std::span<char> out) const;
  [[nodiscard]] uint64_t take_stray_write() const;

  /// Gives a kernel the captured arguments.
  void set_arguments(cl_kernel kernel);

  /// An image's pixels are written and read through a buffer. These copy them before and after a
  /// run.
  void copy_to_images() const;
  void copy_from_images() const;

 private:
  /// A buffer or shared virtual memory. It holds a region between two margins of zeros, in which a
  /// write out of bounds shows.
  struct Memory {
    cl_mem buffer = nullptr;
    char* shared = nullptr;
    uint64_t margin = 0;
    cl_mem image = nullptr;
    std::array<size_t, 3> extents{};  ///< Those of the image.
  };

  [[nodiscard]] Memory allocate(const capture::Region& region, bool is_guarded) const;
  // The offset of these two counts from the start of the first margin.
  void write(const Memory& memory, uint64_t offset, std::span<const char> bytes) const;
  void read(const Memory& memory, uint64_t offset, std::span<char> out) const;
  cl_mem object_for(const capture::Argument& argument);
  cl_int set_argument(cl_kernel kernel, cl_uint index);

  const read::Capture& capture_;
  const capture::Start& start_;
  Session session_;
  std::vector<Memory> memories_;
  Translation translation_;
};

}  // namespace kerntap::replay::opencl
