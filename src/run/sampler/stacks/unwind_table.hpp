// What a program's or library's file says about finding the caller of each of its instructions.
#pragma once

#include <elf.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

struct Elf;
struct Dwarf_CFI_s;

namespace kerntap::sampler {

/// How to find the top of a frame on x86-64. The return address lies just below that.
struct FrameRule {
  /// The register from which the top is counted. It is kUnknown for the outermost frame, for code
  /// without a table, and for the rare frame that needs more than an offset.
  enum class Base : uint8_t { kUnknown, kStackPointer, kFramePointer };

  Base base = Base::kUnknown;
  int64_t top = 0;
  /// How far below the top the caller's frame pointer is kept, or 0 if it is still in the register.
  uint64_t saved_frame_pointer = 0;
  uint64_t saved_bytes = 0;  ///< How far below the top the lowest saved register is.
  /// The instructions for which the rule holds.
  uint64_t begin = 0;
  uint64_t end = 0;
};

/// It reads the file's `.eh_frame` through libdw. All addresses are as the file numbers them.
class UnwindTable {
 public:
  /// Null if the file cannot be read, or if libdw is not installed.
  static std::shared_ptr<UnwindTable> of_file(const std::string& path);
  /// The same for a library that has no file, which is the kernel's vDSO.
  static std::shared_ptr<UnwindTable> of_image(std::string image);

  UnwindTable() = default;
  UnwindTable(const UnwindTable&) = delete;
  UnwindTable& operator=(const UnwindTable&) = delete;
  ~UnwindTable();

  FrameRule rule_at(uint64_t address);

  /// The bounds of the instructions with which a function sets up its frame pointer.
  struct Prologue {
    uint64_t begin;
    uint64_t end;
  };
  /// `address` is in a function whose frame is counted from its frame pointer.
  std::optional<Prologue> prologue_before(uint64_t address);

  /// The address of the code that lies at `offset` in the file, where a mapping begins.
  [[nodiscard]] std::optional<uint64_t> address_of_code(uint64_t offset) const;

  /// The file's first bytes, which include its build id, and their address.
  [[nodiscard]] const std::string& head() const { return head_; }
  [[nodiscard]] uint64_t head_address() const { return segments_.front().p_vaddr; }

  [[nodiscard]] const std::string& build_id() const { return build_id_; }

 private:
  /// Returns false if `elf_` is no program or library.
  bool read_headers();
  [[nodiscard]] FrameRule read_rule(uint64_t address) const;

  std::string image_;
  Elf* elf_ = nullptr;
  Dwarf_CFI_s* frames_ = nullptr;
  std::vector<Elf64_Phdr> segments_;  ///< Those that are loaded. There is at least one.
  std::string head_;
  std::string build_id_;
  std::unordered_map<uint64_t, FrameRule> rules_;
};

}  // namespace kerntap::sampler
