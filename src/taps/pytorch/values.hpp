// The arguments or results of an operator, copied out of PyTorch's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kerntap::pytorch {

struct Tensor {
  const void* identity = nullptr;
  uint16_t type = 0;  ///< A c10::ScalarType.
  bool is_on_gpu = false;
  bool is_dense = true;  ///< If not, its sizes say nothing of its memory.
  size_t rank = 0;
  size_t first_extent = 0;  ///< Its sizes and then its strides begin here in Values::extents.
};

struct Value {
  size_t first_tensor = 0;
  size_t tensor_count = 0;
  bool is_list = false;
  uint64_t flags = 0;  ///< For a bool, bit 0. For a list of them, one bit for each.
};

/// Its vectors keep their room from one operator to the next.
struct Values {
  std::vector<Value> values;
  std::vector<Tensor> tensors;
  std::vector<int64_t> extents;

  void clear() {
    values.clear();
    tensors.clear();
    extents.clear();
  }

  /// None if there is no such value.
  [[nodiscard]] std::span<const Tensor> tensors_of(size_t index) const {
    return index < values.size()
               ? std::span(tensors).subspan(values[index].first_tensor, values[index].tensor_count)
               : std::span<const Tensor>();
  }

  [[nodiscard]] std::span<const int64_t> sizes(const Tensor& tensor) const {
    return std::span(extents).subspan(tensor.first_extent, tensor.rank);
  }

  [[nodiscard]] std::span<const int64_t> strides(const Tensor& tensor) const {
    return std::span(extents).subspan(tensor.first_extent + tensor.rank, tensor.rank);
  }

  [[nodiscard]] double elements(const Tensor& tensor) const;

  /// The memory that it covers, in which a broadcast element counts once.
  [[nodiscard]] double bytes(const Tensor& tensor) const;

  /// Mixes in all that `append_text` shows.
  [[nodiscard]] uint64_t mixed_into(uint64_t hash) const;

  /// Appends the tensors, as in "bfloat16[4, 512], float32[8, 8] strides [1, 8]".
  void append_text(std::string& text) const;
};

/// The name that cuBLAS's calls give a floating-point type, such as "bf16". It is null for others.
const char* precision_of(const Tensor& tensor);

}  // namespace kerntap::pytorch
