#include "taps/pytorch/layout.hpp"

#include <algorithm>
#include <cstring>
#include <typeinfo>

#include "taps/hook/redirect.hpp"

namespace kerntap::pytorch {
namespace {

constexpr uint32_t kTensorTag = 1;

struct TensorImpl {
  virtual ~TensorImpl() = default;
};

}  // namespace

Version version_of(const hook::LoadedObject& library) {
  uint64_t (*get)() = nullptr;
  const uint64_t version = hook::find_function(library, "aoti_torch_abi_version", get) ? get() : 0;
  return {static_cast<unsigned>(version >> 56), static_cast<unsigned>(version >> 48) & 0xff};
}

std::optional<Layout> Layout::of(const hook::LoadedObject& library) {
  const auto [major, minor] = version_of(library);
  Layout layout;
  if (major != 2 || minor < kOldestMinor || minor > kNewestMinor ||
      !hook::find_function(library, "_ZNK2at14RecordFunction4nameEv", layout.name_) ||
      !hook::find_function(library, "_ZNK2at14RecordFunction10num_inputsEv", layout.input_count_) ||
      !hook::find_function(library, "_ZNK2at14RecordFunction11num_outputsEv",
                           layout.output_count_)) {
    return std::nullopt;
  }
  layout.list_tag_ = minor < 9 ? 13 : 14;
  layout.sizes_and_strides_ = minor < 13 ? 64 : 56;
  return layout;
}

void Layout::read_inputs(const void* call, Values& values) const {
  read({field<const Boxed*>(call, call::kInputs), field<size_t>(call, call::kInputs + 8)},
       input_count_(call), values);
}

void Layout::read_outputs(const void* call, Values& values) const {
  read({field<const Boxed*>(call, call::kOutputs), field<const Boxed*>(call, call::kOutputs + 8)},
       output_count_(call), values);
}

void Layout::read(std::span<const Boxed> all, size_t count, Values& values) const {
  constexpr size_t kItemsInList = 16;
  values.clear();
  for (const Boxed& boxed : all.last(std::min(count, all.size()))) {
    Value value{.first_tensor = values.tensors.size(), .is_list = boxed.tag == list_tag_};
    const std::span<const Boxed> items =
        value.is_list ? std::span(field<const Boxed*>(boxed.payload, kItemsInList),
                                  field<const Boxed*>(boxed.payload, kItemsInList + 8))
                      : std::span(&boxed, 1);
    for (size_t index = 0; index < items.size(); ++index) {
      if (items[index].tag == kTensorTag) {
        add_tensor(items[index].payload, values);
      } else {
        value.flags |= (field<uint8_t>(&items[index], 0) & uint64_t{1}) << (index % 64);
      }
    }
    value.tensor_count = values.tensors.size() - value.first_tensor;
    values.values.push_back(value);
  }
}

/// It reads fields and calls nothing, since a tensor's methods may throw or run Python code.
void Layout::add_tensor(const void* tensor, Values& values) const {
  constexpr size_t kInlineRank = 5;
  constexpr size_t kType = 104;
  constexpr size_t kDeviceType = 106;
  constexpr size_t kHasDevice = 108;
  constexpr uint8_t kCuda = 1;
  const char* fields = static_cast<const char*>(tensor) + sizes_and_strides_;
  if (!field<bool>(fields, kHasDevice)) {
    return;  // It is undefined, as a missing bias is.
  }
  const auto rank = field<size_t>(fields, 0);
  // Sparse and nested tensors have subclasses of their own.
  const char* type = typeid(*static_cast<const TensorImpl*>(tensor)).name();
  values.tensors.push_back({.identity = tensor,
                            .type = field<uint16_t>(fields, kType),
                            .is_on_gpu = field<uint8_t>(fields, kDeviceType) == kCuda,
                            .is_dense = std::strcmp(type, "N3c1010TensorImplE") == 0,
                            .rank = rank,
                            .first_extent = values.extents.size()});
  const int64_t* sizes = rank <= kInlineRank ? reinterpret_cast<const int64_t*>(fields + 8)
                                             : field<const int64_t*>(fields, 8);
  const int64_t* strides = sizes + std::max(rank, kInlineRank);
  for (const int64_t* extents : {sizes, strides}) {
    for (const int64_t extent : std::span(extents, rank)) {
      values.extents.push_back(extent);
    }
  }
}

}  // namespace kerntap::pytorch
