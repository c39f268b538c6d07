#include "taps/opencl/capture/arguments.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/queues/queue.hpp"

namespace kerntap::opencl {
namespace {

using capture::Argument;
using capture::Region;
using probes::Refused;

/// The parameters of each of the program's samplers. A released one stays until its handle is used
/// again.
struct Samplers : taps::HandleMap<std::vector<uint64_t>> {};

cl_sampler remember_sampler(const Dispatch& next, cl_sampler sampler) {
  const auto parameter = [&](cl_sampler_info name) -> uint64_t {
    return query<cl_uint>(next.clGetSamplerInfo, sampler, name);
  };
  if (sampler != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      taps::immortal<Samplers>().assign(
          taps::key_of(sampler),
          {parameter(CL_SAMPLER_NORMALIZED_COORDS), parameter(CL_SAMPLER_ADDRESSING_MODE),
           parameter(CL_SAMPLER_FILTER_MODE)});
    });
  }
  return sampler;
}

cl_sampler create_sampler(const Dispatch& next, cl_context context, cl_bool is_normalized,
                          cl_addressing_mode addressing, cl_filter_mode filter, cl_int* error) {
  return remember_sampler(next,
                          next.clCreateSampler(context, is_normalized, addressing, filter, error));
}

cl_sampler create_sampler_with_properties(const Dispatch& next, cl_context context,
                                          const cl_sampler_properties* properties, cl_int* error) {
  return remember_sampler(next, next.clCreateSamplerWithProperties(context, properties, error));
}

capture::Image image_of(const Dispatch& next, cl_mem object, cl_mem_object_type type) {
  const auto size = [&](cl_image_info name) {
    return query<size_t>(next.clGetImageInfo, object, name);
  };
  const auto format = query<cl_image_format>(next.clGetImageInfo, object, CL_IMAGE_FORMAT);
  return {.type = type,
          .channel_order = format.image_channel_order,
          .channel_type = format.image_channel_data_type,
          .width = size(CL_IMAGE_WIDTH),
          .height = size(CL_IMAGE_HEIGHT),
          .depth = size(CL_IMAGE_DEPTH),
          .array_size = size(CL_IMAGE_ARRAY_SIZE),
          .pixel_bytes = size(CL_IMAGE_ELEMENT_SIZE)};
}

/// The bytes that an argument covers in the outermost object that it was made from.
struct Use {
  cl_mem object;
  uint64_t begin;
  uint64_t end;
  size_t argument;
  bool is_image;  ///< Whether that object is an image.
};

/// Fills in what the argument's own object says, and returns where its memory is.
Use describe_object(const Dispatch& next, cl_mem object, size_t index, Argument& argument) {
  const auto type_of = [&next](cl_mem one) {
    return query<cl_mem_object_type>(next.clGetMemObjectInfo, one, CL_MEM_TYPE);
  };
  const cl_mem_object_type type = type_of(object);
  if (type == CL_MEM_OBJECT_PIPE) {
    throw Refused("it takes a pipe, whose contents OpenCL cannot read");
  }
  argument.form = type == CL_MEM_OBJECT_BUFFER ? Argument::Form::kBuffer : Argument::Form::kImage;
  argument.bytes = query<size_t>(next.clGetMemObjectInfo, object, CL_MEM_SIZE);
  Use use{.object = object, .argument = index};
  // Some drivers name the buffer of an image only through the second query.
  const auto parent_of = [&](cl_mem one) {
    auto* parent = query<cl_mem>(next.clGetMemObjectInfo, one, CL_MEM_ASSOCIATED_MEMOBJECT);
    return parent == nullptr && type_of(one) != CL_MEM_OBJECT_BUFFER
               ? query<cl_mem>(next.clGetImageInfo, one, CL_IMAGE_BUFFER)
               : parent;
  };
  for (cl_mem parent = parent_of(object);
       parent != nullptr && type_of(parent) == CL_MEM_OBJECT_BUFFER; parent = parent_of(parent)) {
    use.begin += query<size_t>(next.clGetMemObjectInfo, use.object, CL_MEM_OFFSET);
    use.object = parent;
  }
  if (argument.form == Argument::Form::kImage) {
    capture::Image& image = argument.image = image_of(next, object, type);
    use.is_image = use.object == object;
    if (!use.is_image && type == CL_MEM_OBJECT_IMAGE2D) {
      image.row_pitch = query<size_t>(next.clGetImageInfo, object, CL_IMAGE_ROW_PITCH);
    }
    argument.bytes = image.bytes();
  }
  use.end = use.begin + argument.bytes;
  return use;
}

std::vector<ObjectMemory::Source> add_regions(std::vector<Use> uses, capture::Start& start) {
  std::ranges::sort(uses, {}, [](const Use& use) { return std::tuple(use.object, use.begin); });
  std::vector<ObjectMemory::Source> sources;
  for (const Use& use : uses) {
    Argument& argument = start.arguments[use.argument];
    if (sources.empty() || sources.back().object != use.object ||
        use.begin >= sources.back().offset + start.regions.back().bytes()) {
      sources.push_back({use.object, use.begin, argument.image});
      start.regions.push_back(
          {.kind = use.is_image ? Region::Kind::kImage : Region::Kind::kBuffer});
    }
    argument.region = sources.size() - 1;
    argument.offset = use.begin - sources.back().offset;
    uint64_t& bytes = start.regions.back().before.bytes;
    bytes = std::max(bytes, argument.offset + argument.bytes);
  }
  return sources;
}

bool is_object(const std::vector<kerntap_allocation>& live, uint64_t handle) {
  const auto found = std::ranges::lower_bound(live, handle, {}, &kerntap_allocation::address);
  return found != live.end() && found->address == handle &&
         (found->kind == KERNTAP_MEMORY_OBJECT || found->kind == KERNTAP_MEMORY_SUB_OBJECT);
}

}  // namespace

std::vector<ObjectMemory::Source> add_arguments(const Dispatch& next, const Arguments& arguments,
                                                const probes::AddressMap& map,
                                                capture::Start& start) {
  if (taps::FactList facts; arguments.for_launch(facts).size() != arguments.all().size()) {
    throw Refused("its arguments were set by an extension function that kerntap does not know");
  }
  const std::vector<kerntap_allocation> live = probes::live_allocations();
  std::vector<Use> uses;
  for (const kerntap_arg& given : arguments.all()) {
    const size_t index = start.arguments.size();
    const std::string label = "its argument " + std::to_string(index);
    Argument& argument = start.arguments.emplace_back();
    uint64_t word = 0;
    if (given.bytes != nullptr && given.size == sizeof word) {
      std::memcpy(&word, given.bytes, sizeof word);
    }
    if (given.form == KERNTAP_ARG_LOCAL) {
      argument = {.form = Argument::Form::kLocal, .bytes = given.size};
    } else if (given.bytes == nullptr) {
      throw Refused(label + " is not set");
    } else if (given.form == KERNTAP_ARG_POINTER && word != 0) {
      if (map.find(word) == nullptr && map.find(word - 1) == nullptr) {
        throw Refused(label + " is an address that no allocation of shared virtual memory holds");
      }
      argument = {Argument::Form::kPointer, {static_cast<const char*>(given.bytes), given.size}};
    } else if (is_object(live, word)) {
      uses.push_back(describe_object(next, reinterpret_cast<cl_mem>(word), index, argument));
    } else if (auto sampler = taps::immortal<Samplers>().find(word); !sampler.empty()) {
      argument = {.form = Argument::Form::kSampler, .sampler = std::move(sampler)};
    } else if (word != 0 && Queue::find(reinterpret_cast<const void*>(word)) != nullptr) {
      throw Refused("it takes a queue, and so launches other kernels from the device");
    } else {
      argument.value.assign(static_cast<const char*>(given.bytes), given.size);
    }
  }
  return add_regions(std::move(uses), start);
}

void add_sampler_handlers(Handlers& handlers) {
  handlers.table.clCreateSampler = kEntry<create_sampler>;
  handlers.table.clCreateSamplerWithProperties = kEntry<create_sampler_with_properties>;
}

}  // namespace kerntap::opencl
