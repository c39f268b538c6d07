// Moves pointers between the program's addresses and a replay's.
//
// A replay gives CUDA's memory the addresses that it had in the program. But nobody can choose the
// address of a module's variable, of a function, or of OpenCL's shared virtual memory. So every
// aligned word that points into one of those is changed on its way to the device, and changed back
// before it is compared.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "format/captures/blocks.hpp"

namespace kerntap::replay {

class Translation {
 public:
  /// The address just past the end moves too, since a pointer to an array's end is common.
  void add(uint64_t program_address, uint64_t replay_address, uint64_t bytes) {
    if (program_address != replay_address) {
      insert(to_replay_, {program_address, replay_address, bytes});
      insert(to_program_, {replay_address, program_address, bytes});
    }
  }

  // These return whether they have changed any word, which only some callers need to know.
  // NOLINTBEGIN(modernize-use-nodiscard)
  bool to_replay(std::span<char> bytes) const { return apply(to_replay_, bytes); }
  bool to_program(std::span<char> bytes) const { return apply(to_program_, bytes); }
  // NOLINTEND(modernize-use-nodiscard)

 private:
  struct Move {
    uint64_t from;
    uint64_t to;
    uint64_t bytes;
  };

  static void insert(std::vector<Move>& moves, const Move& move) {
    moves.insert(std::ranges::upper_bound(moves, move.from, {}, &Move::from), move);
  }

  static bool apply(const std::vector<Move>& moves, std::span<char> bytes) {
    if (moves.empty()) {
      return false;
    }
    const uint64_t lowest = moves.front().from;
    const uint64_t span = moves.back().from + moves.back().bytes - lowest;
    bool has_changed = false;
    capture::for_each_word(capture::view_of(bytes), [&](size_t offset, uint64_t word) {
      if (word - lowest > span) [[likely]] {
        return;
      }
      const Move& move = *std::prev(std::ranges::upper_bound(moves, word, {}, &Move::from));
      if (word - move.from <= move.bytes) {
        word += move.to - move.from;
        std::memcpy(&bytes[offset], &word, sizeof word);
        has_changed = true;
      }
    });
    return has_changed;
  }

  std::vector<Move> to_replay_;
  std::vector<Move> to_program_;
};

}  // namespace kerntap::replay
