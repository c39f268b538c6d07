#include "array/cpu/walker.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace kerntap::fusion {
namespace {

/// This many elements of a few inputs fit in the first-level cache. Every block length divides it.
constexpr int64_t kGatheredLength = 1024;

/// Shorter rows are gathered together, since each would end in a block that is not full.
constexpr int64_t kLeastRowBlocks = 4;

template <typename Word>
Word word_at(const std::byte* place) {
  Word word;
  std::memcpy(&word, place, sizeof word);
  return word;
}

/// Sixteen bytes that hold the element over and over.
__m128i repeated(const std::byte* element, int64_t bytes) {
  switch (bytes) {
    case 1:
      return _mm_set1_epi8(word_at<char>(element));
    case 2:
      return _mm_set1_epi16(word_at<int16_t>(element));
    case 4:
      return _mm_set1_epi32(word_at<int32_t>(element));
    case 8:
      return _mm_set1_epi64x(word_at<int64_t>(element));
    default:
      return _mm_loadu_si128(reinterpret_cast<const __m128i*>(element));
  }
}

/// Repeats one element in a block of scratch memory, from place `first` or a little before it on.
/// Every row of an array may need this, so it writes whole cache lines.
void fill_block(const std::byte* element, int64_t each_bytes, int64_t first, int64_t block_length,
                std::byte* block) {
  const __m128i padding = repeated(element, each_bytes);
  for (int64_t at = (first * each_bytes) & -64; at < block_length * each_bytes; at += 64) {
    auto* line = reinterpret_cast<__m128i*>(block + at);
    line[0] = line[1] = line[2] = line[3] = padding;
  }
}

}  // namespace

void Walker::begin(const CpuWork& work) {
  work_ = &work;
  has_padded_ = false;
  streams_.resize(work.inputs.size() + work.outputs.size());
  provided_.resize(work.inputs.size());
}

std::byte* Walker::scratch(size_t stream, Use use, int64_t bytes) {
  const size_t index = (stream * kUses) + use;
  scratch_.resize(std::max(scratch_.size(), index + 1));
  std::vector<Line>& lines = scratch_[index];
  lines.resize(std::max(lines.size(), (static_cast<size_t>(bytes) / sizeof(Line)) + 1));
  return reinterpret_cast<std::byte*>(lines.data());
}

int64_t Walker::bytes_of(size_t stream) const {
  if (stream < work_->inputs.size()) {
    return work_->inputs[stream].each_bytes;
  }
  return work_->finish != nullptr ? work_->total_bytes
                                  : work_->outputs[stream - work_->inputs.size()].each_bytes;
}

void Walker::map(int64_t first, int64_t count) {
  for (size_t stream = work_->inputs.size(); const CpuWork::Sink& output : work_->outputs) {
    streams_[stream++] = {output.data + (first * output.each_bytes), -1};
  }
  cover(first, count);
}

void Walker::fold(int64_t first, int64_t count, Stream totals) {
  streams_.back() = totals;
  cover(first, count);
}

void Walker::cover(int64_t first, int64_t count) {
  for (int64_t done = 0;;) {
    const int64_t length = point_inputs(first + done, count - done);
    run(length);
    done += length;
    if (done == count) {
      std::ranges::fill(provided_, nullptr);
      return;
    }
    for (size_t stream = work_->inputs.size(); stream < streams_.size(); ++stream) {
      streams_[stream].data += (length & streams_[stream].mask) * bytes_of(stream);
    }
    for (size_t input = 0; input < provided_.size(); ++input) {
      provided_[input] += provided_[input] != nullptr ? length * bytes_of(input) : 0;
    }
  }
}

/// Returns for how many of the elements it has done so.
int64_t Walker::point_inputs(int64_t first, int64_t count) {
  const Layout& layout = work_->layout;
  const size_t last = layout.last();
  Strides coordinates{first};
  for (size_t axis = last; axis > 0; --axis) {
    coordinates[axis] = coordinates[0] % layout.sizes[axis];
    coordinates[0] /= layout.sizes[axis];
  }
  const int64_t in_row = layout.row_length() - coordinates[last];
  const bool is_in_row =
      count <= in_row || layout.row_length() >= kLeastRowBlocks * work_->block_length;
  const auto is_in_place = [&](const Source& input) {
    return input.data != nullptr && (input.is_dense || (is_in_row && input.strides[last] == 1));
  };
  const auto is_one_value = [&](const Source& input) {
    return is_in_row && !input.is_dense && input.strides[last] == 0;
  };
  const bool gathers = std::ranges::any_of(work_->inputs, [&](const Source& input) {
    return !is_in_place(input) && !is_one_value(input);
  });
  count = std::min({count, is_in_row ? in_row : count, gathers ? kGatheredLength : count});

  for (size_t index = 0; index < work_->inputs.size(); ++index) {
    const Source& input = work_->inputs[index];
    const int64_t place = input.is_dense ? first : place_at(input, layout, coordinates);
    Stream& stream = streams_[index] = {provided_[index], -1};
    if (stream.data != nullptr) {
      continue;
    }
    if (is_in_place(input)) {
      stream.data = const_cast<std::byte*>(input.data) + (place * input.each_bytes);
      continue;
    }
    stream.data = scratch(index, kGathered, kGatheredLength * input.each_bytes);
    if (is_one_value(input)) {
      stream.mask = 0;
      gather_run(input, place, 0, work_->block_length, stream.data);
    } else if (input.is_dense) {
      gather_run(input, place, 1, count, stream.data);
    } else {
      gather_rows(input, layout, coordinates, count, stream.data);
    }
  }
  return count;
}

void Walker::run(int64_t count) {
  const int64_t whole = count & -work_->block_length;
  if (whole > 0) {
    const auto is_aligned = [](const Stream& stream) {
      return reinterpret_cast<uintptr_t>(stream.data) % 64 == 0;
    };
    const bool bypasses_cache =
        work_->bypasses_cache &&
        std::ranges::all_of(std::span(streams_).subspan(work_->inputs.size()), is_aligned);
    work_->loop(streams_.data(), work_->scalars.data(), whole, bypasses_cache);
  }
  if (whole < count) {
    run_tail(whole, count - whole);
  }
}

/// A block that is not full goes through scratch memory, so the loop needs no second form. Its
/// spare lanes repeat what real elements compute, and so raise no floating-point exception of their
/// own. After a task's first such block they already hold real elements. A reduction's totals keep
/// growing there, though, so with traps on it fills them again each time.
void Walker::run_tail(int64_t done, int64_t count) {
  const auto rest_of = [&](size_t stream) {
    return streams_[stream].data + ((done & streams_[stream].mask) * bytes_of(stream));
  };
  const bool needs_padding =
      !std::exchange(has_padded_, true) ||
      (work_->finish != nullptr && _MM_GET_EXCEPTION_MASK() != _MM_MASK_MASK);
  tails_.resize(streams_.size());
  for (size_t stream = 0; stream < streams_.size(); ++stream) {
    tails_[stream] = {scratch(stream, kTail, work_->block_length * bytes_of(stream)), 0};
    if (stream < work_->inputs.size() || work_->finish != nullptr) {
      if (needs_padding) {
        fill_block(rest_of(stream), bytes_of(stream), count, work_->block_length,
                   tails_[stream].data);
      }
      std::memcpy(tails_[stream].data, rest_of(stream),
                  static_cast<size_t>(count * bytes_of(stream)));
    }
  }
  work_->loop(tails_.data(), work_->scalars.data(), work_->block_length, false);
  for (size_t stream = work_->inputs.size(); stream < streams_.size(); ++stream) {
    std::memcpy(rest_of(stream), tails_[stream].data,
                static_cast<size_t>(count * bytes_of(stream)));
  }
}

}  // namespace kerntap::fusion
