// Making arrays, and reading them back.
#include "kerntap/array/array.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <span>

#include "array/context.hpp"
#include "array/graph/operations.hpp"
#include "array/graph/snapshots.hpp"
#include "compute/memory/buffer_state.hpp"
#include "kerntap/array/operations.hpp"

namespace kerntap {
namespace {

using fusion::Node;

Array upload(const Device& device, const void* values, DType type, const Shape& shape) {
  Array array = make_node(fusion::Context::of(device.state()), Node::Role::kData, type, shape);
  const auto count = static_cast<size_t>(array.size());
  if (values == nullptr && count > 0) {
    throw ComputeError("Array::from: the pointer is null");
  }
  const std::span bytes(static_cast<const std::byte*>(values), count * size_of(type));
  array.node().buffer = device.buffer(bytes).state();
  return array;
}

/// This is a function of its own, so that `Array::node` needs no stack frame.
[[noreturn, gnu::noinline]] void refuse_unmade() {
  throw ComputeError("this Array was never made, or was moved from");
}

/// Returns the same array, or a copy if it is a view that cannot be used as it is.
Array copied_unless(bool (*serves)(const Node& view), const Array& array) {
  Array same = fusion::alias(array.node());
  const bool needs_copy = same.node().role == Node::Role::kView && !serves(same.node());
  return needs_copy ? fusion::converted(same, same.dtype()) : std::move(same);
}

/// How many steps go from `start` to `stop`, or past it.
int64_t count_steps(const Number& start, const Number& stop, const Number& step, bool is_whole) {
  using fusion::real_of;
  const double count = std::ceil((real_of(stop) - real_of(start)) / real_of(step));
  if (real_of(step) == 0 || std::isnan(count) || count > 0x1p62) {
    throw ComputeError(fmt::format("arange: steps of {} from {} do not reach {}", real_of(step),
                                   real_of(start), real_of(stop)));
  }
  if (!is_whole) {
    return static_cast<int64_t>(std::max(count, 0.0));
  }
  __extension__ using Wide = __int128;
  const auto wide = [](const Number& number) -> Wide {
    return Wide{number.integer} - (fusion::is_negative(number) ? Wide{1} << 64 : 0);
  };
  const Wide sign = wide(step) < 0 ? -1 : 1;
  const Wide distance = std::max<Wide>(sign * (wide(stop) - wide(start)), 0);
  return static_cast<int64_t>((distance + (sign * wide(step)) - 1) / (sign * wide(step)));
}

}  // namespace

Array::Array(const Array& other)
    : Array(other.node_ != nullptr ? fusion::share(*other.node_) : Array()) {}

void Array::let_go() noexcept {
  fusion::release(node_, Node::kHandle);
}

Node& Array::node() const {
  if (node_ == nullptr) [[unlikely]] {
    refuse_unmade();
  }
  return *node_;
}

Array Array::from_bytes(const void* values, DType type, const Shape& shape) {
  return upload(current_device(), values, type, shape);
}

Array Array::from_buffer(const BufferBase& buffer, DType type) {
  if (!buffer.state()) {
    throw ComputeError("Array::from: this Buffer was never made, or was moved from");
  }
  if (buffer.size_bytes() % size_of(type) != 0) {
    throw ComputeError(fmt::format("Array::from: {} bytes are no whole number of {}",
                                   buffer.size_bytes(), name_of(type)));
  }
  Array array = make_node(fusion::Context::of(buffer.state()->device()), Node::Role::kData, type,
                          buffer.size_bytes() / size_of(type));
  array.node().buffer = buffer.state();
  array.node().is_lent = true;
  array.node().follows_user = array.size() > 0;
  return array;
}

/// Of a new array, which nothing else has seen.
Array Array::in_shape(const Shape& shape) const {
  Array array = make_node(node().context, Node::Role::kData, dtype(), shape);
  if (array.size() != size()) {
    throw ComputeError(
        fmt::format("Array::from: {} elements cannot have the shape {}", size(), to_string(shape)));
  }
  array.node().buffer = node().buffer;
  array.node().is_lent = node().is_lent;
  array.node().follows_user = node().follows_user.load();
  return array;
}

DType Array::dtype() const {
  return node().dtype;
}

const Shape& Array::shape() const {
  return node().shape;
}

int64_t Array::size() const {
  return node().size;
}

Device Array::device() const {
  return Device(node().context.device());
}

int Array::height() const {
  return node().context.measure(node());
}

Array Array::astype(DType type) const {
  return type == dtype() ? fusion::alias(node()) : fusion::converted(*this, type);
}

const Array& Array::only_element() const {
  if (size() != 1) {
    throw ComputeError(fmt::format("item: the array is {}, and not one element; use to_vector",
                                   to_string(shape())));
  }
  return *this;
}

void Array::read_bytes(void* target) const {
  const size_t each_bytes = size_of(dtype());
  const std::span bytes(static_cast<std::byte*>(target), static_cast<size_t>(size()) * each_bytes);
  if (node().role == Node::Role::kConstant || bytes.empty()) {
    for (size_t at = 0; at < bytes.size(); at += each_bytes) {
      std::memcpy(&bytes[at], node().constant.data(), each_bytes);
    }
    return;
  }
  const Array run = copied_unless(fusion::is_contiguous, *this);
  const size_t offset = static_cast<size_t>(window_of(run.node()).offset) * each_bytes;
  node().context.read(run.node().holder(), offset, bytes);
}

BufferBase Array::whole_buffer() const {
  const Array whole = copied_unless(fusion::is_whole, *this);
  return BufferBase(node().context.lend(whole.node().holder()));
}

Array Array::to(const Device& device) const {
  if (device == this->device()) {
    return fusion::alias(node());
  }
  std::vector<std::byte> bytes(static_cast<size_t>(size()) * size_of(dtype()));
  read_bytes(bytes.data());
  return upload(device, bytes.data(), dtype(), shape());
}

Array full(const Shape& shape, const Number& value, std::optional<DType> type) {
  const DType chosen = type.value_or(value.type);
  return make_constant(fusion::Context::current(), shape, chosen,
                       fusion::bytes_of(value, chosen, "full"));
}

Array arange(const Number& start, const Number& stop, const Number& step,
             std::optional<DType> type) {
  using namespace fusion;
  const DType highest = std::max({start.type, stop.type, step.type});
  if (is_of(highest, kComplex)) {
    throw ComputeError("arange: it takes no complex number");
  }
  const bool is_whole = !is_of(highest, kFloating);
  const DType work = is_whole ? DType::kInt64 : DType::kFloat64;
  const int64_t count = count_steps(start, stop, step, is_whole);
  // Integers wrap, so int64 serves those of uint64 too.
  const auto term = [is_whole](const Number& number) {
    return is_whole ? Number(static_cast<int64_t>(number.integer)) : Number(real_of(number));
  };
  static const Operation& row = row_named("arange");
  const Array index = make_node(Context::current(), Node::Role::kIndex, DType::kInt64, count);
  return make_operation(row, std::array<Operand, 3>{index, term(start), term(step)},
                        {.work = work, .result = type.value_or(work)});
}

}  // namespace kerntap
