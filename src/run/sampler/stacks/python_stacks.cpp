#include "run/sampler/stacks/python_stacks.hpp"

#include <algorithm>
#include <ranges>

#include "format/python/objects.hpp"

namespace kerntap::sampler {
namespace {

using format::LiveThreads;
using format::python::Objects;

/// A stack is followed this far, which is past Python's usual limit on recursion.
constexpr size_t kDeepestWalk = 4096;

}  // namespace

bool PythonStacks::choose_layout() {
  if (python_ != head_.python) {
    python_ = head_.python;
    layout_ = format::python::layout_of(python_.minor_version, python_.is_free_threaded != 0)
                  .value_or(format::python::Layout());
    codes_.clear();
  }
  return layout_.minor_version != 0;
}

std::optional<uint64_t> PythonStacks::read(const LiveThreads::Thread& thread,
                                           MemorySnapshot& memory) {
  constexpr int kMostWalks = 4;
  if (thread.python_state == 0 || !choose_layout()) {
    return 0;
  }
  bool has_earlier = false;
  for (int walks = 0; walks < kMostWalks; ++walks) {
    if (!walk(thread, memory, later_)) {
      continue;
    }
    if (has_earlier) {
      auto [other, own] =
          std::ranges::mismatch(earlier_ | std::views::reverse, later_ | std::views::reverse);
      if (other != earlier_.rend() && own != later_.rend() && other->address == own->address &&
          other->code == own->code) {
        ++own;
      }
      if (own != later_.rbegin() || (later_.empty() && earlier_.empty())) {
        return define({own.base(), later_.end()}, memory.source());
      }
    }
    std::swap(earlier_, later_);
    has_earlier = true;
  }
  return std::nullopt;
}

bool PythonStacks::walk(const LiveThreads::Thread& thread, MemorySnapshot& memory,
                        std::vector<SeenFrame>& frames) const {
  const Objects objects(layout_, python_, memory);
  memory.renew();
  frames.clear();
  if (objects.field(thread.python_state, layout_.thread_id) != thread.pthread) {
    return true;  // The state has been freed, and may now be another thread's.
  }
  uintptr_t frame = objects.top_frame(thread.python_state);
  for (size_t depth = 0; frame != 0 && depth < kDeepestWalk; ++depth) {
    if (!objects.is_internal(frame)) {
      frames.push_back({frame, objects.code_of(frame), objects.offset_in(frame)});
    }
    frame = objects.field(frame, layout_.previous);
  }
  return !memory.has_failed();
}

std::optional<uint64_t> PythonStacks::define(std::span<const SeenFrame> frames,
                                             const RemoteMemory& memory) {
  uint64_t call = 0;
  for (const SeenFrame& frame :
       frames.first(std::min(frames.size(), format::kMaxStackFrames)) | std::views::reverse) {
    Code* code = code_at(frame.code, memory);
    if (code == nullptr) {
      // The frame ended while it was read. Those around it still say where the thread was.
      return call != 0 ? std::optional(call) : std::nullopt;
    }
    const auto [line, is_new] = code->lines.try_emplace(frame.offset);
    if (const uint32_t number = is_new ? code->table.line_at(frame.offset) : 0; number != 0) {
      line->second = writer_.line({code->function, code->file, number});
    }
    if (line->second != 0) {
      call = writer_.call({.caller = call, .address = line->second});
    }
  }
  return call;
}

PythonStacks::Code* PythonStacks::code_at(uintptr_t address, const RemoteMemory& memory) {
  constexpr size_t kMostCodes = size_t{1} << 14;
  const size_t bucket = LiveThreads::bucket_of(address);
  const uint16_t frees = head_.code_frees.at(bucket);
  if (const auto known = codes_.find(address); known != codes_.end() &&
                                               known->second.frees == frees &&
                                               known->second.cell_count == head_.cell_count) {
    return &known->second;
  }
  const Objects objects(layout_, python_, memory);
  if (!objects.is_code(address)) {
    return nullptr;
  }
  Code code{.frees = frees,
            .cell_count = head_.cell_count,
            .function = objects.function_of(address),
            .file = name_of_file(objects.file_of(address), memory),
            .table = objects.line_table_of(address)};
  // If it was freed meanwhile, those may be any of the program's strings, which must not get into
  // the trace.
  uint16_t frees_now = 0;
  if (!memory.read(list_ + offsetof(LiveThreads::Head, code_frees) + (bucket * sizeof frees),
                   &frees_now, sizeof frees_now) ||
      frees_now != frees) {
    return nullptr;
  }
  if (codes_.size() >= kMostCodes) {
    codes_.clear();
  }
  return &codes_.insert_or_assign(address, std::move(code)).first->second;
}

std::string PythonStacks::name_of_file(std::string path, const RemoteMemory& memory) {
  if (cell_count_ != head_.cell_count) {
    cell_count_ = head_.cell_count;
    cells_.resize(std::min(cell_count_, LiveThreads::kMostCells));
    memory.read(list_ + offsetof(LiveThreads, cells), cells_.data(),
                cells_.size() * sizeof(LiveThreads::Cell));
  }
  // A cell that is run again keeps its path, and gets a higher number.
  const uint64_t hash = LiveThreads::Cell::hash_of(path);
  int64_t number = 0;
  for (const LiveThreads::Cell& cell : cells_) {
    number = cell.path_hash == hash ? std::max(number, cell.number) : number;
  }
  return number != 0 ? LiveThreads::Cell::name_of(number) : std::move(path);
}

LiveThreads::Thread PythonStacks::find_main_thread(const LiveThreads::Thread& other,
                                                   std::span<const LiveThreads::Thread> listed,
                                                   const RemoteMemory& memory) {
  constexpr size_t kNextState = 8;
  constexpr int kFirstWithTids = 11;
  if (!choose_layout()) {
    return {};
  }
  const size_t thread_id = layout_.thread_id;
  if (memory.get<uint64_t>(other.python_state + thread_id) != other.pthread) {
    return {};
  }
  // An interpreter lists its threads from the newest to the one that started it.
  uintptr_t oldest = other.python_state;
  for (size_t left = kDeepestWalk; left > 0; --left) {
    const auto next = memory.get<uintptr_t>(oldest + kNextState);
    if (next == 0) {
      break;
    }
    oldest = next;
  }
  const auto [pthread, tid] = memory.get<std::array<uint64_t, 2>>(oldest + thread_id);
  const bool is_main =
      python_.minor_version >= kFirstWithTids
          ? std::cmp_equal(tid, memory.tid())
          : std::ranges::count(listed, pthread, &LiveThreads::Thread::pthread) == 0;
  return is_main ? LiveThreads::Thread{.pthread = pthread, .python_state = oldest}
                 : LiveThreads::Thread();
}

}  // namespace kerntap::sampler
