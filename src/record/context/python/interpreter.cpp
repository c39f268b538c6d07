#include "record/context/python/interpreter.hpp"

#include <array>
#include <span>
#include <string_view>

namespace kerntap::record::python {
namespace {

/// Appends one character as UTF-8. If a file's name has a byte that is not valid UTF-8, Python
/// keeps it as a character from U+DC80 to U+DCFF. Such a character becomes the original byte again.
void append_utf8(std::string& text, uint32_t point) {
  if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
    text += static_cast<char>(point);
    return;
  }
  constexpr std::array<uint32_t, 4> kLeads = {0, 0xc0, 0xe0, 0xf0};
  size_t more = 1 + (point >= 0x800 ? 1 : 0) + (point >= 0x10000 ? 1 : 0);
  text += static_cast<char>(kLeads.at(more) | (point >> (6 * more)));
  while (more-- > 0) {
    text += static_cast<char>(0x80 | ((point >> (6 * more)) & 0x3f));
  }
}

/// A signed number in a line table. It has six bits in each byte, and its sign in the lowest bit.
int signed_number(std::span<const uint8_t> bytes) {
  uint32_t number = 0;
  for (size_t index = 0; index < bytes.size() && index < 5; ++index) {
    number |= (bytes[index] & 63U) << (6 * index);
    if ((bytes[index] & 64) == 0) {
      break;
    }
  }
  return static_cast<int>(number >> 1) * ((number & 1) != 0 ? -1 : 1);
}

/// Reads the line table of 3.11 and later. Each entry begins with the only byte of it that has the
/// high bit set. That byte holds the entry's form, and how many two-byte code units it covers.
int line_in_table(std::span<const uint8_t> table, int line, int offset) {
  constexpr int kSameLine = 10;  // The forms 10 to 12 add 0 to 2 lines, and those below add none.
  constexpr int kFirstLongForm = 13;
  constexpr int kNoLine = 15;
  for (size_t at = 0; at < table.size(); ++at) {
    if (table[at] < 0x80) {
      continue;
    }
    const int form = (table[at] >> 3) & 15;
    if (form >= kFirstLongForm && form != kNoLine) {
      line += signed_number(table.subspan(at + 1));
    } else if (form >= kSameLine && form != kNoLine) {
      line += form - kSameLine;
    }
    offset -= 2 * ((table[at] & 7) + 1);
    if (offset < 0) {
      return form == kNoLine ? 0 : line;
    }
  }
  return 0;
}

}  // namespace

bool Interpreter::runs_python_code(Frame frame) const {
  constexpr char kFirstInternalOwner = 3;
  return (layout_.owner == 0 || field<char>(frame, layout_.owner) < kFirstInternalOwner) &&
         code_of(frame) != nullptr && type_of(code_of(frame)) == api_.code_type;
}

int Interpreter::offset_in(Frame frame) const {
  constexpr size_t kBytecodeIn311 = 184;
  switch (layout_.minor_version) {
    case 9:
      return field<int>(frame, layout_.instruction);
    case 10:
      return 2 * field<int>(frame, layout_.instruction);
    case 11:
      return static_cast<int>(field<Object>(frame, layout_.instruction) -
                              (code_of(frame) + kBytecodeIn311));
    default:
      return api_.offset_in_frame(frame);
  }
}

uint32_t Interpreter::line_at(Object code, int offset) const {
  // In later versions, CPython's own function also reads state that a debugger's thread may change.
  if (layout_.minor_version < 11) {
    return static_cast<uint32_t>(std::max(api_.line_of_offset(code, offset), 0));
  }
  const auto* bytes = member<Object>(code, layout_.line_table);
  const std::span table(reinterpret_cast<const uint8_t*>(bytes + layout_.header_bytes + 16),
                        member<size_t>(bytes, 0));
  const int line = line_in_table(table, member<int>(code, layout_.first_line), offset);
  return static_cast<uint32_t>(std::max(line, 0));
}

Object Interpreter::self_of(Frame frame) const {
  return member<int>(code_of(frame), layout_.argument_count) > 0 ? argument(frame, 0) : nullptr;
}

std::string Interpreter::file_of(Object code) const {
  return text_of(member<Object>(code, layout_.file));
}

std::string Interpreter::function_of(Object code) const {
  return text_of(member<Object>(code, layout_.function));
}

std::string Interpreter::text_of(Object string) const {
  // A compact string has its characters after its header, which is shorter if they are all ASCII.
  const uint32_t state = type_of(string) == api_.string_type
                             ? member<uint32_t>(string, 16) >> layout_.string_kind_shift
                             : 0;
  const size_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  const size_t ascii_bytes = layout_.minor_version < 12 ? 32 : 24;
  const size_t other_bytes = layout_.minor_version < 12 ? 56 : 40;
  const char* next = string + layout_.header_bytes + (is_ascii ? ascii_bytes : other_bytes);
  std::string text;
  for (size_t left = is_compact ? member<size_t>(string, 0) : 0; left > 0; --left, next += width) {
    uint32_t point = 0;
    std::memcpy(&point, next, width);
    append_utf8(text, point);
  }
  return text;
}

void Interpreter::for_each_referent(Object object, int (*visit)(Object, void*), void* data) const {
  constexpr size_t kTraverse = 168;
  using Traverse = int (*)(Object, int (*)(Object, void*), void*);
  if (const auto traverse = member<Traverse>(type_of(object), kTraverse)) {
    traverse(object, visit, data);
  }
}

}  // namespace kerntap::record::python
