#include "run/sampler/stacks/unwinder.hpp"

#include <array>
#include <cstring>
#include <ranges>
#include <string_view>

#include "format/layout.hpp"

namespace kerntap::sampler {
namespace {

using namespace std::string_view_literals;

constexpr uintptr_t kWordBytes = sizeof(uintptr_t);

/// The signed 32 bits at the beginning of `bytes`, ready to be added to an address.
uintptr_t displacement_in(std::string_view bytes) {
  int32_t value = 0;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return static_cast<uintptr_t>(intptr_t{value});
}

/// How much the first `sub rsp, N` in `code` takes, or 0 if there is none.
uintptr_t bytes_of_locals(std::string_view code) {
  for (; code.size() >= 7; code.remove_prefix(1)) {
    if (code.starts_with("\x48\x81\xec"sv)) {
      return displacement_in(code.substr(3));
    }
    // GCC takes 128 bytes by adding -128, which is shorter.
    if (code.starts_with("\x48\x83\xec"sv) || code.starts_with("\x48\x83\xc4\x80"sv)) {
      return static_cast<uint8_t>(code[3]);
    }
  }
  return 0;
}

/// Whether `code` ends in a call through a register or through memory. Such a call is the byte 0xff
/// and a ModRM byte with the operation 2, and the latter says how many more bytes follow.
bool ends_in_indirect_call(std::string_view code) {
  for (size_t length = 2; length <= code.size(); ++length) {
    const std::string_view call = code.substr(code.size() - length);
    const auto modrm = static_cast<uint8_t>(call[1]);
    const size_t mode = modrm >> 6;
    const bool has_index = mode != 3 && (modrm & 7) == 4;
    const bool has_no_base = mode == 0 && ((has_index && length > 2 ? call[2] : modrm) & 7) == 5;
    const size_t displacement = mode == 2 || has_no_base ? 4 : mode % 3;
    if (call[0] == '\xff' && ((modrm >> 3) & 7) == 2 &&
        length == 2 + (has_index ? 1 : 0) + displacement) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Unwinder::unwind(const Registers& registers, const StackReader& stack, uintptr_t end,
                      uintptr_t end_bytes) {
  memory_.renew();
  for (int tries = 0; tries == 0 || (tries == 1 && code_.is_outdated()); ++tries) {
    code_.begin_stack();
    frames_.clear();
    Registers now = registers;
    while (frames_.size() < format::kMaxStackFrames && now.instruction - end >= end_bytes) {
      const CodeMap::Region* region = code_.region_at(now.instruction);
      if (region == nullptr) {
        break;
      }
      // Of a library's frames, only the one that was called from outside says anything to the user.
      if (region->is_library && !frames_.empty() && frames_.back().region == region) {
        frames_.pop_back();
      }
      frames_.push_back({region, now.instruction});
      if (!step_out(*region, now, stack)) {
        break;
      }
    }
  }
}

bool Unwinder::step_out(const CodeMap::Region& region, Registers& registers,
                        const StackReader& stack) {
  const FrameRule rule = region.table->rule_at(registers.instruction - region.bias);
  std::optional<uintptr_t> top;
  if (rule.base == FrameRule::Base::kStackPointer) {
    top = registers.stack_pointer + static_cast<uintptr_t>(rule.top);
  } else if (rule.base == FrameRule::Base::kFramePointer) {
    top = registers.frame_pointer ? *registers.frame_pointer + static_cast<uintptr_t>(rule.top)
                                  : find_top(region, rule, registers, stack);
  } else if (frames_.size() == 1 &&
             call_before(stack(registers.stack_pointer).value_or(0), 0) != CallBefore::kNone) {
    // Code without a rule often has no frame either, like the C library's call that starts a child.
    top = registers.stack_pointer + kWordBytes;
  }
  const std::optional<uintptr_t> return_address =
      top && *top > registers.stack_pointer ? stack(*top - kWordBytes) : std::nullopt;
  if (!top || !return_address || *return_address == 0) {
    return false;
  }
  // At a function's end, the rule may still name a place from which the register has been popped.
  if (rule.saved_frame_pointer != 0 && *top - rule.saved_frame_pointer >= registers.stack_pointer) {
    registers.frame_pointer = stack(*top - rule.saved_frame_pointer);
  }
  registers.stack_pointer = *top;
  registers.instruction = *return_address - 1;
  return true;
}

std::optional<uintptr_t> Unwinder::find_top(const CodeMap::Region& region, const FrameRule& rule,
                                            const Registers& registers, const StackReader& stack) {
  constexpr uintptr_t kLargestSearch = uintptr_t{64} << 10;
  const auto prologue = region.table->prologue_before(registers.instruction - region.bias);
  if (!prologue) {
    return std::nullopt;
  }
  const uintptr_t function = region.bias + prologue->begin;
  const auto call_below = [&](uintptr_t top) {
    return call_before(stack(top - kWordBytes).value_or(0), function);
  };
  std::array<char, 64> code{};
  memory_.read(region.bias + prologue->end, code.data(), code.size());
  const uintptr_t least = registers.stack_pointer + std::max(rule.saved_bytes, 2 * kWordBytes);
  const uintptr_t expected = least + bytes_of_locals({code.data(), code.size()});
  const CallBefore expected_call = call_below(expected);
  if (expected_call >= CallBefore::kThroughPointer) {
    return expected;
  }
  // The frame has grown since, as with alloca. Its variables may hold the return addresses of calls
  // that are long over, so only a call of this very function is believed.
  for (const uintptr_t start : {expected, least}) {
    for (uintptr_t top = start; top - start < kLargestSearch && stack(top - kWordBytes);
         top += kWordBytes) {
      if (top % (2 * kWordBytes) == 0 && call_below(top) == CallBefore::kOfFunction) {
        return top;
      }
    }
  }
  // The function that was called may have jumped to this one.
  return expected_call == CallBefore::kOfAnother ? std::optional(expected) : std::nullopt;
}

Unwinder::CallBefore Unwinder::call_before(uintptr_t word, uintptr_t function) {
  std::array<char, 7> bytes{};
  if (!code_.holds_code(word) || !memory_.read(word - bytes.size(), bytes.data(), bytes.size())) {
    return CallBefore::kNone;
  }
  const std::string_view code(bytes.data(), bytes.size());
  if (const uintptr_t target = word + displacement_in(code.substr(3));
      code[2] == '\xe8' && code_.holds_code(target)) {
    return target == function || through_stub(target) == function ? CallBefore::kOfFunction
                                                                  : CallBefore::kOfAnother;
  }
  return ends_in_indirect_call(code) ? CallBefore::kThroughPointer : CallBefore::kNone;
}

uintptr_t Unwinder::through_stub(uintptr_t target) {
  constexpr size_t kJumpBytes = 6;
  const auto bytes = memory_.get<std::array<char, 11>>(target);
  const std::string_view code(bytes.data(), bytes.size());
  // The jump through the table may follow an `endbr64`, and have the prefix `bnd`.
  size_t at = code.starts_with("\xf3\x0f\x1e\xfa"sv) ? 4 : 0;
  at += code[at] == '\xf2' ? 1 : 0;
  return code.substr(at).starts_with("\xff\x25"sv)
             ? memory_.get<uintptr_t>(target + at + kJumpBytes +
                                      displacement_in(code.substr(at + 2)))
             : target;
}

uint64_t Unwinder::define(uint64_t caller) {
  for (const auto& [region, address] : frames_ | std::views::reverse) {
    // The vDSO has no file in which a reader could look it up.
    if (region->path.starts_with('/')) {
      caller = writer_.call({.caller = caller,
                             .module = writer_.module({region->path, region->table->build_id()}),
                             .address = address - region->bias});
    }
  }
  return caller;
}

}  // namespace kerntap::sampler
