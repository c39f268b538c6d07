#include "export/perfetto/slices.hpp"

#include <algorithm>

#include "features/common/argument_value.hpp"
#include "features/common/shape_text.hpp"
#include "output/shown_table.hpp"

namespace kerntap::tool::perfetto {
namespace {

constexpr size_t kDescriptions = 1021;

/// In the order of Slices::Key.
constexpr std::array kKeyNames = {"id",   "arguments", "geometry", "expression",  "cut",    "m",
                                  "n",    "k",         "flops",    "bytes",       "status", "error",
                                  "work", "group",     "options",  "stated_flops"};

}  // namespace

Slices::Slices(Packets& packets, const read::Trace& trace)
    : packets_(packets),
      attributes_(attribute_columns(trace)),
      described_(kDescriptions),
      held_(kHeldLaunches) {
  static_assert(kKeyNames.size() == kKeys);
  std::ranges::transform(kKeyNames, keys_.begin(), [&packets](const char* name) {
    return packets.intern(Table::kKeys, name);
  });
}

void Slices::add_name(EventFields& fields, const std::string& name, const std::string& category) {
  const uint64_t category_number = packets_.intern(Table::kCategories, category);
  fields.name(packets_.intern(Table::kNames, name), category_number);
}

void Slices::add_text(EventFields& fields, Key key, const std::string* text) {
  if (text != nullptr && !text->empty()) {
    fields.add_text(keys_[key], packets_.intern(Table::kValues, *text));
  }
}

void Slices::add_amounts(EventFields& fields, const read::Amounts& amounts,
                         const read::OwnedAmounts* claim) {
  for (const auto& [key, count] : {std::pair(kM, amounts.m()),
                                   {kN, amounts.n()},
                                   {kK, amounts.k()},
                                   {kBytes, claim != nullptr ? claim->bytes() : std::nullopt}}) {
    if (count) {
      fields.add_count(keys_[key], *count);
    }
  }
  const std::optional<double> counted = claim != nullptr ? claim->flops() : std::nullopt;
  if (const std::optional<double> flops = counted ? counted : amounts.flops()) {
    fields.add_real(keys_[counted ? kFlops : kStatedFlops], *flops);
  }
}

const Slices::SharedFields& Slices::describe(const read::Launch& launch) {
  const auto address = [](const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  SharedFields& known = described_[(address(launch.description.get()) +
                                    address(launch.arguments.get()) + address(launch.definition)) %
                                   kDescriptions];
  if (known.description == launch.description && known.arguments == launch.arguments &&
      known.kernel == launch.definition) {
    return known;
  }
  known = {launch.description, launch.arguments, launch.definition, {}, {}};
  const read::Kernel& kernel = launch.kernel();
  EventFields call(known.call_fields);
  const std::string name = kernel.label();
  add_name(call, name, "call");
  EventFields fields(known.fields);
  add_name(fields, name, std::string(read::name_of(kernel.kind)));
  std::string arguments;
  for (const read::Argument& argument :
       read::arguments_of(launch).value_or(std::vector<read::Argument>())) {
    arguments += (arguments.empty() ? "" : ", ") + argument_text(argument);
  }
  const std::string geometry = geometry_text(launch.extents(KERNTAP_FACT_GRID_X),
                                             launch.extents(KERNTAP_FACT_BLOCK_X), kernel.backend);
  const std::string cut(read::cut_name(launch.fact(KERNTAP_FACT_CUT)).value_or(""));
  add_text(fields, kArguments, &arguments);
  add_text(fields, kGeometry, &geometry);
  add_text(fields, kExpression, launch.text(KERNTAP_FACT_EXPRESSION));
  add_text(fields, kCut, &cut);
  return known;
}

void Slices::add_attributes(EventFields& fields, const read::Launch& launch) {
  for (const Column<read::Launch>& attribute : attributes_) {
    const Value value = attribute.value(&launch);
    if (value.is_null()) {
      continue;
    }
    const uint64_t key = packets_.intern(Table::kKeys, std::string(attribute.key));
    if (const auto* count = std::get_if<uint64_t>(&value.variant())) {
      fields.add_count(key, *count);
    } else if (const std::optional<double> number = value.number()) {
      fields.add_real(key, *number);
    } else {
      fields.add_text(key, packets_.intern(Table::kValues, text_in_unit(value, attribute.unit)));
    }
  }
}

void Slices::add(const read::Launch& launch, Tracks& tracks) {
  const SharedFields& described = describe(launch);
  HeldSlice& held = held_[launch.id % kHeldLaunches];
  write(held);
  held.track = tracks.of_launch(launch);
  held.begin_ns = launch.start_ns.value_or(launch.recorded_ns);
  held.duration_ns = launch.start_ns ? launch.duration_ns.value_or(0) : 0;
  held.fields = described.fields;
  EventFields fields(held.fields);
  fields.add_count(keys_[kId], launch.id);
  if (launch.kernel().kind != KERNTAP_KIND_KERNEL) {
    if (const auto bytes = launch.bytes()) {
      fields.add_count(keys_[kBytes], *bytes);
    }
  } else if (!launch.stated().empty()) {
    add_amounts(fields, launch.stated(), launch.claim());
  }
  if (launch.status != read::Status::kDone) {
    const std::string status(read::name_of(launch.status));
    add_text(fields, kStatus, &status);
    add_text(fields, kError, &launch.error);
  }
  add_text(fields, kWork, launch.work ? &launch.work->definition->name : nullptr);
  add_text(fields, kGroup, launch.group);
  add_attributes(fields, launch);

  if (launch.host_ns() && !launch.is_on_its_thread()) {
    call_ = described.call_fields;
    EventFields(call_).start_flow(++flows_);
    fields.end_flow(flows_);
    packets_.instant(tracks.of_thread(launch.recorded_tid), launch.recorded_ns, call_);
  }
  for (const uint64_t dependency : launch.deps) {
    if (HeldSlice& before = held_[dependency % kHeldLaunches];
        before.id == dependency && dependency != 0) {
      EventFields(before.fields).start_flow(++flows_);
      fields.end_flow(flows_);
    } else {
      ++missing_arrows_;
    }
  }
  held.id = launch.id;
}

void Slices::add(const read::RangeSpan& span, Tracks& tracks) {
  std::string bytes;
  EventFields fields(bytes);
  add_name(fields, span.path->name, "range");
  add_amounts(fields, span.claim.stated, &span.claim);
  add_text(fields, kGroup, span.group);
  const std::string status = span.duration_ns ? "" : "unknown";
  add_text(fields, kStatus, &status);
  packets_.slice(tracks.of_range(span), span.begin_ns, span.duration_ns.value_or(0), bytes);
}

void Slices::add(const read::Build& build, Tracks& tracks) {
  std::string bytes;
  EventFields fields(bytes);
  add_name(fields, build.kernels.empty() ? build.function : build.kernels, "build");
  add_text(fields, kOptions, &build.options);
  add_text(fields, kError, &build.error);
  packets_.slice(tracks.of_build(build), build.start_ns, build.duration_ns, bytes);
}

void Slices::write(HeldSlice& held) {
  if (std::exchange(held.id, 0) != 0) {
    packets_.slice(held.track, held.begin_ns, held.duration_ns, held.fields);
  }
}

void Slices::flush() {
  // Where times are equal, Perfetto nests slices in the file's order.
  std::vector<HeldSlice*> rest;
  for (HeldSlice& held : held_) {
    rest.resize(rest.size() + (held.id != 0 ? 1 : 0), &held);
  }
  std::ranges::sort(rest, {}, &HeldSlice::id);
  for (HeldSlice* held : rest) {
    write(*held);
  }
}

}  // namespace kerntap::tool::perfetto
