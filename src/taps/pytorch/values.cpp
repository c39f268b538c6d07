#include "taps/pytorch/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "format/hashing.hpp"

namespace kerntap::pytorch {
namespace {

struct ScalarType {
  const char* name;
  int bytes;
  const char* precision = nullptr;
};

/// In the order of c10::ScalarType, which saved models fix for ever. The later ones have one byte.
constexpr auto kTypes = std::to_array<ScalarType>({
    {"uint8", 1},           {"int8", 1},
    {"int16", 2},           {"int32", 4},
    {"int64", 8},           {"float16", 2, "f16"},
    {"float32", 4, "f32"},  {"float64", 8, "f64"},
    {"complex32", 4},       {"complex64", 8},
    {"complex128", 16},     {"bool", 1},
    {"qint8", 1},           {"quint8", 1},
    {"qint32", 4},          {"bfloat16", 2, "bf16"},
    {"quint4x2", 1},        {"quint2x4", 1},
    {"bits1x8", 1},         {"bits2x4", 1},
    {"bits4x2", 1},         {"bits8", 1},
    {"bits16", 2},          {"float8_e5m2", 1},
    {"float8_e4m3fn", 1},   {"float8_e5m2fnuz", 1},
    {"float8_e4m3fnuz", 1}, {"uint16", 2},
    {"uint32", 4},          {"uint64", 8},
});

ScalarType type_of(const Tensor& tensor) {
  return tensor.type < kTypes.size() ? kTypes.at(tensor.type) : ScalarType{"other", 1};
}

void append_numbers(std::string& text, std::span<const int64_t> numbers) {
  text += '[';
  for (const int64_t& number : numbers) {
    std::array<char, 24> digits{};
    text += &number != numbers.data() ? ", " : "";
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
  text += ']';
}

bool is_contiguous(std::span<const int64_t> sizes, std::span<const int64_t> strides) {
  uint64_t expected = 1;
  for (size_t axis = sizes.size(); axis-- > 0; expected *= static_cast<uint64_t>(sizes[axis])) {
    if (sizes[axis] != 1 && std::cmp_not_equal(strides[axis], expected)) {
      return expected == 0;
    }
  }
  return true;
}

void append_tensor(std::string& text, const Values& all, const Tensor& tensor) {
  text += type_of(tensor).name;
  append_numbers(text, all.sizes(tensor));
  if (!tensor.is_dense) {
    text += " not strided";
  } else if (!is_contiguous(all.sizes(tensor), all.strides(tensor))) {
    text += " strides ";
    append_numbers(text, all.strides(tensor));
  }
}

}  // namespace

double Values::elements(const Tensor& tensor) const {
  double count = 1;
  for (const int64_t size : sizes(tensor)) {
    count *= static_cast<double>(size);
  }
  return count;
}

double Values::bytes(const Tensor& tensor) const {
  double count = type_of(tensor).bytes;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    const int64_t size = sizes(tensor)[axis];
    count *= static_cast<double>(strides(tensor)[axis] != 0 || size == 0 ? size : 1);
  }
  return count;
}

uint64_t Values::mixed_into(uint64_t hash) const {
  for (const Value& value : values) {
    hash = format::mix(hash, (2 * value.tensor_count) + (value.is_list ? 1 : 0));
  }
  for (const Tensor& tensor : tensors) {
    hash = format::mix(
        hash, (tensor.rank << 17) | (size_t{tensor.type} << 1) | (tensor.is_dense ? 1 : 0));
  }
  return format::mix_words(hash, std::span(extents));
}

void Values::append_text(std::string& text) const {
  // An optimizer passes lists of hundreds of tensors.
  constexpr size_t kMostInList = 4;
  const char* separator = "";
  for (size_t index = 0; index < values.size(); ++index) {
    const std::span<const Tensor> own = tensors_of(index);
    if (own.empty()) {
      continue;
    }
    text.append(std::exchange(separator, ", ")).append(values[index].is_list ? "[" : "");
    for (const Tensor& tensor : own.first(std::min(own.size(), kMostInList))) {
      text += &tensor != own.data() ? ", " : "";
      append_tensor(text, *this, tensor);
    }
    if (own.size() > kMostInList) {
      text += " and " + std::to_string(own.size() - kMostInList) + " more";
    }
    text += values[index].is_list ? "]" : "";
  }
}

const char* precision_of(const Tensor& tensor) {
  return type_of(tensor).precision;
}

}  // namespace kerntap::pytorch
