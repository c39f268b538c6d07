#include "features/log/launch_record.hpp"

#include <algorithm>
#include <array>

#include "features/common/argument_value.hpp"
#include "features/common/shape_text.hpp"
#include "features/common/short_names.hpp"
#include "read/arguments.hpp"
#include "read/process.hpp"

namespace kerntap::tool {
namespace {

using read::Launch;

struct Key {
  std::string_view name;
  unsigned backends;            ///< A bit for each that has it.
  Value (*get)(const Launch&);  ///< Null for those that need more than the launch.
};

template <kerntap_fact_key Fact>
Value fact(const Launch& launch) {
  return launch.fact(Fact);
}

/// Null if the extents are unknown, or are OpenCL's zeros for "none".
template <kerntap_fact_key X>
Value extents(const Launch& launch) {
  const std::vector<uint64_t> values = launch.extents(X);
  const bool none = X == KERNTAP_FACT_REQUIRED_GROUP_X && std::ranges::count(values, 0) == 3;
  return values.empty() || none ? Value() : list_of(values);
}

Value offset(const Launch& launch) {
  std::vector<uint64_t> values = launch.extents(KERNTAP_FACT_OFFSET_X);
  values.resize(launch.extents(KERNTAP_FACT_GRID_X).size());
  return values.empty() ? Value() : list_of(values);
}

Value shared_bytes(const Launch& launch) {
  const auto fixed = launch.fact(KERNTAP_FACT_STATIC_SHARED_BYTES);
  const auto dynamic = launch.fact(KERNTAP_FACT_DYNAMIC_SHARED_BYTES);
  return fixed && dynamic ? Value(*fixed + *dynamic) : Value();
}

Value arguments(const Launch& launch) {
  const auto known = read::arguments_of(launch);
  if (!known) {
    return {};
  }
  List list;
  list.reserve(known->size());
  for (const read::Argument& argument : *known) {
    Record record = {{"name", text_or_null(argument.name)},
                     {"type", text_or_null(argument.type)},
                     {"size", argument.size},
                     {"value", argument_value(argument)}};
    if (const read::Pointee* pointee = argument.pointee) {
      const auto& buffer = pointee->buffer;
      record.insert(record.end(), {{"memory", pointee->memory_name()},
                                   {"buffer", buffer ? Value(buffer->number) : Value()},
                                   {"buffer_bytes", buffer ? Value(buffer->bytes) : Value()},
                                   {"offset", buffer ? Value(pointee->offset) : Value()}});
      if (pointee->suspicious) {
        record.push_back({"suspicious", true});
      }
    }
    if (argument.truncated) {
      record.push_back({"truncated", true});
    }
    list.emplace_back(std::move(record));
  }
  return list;
}

template <kerntap_fact_key Fact>
Value text(const Launch& launch) {
  return text_or_null(launch.text(Fact));
}

Record site_record(const read::Site& site) {
  return {{"function", text_or_null(site.function)},
          {"file", text_or_null(site.file)},
          {"line", site.line},
          {"module", site.frame.module->path},
          {"address", site.frame.address}};
}

constexpr unsigned kCpu = 1 << KERNTAP_BACKEND_CPU;
constexpr unsigned kCuda = 1 << KERNTAP_BACKEND_CUDA;
constexpr unsigned kOpenCl = 1 << KERNTAP_BACKEND_OPENCL;
constexpr unsigned kAll = kCpu | kCuda | kOpenCl;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNTAP_GET(...) [](const Launch& launch) -> Value { return __VA_ARGS__; }

constexpr auto kKeys = std::to_array<Key>({
    {"id", kAll, KERNTAP_GET(launch.id)},
    {"host", kAll, KERNTAP_GET(launch.process->host())},
    {"pid", kAll, KERNTAP_GET(launch.process->pid())},
    {"tid", kAll, KERNTAP_GET(launch.tid())},
    {"backend", kAll, KERNTAP_GET(read::name_of(launch.kernel().backend))},
    {"kind", kAll, KERNTAP_GET(read::name_of(launch.kernel().kind))},
    {"name", kAll, nullptr},
    {"symbol", kAll, KERNTAP_GET(launch.kernel().symbol)},
    {"status", kAll, KERNTAP_GET(read::name_of(launch.status))},
    {"error", kAll, KERNTAP_GET(text_or_null(launch.error))},
    {"host_ns", kAll, KERNTAP_GET(launch.host_ns())},
    {"queued_ns", kOpenCl, KERNTAP_GET(launch.queued_ns)},
    {"submitted_ns", kOpenCl, KERNTAP_GET(launch.submitted_ns)},
    {"start_ns", kAll, KERNTAP_GET(launch.start_ns)},
    {"end_ns", kAll, KERNTAP_GET(launch.end_ns())},
    {"duration_ns", kAll, KERNTAP_GET(launch.duration_ns)},
    {"device", kAll, KERNTAP_GET(launch.device ? Value(launch.device->index) : Value())},
    {"device_name", kAll, KERNTAP_GET(launch.device ? text_or_null(launch.device->name) : Value())},
    {"stream", kCuda, fact<KERNTAP_FACT_STREAM>},
    {"graph", kCuda | kOpenCl, fact<KERNTAP_FACT_GRAPH>},
    {"grid", kCuda | kCpu, extents<KERNTAP_FACT_GRID_X>},
    {"block", kCuda | kCpu, extents<KERNTAP_FACT_BLOCK_X>},
    {"cluster", kCuda, extents<KERNTAP_FACT_CLUSTER_X>},
    {"shared_bytes", kCuda | kCpu, shared_bytes},
    {"static_shared_bytes", kCuda, fact<KERNTAP_FACT_STATIC_SHARED_BYTES>},
    {"dynamic_shared_bytes", kCuda, fact<KERNTAP_FACT_DYNAMIC_SHARED_BYTES>},
    {"registers", kCuda, fact<KERNTAP_FACT_REGISTERS>},
    {"local_bytes", kCuda, fact<KERNTAP_FACT_PRIVATE_BYTES>},
    {"queue", kOpenCl | kCpu, fact<KERNTAP_FACT_STREAM>},
    {"out_of_order", kOpenCl, KERNTAP_GET(launch.fact(KERNTAP_FACT_OUT_OF_ORDER).has_value())},
    {"global", kOpenCl, extents<KERNTAP_FACT_GRID_X>},
    {"local", kOpenCl, extents<KERNTAP_FACT_BLOCK_X>},
    {"offset", kOpenCl, offset},
    {"max_group_size", kOpenCl, fact<KERNTAP_FACT_MAX_GROUP_SIZE>},
    {"required_group_size", kOpenCl, extents<KERNTAP_FACT_REQUIRED_GROUP_X>},
    {"local_memory_bytes", kOpenCl, fact<KERNTAP_FACT_GROUP_MEMORY_BYTES>},
    {"preferred_multiple", kOpenCl, fact<KERNTAP_FACT_PREFERRED_MULTIPLE>},
    {"private_memory_bytes", kOpenCl, fact<KERNTAP_FACT_PRIVATE_BYTES>},
    {"direction", kAll, KERNTAP_GET(read::direction_name(launch.fact(KERNTAP_FACT_DIRECTION)))},
    {"bytes", kAll, KERNTAP_GET(launch.bytes())},
    {"m", kAll, KERNTAP_GET(launch.stated().m())},
    {"n", kAll, KERNTAP_GET(launch.stated().n())},
    {"k", kAll, KERNTAP_GET(launch.stated().k())},
    {"batch", kAll, fact<KERNTAP_FACT_BATCH>},
    {"transposes", kAll,
     KERNTAP_GET(text_or_null(transposes_text(launch.fact(KERNTAP_FACT_TRANSPOSES))))},
    {"types", kAll, text<KERNTAP_FACT_TYPES>},
    {"flops", kAll, KERNTAP_GET(launch.flops())},
    {"stated_flops", kAll, KERNTAP_GET(launch.stated().flops())},
    {"library", kAll, text<KERNTAP_FACT_LIBRARY>},
    {"level", kCpu, KERNTAP_GET(launch.level)},
    {"group", kAll, KERNTAP_GET(text_or_null(launch.group))},
    {"range", kAll, KERNTAP_GET(launch.range ? Value(launch.range->text()) : Value())},
    {"work", kAll, KERNTAP_GET(launch.work ? Value(launch.work->definition->name) : Value())},
    {"work_id", kAll, KERNTAP_GET(launch.work ? Value(launch.work->id) : Value())},
    {"parent", kAll, KERNTAP_GET(launch.parent)},
    {"deps", kAll, KERNTAP_GET(list_of(launch.deps))},
    {"dumps", kAll, KERNTAP_GET(launch.dumps ? list_of(*launch.dumps) : List())},
    {"args", kAll, arguments},
    {"site", kAll, nullptr},
    {"stack", kAll, nullptr},
    {"expression", kAll, text<KERNTAP_FACT_EXPRESSION>},
    {"height", kAll, fact<KERNTAP_FACT_HEIGHT>},
    {"cut", kAll, KERNTAP_GET(read::cut_name(launch.fact(KERNTAP_FACT_CUT)))},
    {"rank", kAll, KERNTAP_GET(launch.process->rank())},
    {"build", kAll, KERNTAP_GET(text_or_null(launch.kernel().build()))},
});

#undef KERNTAP_GET

}  // namespace

Record launch_record(const Launch& launch, Names names, read::CallSites& sites) {
  const std::vector<read::Site>& stack = sites.of(launch);
  Record record;
  record.reserve(kKeys.size());
  for (const Key& key : kKeys) {
    if (key.name == "name") {
      record.push_back({key.name, long_name(launch.kernel(), names)});
    } else if (key.name == "site") {
      record.push_back({key.name, stack.empty() ? Value() : site_record(stack.front())});
    } else if (key.name == "stack") {
      record.push_back({key.name, stack.empty() ? Value() : records_of(stack, site_record)});
    } else if ((key.backends >> launch.kernel().backend & 1) != 0) {
      record.push_back({key.name, key.get(launch)});
    }
  }
  return record;
}

Columns launch_columns() {
  static const auto columns = [] {
    std::array<std::string_view, kKeys.size()> names;
    std::ranges::transform(kKeys, names.begin(), &Key::name);
    return names;
  }();
  return columns;
}

}  // namespace kerntap::tool
