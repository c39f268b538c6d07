#include "read/catalog.hpp"

#include <fmt/core.h>

#include "kerntap/trace_runtime.h"
#include "read/file/lane_cursor.hpp"
#include "read/symbols/symbol.hpp"

namespace kerntap::read {
namespace {

/// Records of a back end that this build does not know are skipped, like unknown records.
template <typename Record>
bool has_known_backend(const Record& record) {
  if constexpr (requires { record.backend; }) {
    return record.backend < kBackendNames.size();
  } else {
    return true;
  }
}

template <typename Value>
const Value* find_in(const std::map<uint64_t, Value>& values, uint64_t id) {
  const auto found = values.find(id);
  return found != values.end() ? &found->second : nullptr;
}

/// Kernels with different resources or parameters surely have different code.
std::optional<uint64_t> hash_of_resources(const Kernel& kernel) {
  if (!kernel.facts.find(KERNTAP_FACT_REGISTERS)) {
    return std::nullopt;
  }
  uint64_t hash = 0;
  const auto mix = [&hash](uint64_t value) { hash = (hash + value) * 0x9e3779b97f4a7c15; };
  for (const kerntap_fact_key key :
       {KERNTAP_FACT_REGISTERS, KERNTAP_FACT_STATIC_SHARED_BYTES, KERNTAP_FACT_PRIVATE_BYTES}) {
    mix(kernel.facts.find(key).value_or(0));
  }
  for (const Parameter& parameter : kernel.parameters) {
    mix(parameter.size);
  }
  return hash;
}

std::string code_of(const Kernel& kernel) {
  const auto stated = kernel.facts.find(KERNTAP_FACT_CODE);
  const auto hash = stated ? stated : hash_of_resources(kernel);
  return hash ? fmt::format("{:08x}", static_cast<uint32_t>(*hash ^ (*hash >> 32))) : "";
}

}  // namespace

void Catalog::extend(LaneCursor& cursor, int64_t host_offset_ns) {
  host_offset_ns_ = host_offset_ns;
  const auto take = [&]<typename Record>(Record record) {
    if (cursor.kind() == Record::kKind && cursor.decode(record) && has_known_backend(record)) {
      add(record);
    }
  };
  while (cursor.next()) {
    take(format::DeviceRecord{});
    take(format::KernelRecord{});
    take(format::ClockPairRecord{});
    take(format::BuildRecord{});
    take(format::NoteRecord{});
    take(format::TextRecord{});
    take(format::ModuleRecord{});
    take(format::StackRecord{});
    take(format::CapturedWorkRecord{});
    take(format::FaultRecord{});
  }
  link_builds();
}

const Device* Catalog::device(std::optional<uint64_t> id) const {
  return id ? find_in(devices_, *id) : nullptr;
}

const Kernel* Catalog::kernel(uint64_t id) const {
  return find_in(kernels_, id);
}

const std::string* Catalog::text(std::optional<uint64_t> id) const {
  return id ? find_in(texts_, *id) : nullptr;
}

const Stack* Catalog::stack(std::optional<uint64_t> id) const {
  return id ? find_in(stacks_, *id) : nullptr;
}

const CapturedWork* Catalog::captured_work(uint64_t id) const {
  return find_in(captured_works_, id);
}

void Catalog::add(const format::DeviceRecord& record) {
  Device device{.backend = static_cast<kerntap_backend>(record.backend),
                .index = record.index,
                .name = std::string(record.name),
                .identity = std::string(record.identity),
                .clock = &clocks_[record.clock],
                .traits = record.traits};
  device.facts.assign(record.facts);
  if (device.backend == KERNTAP_BACKEND_CPU) {
    clocks_[record.clock].add(0, host_offset_ns_, false);  // Its clock is the host's.
  }
  devices_.emplace(record.id, std::move(device));
}

void Catalog::add(const format::KernelRecord& record) {
  if (record.kind > KERNTAP_KIND_RANGE) {
    return;
  }
  Kernel kernel{.backend = static_cast<kerntap_backend>(record.backend),
                .kind = static_cast<kerntap_kind>(record.kind),
                .symbol = std::string(record.symbol)};
  kernel.facts.assign(record.facts);
  kernel.group = text(kernel.facts.find(KERNTAP_FACT_GROUP));
  format::for_each_item<format::ParameterItem>(record.parameters, [&kernel](const auto& item) {
    kernel.parameters.push_back(
        {.name = std::string(item.name), .type = std::string(item.type), .size = item.size});
  });
  Symbol symbol = demangle(kernel.symbol);
  kernel.name = std::move(symbol.name);
  if (symbol.parameter_types && symbol.parameter_types->size() == kernel.parameters.size()) {
    for (size_t index = 0; index < kernel.parameters.size(); ++index) {
      kernel.parameters[index].type = std::move((*symbol.parameter_types)[index]);
    }
  }
  kernel.code = code_of(kernel);
  const Kernel& added = kernels_.emplace(record.id, std::move(kernel)).first->second;
  if (added.facts.find(KERNTAP_FACT_BUILD_NS)) {
    unlinked_.push_back(&added);
  }
}

/// A runtime's own record of a build begins before the driver's call, which is all that a tap sees.
/// So a kernel belongs to the latest build that was under way at the time that it states.
void Catalog::link_builds() {
  std::erase_if(unlinked_, [this](const Kernel* kernel) {
    const int64_t time_ns = format::wrapping_add(
        static_cast<int64_t>(kernel->facts.find(KERNTAP_FACT_BUILD_NS).value_or(0)),
        host_offset_ns_);
    const auto later = builds_by_start_.upper_bound(time_ns);
    if (later == builds_by_start_.begin()) {
      return false;
    }
    Build& build = builds_[std::prev(later)->second];
    const bool is_within = format::wrapping_sub(time_ns, build.start_ns) <= build.duration_ns;
    build.code = is_within ? kernel->code : build.code;
    return is_within;
  });
}

void Catalog::add(const format::ClockPairRecord& record) {
  clocks_[record.clock].add(record.device_ns, format::wrapping_add(record.host_ns, host_offset_ns_),
                            record.host_is_early != 0);
}

void Catalog::add(const format::BuildRecord& record) {
  builds_.push_back({.backend = static_cast<kerntap_backend>(record.backend),
                     .start_ns = format::wrapping_add(record.begin_ns, host_offset_ns_),
                     .duration_ns = record.duration_ns,
                     .function = std::string(record.function),
                     .options = std::string(record.options),
                     .source = std::string(record.source),
                     .error = std::string(record.error),
                     .log = std::string(record.log),
                     .kernels = std::string(record.kernels)});
  if (record.cache != KERNTAP_CACHE_UNKNOWN) {
    builds_.back().is_from_disk = record.cache == KERNTAP_CACHE_DISK;
  }
  if (record.device != 0) {
    builds_.back().device = record.device - 1;
  }
  builds_by_start_[builds_.back().start_ns] = builds_.size() - 1;
}

void Catalog::add(const format::NoteRecord& record) {
  if (record.code < kNoteNames.size()) {
    notes_.push_back({.backend = static_cast<kerntap_backend>(record.backend),
                      .code = static_cast<kerntap_note_code>(record.code),
                      .time_ns = format::wrapping_add(record.time_ns, host_offset_ns_),
                      .detail = std::string(record.detail)});
  }
}

void Catalog::add(const format::FaultRecord& record) {
  if (!fault_) {
    fault_ = {.backend = static_cast<kerntap_backend>(record.backend),
              .time_ns = format::wrapping_add(record.time_ns, host_offset_ns_),
              .error = std::string(record.error),
              .function = std::string(record.function)};
  }
}

void Catalog::add(const format::TextRecord& record) {
  texts_.emplace(record.id, record.text);
}

void Catalog::add(const format::ModuleRecord& record) {
  modules_.emplace(record.id, Module{.path = std::string(record.path),
                                     .build_id = std::string(record.build_id)});
}

void Catalog::add(const format::StackRecord& record) {
  Stack stack;
  format::for_each_item<format::FrameItem>(record.frames, [&](const format::FrameItem& frame) {
    if (const Module* module = find_in(modules_, frame.module)) {
      stack.push_back({.module = module, .address = frame.address});
    }
  });
  stacks_.emplace(record.id, std::move(stack));
}

void Catalog::add(const format::CapturedWorkRecord& record) {
  CapturedWork work{.outer = record.outer < record.id ? record.outer : 0,
                    .definition = kernel(record.kernel),
                    .stated = Amounts(record.stated)};
  work.facts.assign(record.facts);
  if (work.definition != nullptr) {
    captured_works_.emplace(record.id, std::move(work));
  }
}

}  // namespace kerntap::read
