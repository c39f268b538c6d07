#include "run/sampler/stacks/unwind_table.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "read/file/file.hpp"
#include "read/symbols/libdw.hpp"

namespace kerntap::sampler {
namespace {

// DWARF's numbers for the registers of x86-64.
constexpr int kRbp = 6;
constexpr int kRsp = 7;
constexpr int kReturnAddress = 16;
constexpr std::array kCalleeSaved = {3, kRbp, 12, 13, 14, 15};

/// How far below the top of its frame a register is kept, or 0 if it is not kept there.
uint64_t depth_of_register(Dwarf_Frame* frame, int number) {
  static const auto frame_register = KERNTAP_DW(dwarf_frame_register);
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  const bool is_at_offset = frame_register(frame, number, room.data(), &steps, &count) == 0 &&
                            count == 2 && steps[0].atom == DW_OP_call_frame_cfa &&
                            steps[1].atom == DW_OP_plus_uconst;
  return is_at_offset ? 0 - steps[1].number : 0;
}

bool has_libelf() {
  return read::libdw() != nullptr && KERNTAP_DW(elf_version)(EV_CURRENT) != EV_NONE;
}

}  // namespace

std::shared_ptr<UnwindTable> UnwindTable::of_file(const std::string& path) {
  const int file =
      has_libelf() && read::is_plain_file(path) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) {
    return nullptr;
  }
  auto table = std::make_shared<UnwindTable>();
  table->elf_ = KERNTAP_DW(elf_begin)(file, ELF_C_READ_MMAP, nullptr);
  const bool is_read = table->read_headers();
  KERNTAP_DW(elf_cntl)(table->elf_, ELF_C_FDDONE);
  close(file);
  return is_read ? table : nullptr;
}

std::shared_ptr<UnwindTable> UnwindTable::of_image(std::string image) {
  if (!has_libelf()) {
    return nullptr;
  }
  auto table = std::make_shared<UnwindTable>();
  table->image_ = std::move(image);
  table->elf_ = KERNTAP_DW(elf_memory)(table->image_.data(), table->image_.size());
  return table->read_headers() ? table : nullptr;
}

UnwindTable::~UnwindTable() {
  if (elf_ != nullptr) {
    KERNTAP_DW(dwarf_cfi_end)(frames_);
    KERNTAP_DW(elf_end)(elf_);
  }
}

bool UnwindTable::read_headers() {
  constexpr size_t kHeadBytes = 1024;
  size_t count = 0;
  const Elf64_Phdr* all = KERNTAP_DW(elf64_getphdr)(elf_);
  if (all == nullptr || KERNTAP_DW(elf_getphdrnum)(elf_, &count) != 0) {
    return false;
  }
  std::ranges::copy_if(std::span(all, count), std::back_inserter(segments_),
                       [](const Elf64_Phdr& segment) { return segment.p_type == PT_LOAD; });
  size_t size = 0;
  const char* bytes = KERNTAP_DW(elf_rawfile)(elf_, &size);
  if (bytes == nullptr || segments_.empty() || segments_.front().p_offset != 0) {
    return false;
  }
  head_.assign(bytes, std::min({size, kHeadBytes, segments_.front().p_filesz}));
  const void* id = nullptr;
  if (const ssize_t length = KERNTAP_DW(dwelf_elf_gnu_build_id)(elf_, &id); length > 0) {
    build_id_.assign(static_cast<const char*>(id), static_cast<size_t>(length));
  }
  frames_ = KERNTAP_DW(dwarf_getcfi_elf)(elf_);
  return true;
}

FrameRule UnwindTable::rule_at(uint64_t address) {
  constexpr size_t kMostRules = size_t{1} << 15;
  if (const auto known = rules_.find(address); known != rules_.end()) {
    return known->second;
  }
  if (rules_.size() >= kMostRules) {
    rules_.clear();
  }
  return rules_[address] = read_rule(address);
}

FrameRule UnwindTable::read_rule(uint64_t address) const {
  static const auto frame_at = KERNTAP_DW(dwarf_cfi_addrframe);
  static const auto frame_info = KERNTAP_DW(dwarf_frame_info);
  static const auto frame_top = KERNTAP_DW(dwarf_frame_cfa);
  FrameRule rule;
  Dwarf_Frame* frame = nullptr;
  if (frames_ == nullptr || frame_at(frames_, address, &frame) != 0) {
    return rule;
  }
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
  frame_info(frame, &rule.begin, &rule.end, nullptr);
  Dwarf_Op* top = nullptr;
  size_t count = 0;
  if (frame_top(frame, &top, &count) != 0 || count != 1 || top->atom != DW_OP_bregx ||
      (top->number != kRsp && top->number != kRbp) ||
      depth_of_register(frame, kReturnAddress) != sizeof(uintptr_t)) {
    return rule;
  }
  rule.base = top->number == kRsp ? FrameRule::Base::kStackPointer : FrameRule::Base::kFramePointer;
  rule.top = static_cast<int64_t>(top->number2);
  rule.saved_frame_pointer = depth_of_register(frame, kRbp);
  for (const int number : kCalleeSaved) {
    rule.saved_bytes = std::max(rule.saved_bytes, depth_of_register(frame, number));
  }
  return rule;
}

std::optional<UnwindTable::Prologue> UnwindTable::prologue_before(uint64_t address) {
  constexpr int kMostRulesInFunction = 256;
  // Only between `push rbp` and `mov rbp, rsp` is the top two words above the stack pointer.
  for (int step = 0; step < kMostRulesInFunction; ++step) {
    const FrameRule rule = rule_at(address);
    if (rule.base == FrameRule::Base::kUnknown || rule.begin == 0) {
      break;
    }
    address = rule.begin - 1;
    if (rule.base == FrameRule::Base::kStackPointer && rule.top == 2 * sizeof(uintptr_t)) {
      return Prologue{rule_at(address).begin, rule.end};
    }
  }
  return std::nullopt;
}

std::optional<uint64_t> UnwindTable::address_of_code(uint64_t offset) const {
  const auto page_bytes = static_cast<uint64_t>(getpagesize());
  for (const Elf64_Phdr& segment : segments_) {
    if ((segment.p_flags & PF_X) != 0 && offset + page_bytes > segment.p_offset &&
        offset < segment.p_offset + segment.p_filesz) {
      return segment.p_vaddr - segment.p_offset + offset;
    }
  }
  return std::nullopt;
}

}  // namespace kerntap::sampler
