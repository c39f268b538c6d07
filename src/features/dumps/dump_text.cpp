// Puts dumps into words: their values, where they came from, and the mistakes in calls of dump.
#include <fmt/format.h>

#include <map>

#include "features/common/process_text.hpp"
#include "features/dumps/dumps.hpp"
#include "features/log/log.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using read::DumpValue;

std::string real_text(const DumpValue& value, bool hex) {
  if (hex) {
    return fmt::format("0x{:0{}x}", value.bits, KERNTAP_TYPE_BITS(value.type) / 4);
  }
  if (value.is_integer()) {
    return fmt::format("{}{}", value.is_negative() ? "-" : "", value.magnitude());
  }
  if (value.is_nan()) {
    return "nan";
  }
  const long double number = value.number().real();
  return value.type == KERNTAP_TYPE_FLOAT64 ? fmt::to_string(static_cast<double>(number))
                                            : fmt::to_string(static_cast<float>(number));
}

Value real_value(const DumpValue& value, bool hex) {
  if (hex || (value.is_integer() && KERNTAP_TYPE_BITS(value.type) > 64)) {
    return real_text(value, hex);
  }
  if (!value.is_integer()) {
    return static_cast<double>(value.number().real());
  }
  const auto magnitude = static_cast<uint64_t>(value.magnitude());
  return value.is_negative() ? Value(static_cast<int64_t>(0 - magnitude)) : Value(magnitude);
}

}  // namespace

std::string value_text(const DumpValue& value, bool hex) {
  if (!value.is_complex()) {
    return real_text(value, hex);
  }
  const std::string imaginary = real_text(value.part(1), hex);
  return real_text(value.part(0), hex) + (imaginary.starts_with('-') ? "" : "+") + imaginary + 'i';
}

Value value_of(const DumpValue& value, bool hex) {
  return value.is_complex() ? List{real_value(value.part(0), hex), real_value(value.part(1), hex)}
                            : real_value(value, hex);
}

std::string_view kind_name(kerntap_dump_kind kind) {
  return std::array{"fragment", "tile", "host"}.at(kind - KERNTAP_DUMP_FRAGMENT);
}

std::string source_text(std::string_view file, uint32_t line) {
  return file.empty() ? fmt::format("line {}", line) : fmt::format("{}:{}", printable(file), line);
}

std::string origin_text(const DumpRow& row) {
  const DumpOrigin& origin = *row.origin;
  if (!origin.id()) {
    return fmt::format("{} of {}",
                       row.site->kind == KERNTAP_DUMP_HOST ? "the host" : "an unknown launch",
                       process_text(*origin.process));
  }
  const std::string text = "launch " + id_text(origin.launch);
  return origin.kernel != nullptr
             ? fmt::format("{} ({})", text, elide(printable(origin.kernel->label()), 60))
             : text;
}

std::string pass_text(const DumpRow& row) {
  std::string text = fmt::format("{}, pass {}", origin_text(row), row.pass);
  if (row.site->kind != KERNTAP_DUMP_HOST) {
    text += fmt::format(", block {}", row.block);
    const bool is_flat = row.grid_y <= 1 && row.block < row.grid_x;
    text += is_flat ? "" : fmt::format(" ({})", fmt::join(row.block_index(), ","));
  }
  return text;
}

std::string mistake_text(const read::DumpMistake& mistake) {
#define KERNTAP_ROW(context, name, number, text) {number, text},
  static const std::map<int64_t, std::string_view> subjects = {
      KERNTAP_DUMP_SUBJECTS(KERNTAP_ROW, 0)};
#undef KERNTAP_ROW
  const auto& [subject, given, low, high] = mistake.what;
  std::string cause = fmt::format("{} is {}; it must be from {} to {}",
                                  subjects.contains(subject) ? subjects.at(subject) : "an option",
                                  given, low, high);
  if (subject == KERNTAP_DUMP_BAD_POINTER) {
    cause = fmt::format("the pointer is null; it must point to 1 to {} elements", high);
  } else if (subject == KERNTAP_DUMP_BAD_TYPE) {
    cause = fmt::format("the type is {}; it must be a kerntap_type", given);
  } else if (subject == KERNTAP_DUMP_BAD_BYSTANDER) {
    cause = fmt::format(
        "thread {} is to dump the tile, and did not make the call; name one that does, such as "
        "thread {}",
        low, given);
  }
  return fmt::format("Dump {} at {}: {}.", printable(mistake.label),
                     source_text(mistake.file, mistake.line), cause);
}

}  // namespace kerntap::tool
