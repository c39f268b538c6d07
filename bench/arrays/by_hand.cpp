// Vector loops for this processor, with libmvec and with stores that bypass the cache.
#include <immintrin.h>

#include <cstring>
#include <utility>

#include "arrays/problem.hpp"

#ifdef __AVX512F__
#define KERNTAP_LANES 16
#define KERNTAP_TANH "_ZGVeN16v_tanhf"
#define KERNTAP_STREAM _mm512_stream_ps
#elif defined(__AVX2__)
#define KERNTAP_LANES 8
#define KERNTAP_TANH "_ZGVdN8v_tanhf"
#define KERNTAP_STREAM _mm256_stream_ps
#else
#define KERNTAP_LANES 4
#define KERNTAP_TANH "_ZGVbN4v_tanhf"
#define KERNTAP_STREAM _mm_stream_ps
#endif

namespace bench {

constexpr int kLanes = KERNTAP_LANES;
using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = float;
Vector vector_tanh(Vector x) asm(KERNTAP_TANH);

namespace {

Vector load(const float* at) {
  Vector vector;
  std::memcpy(&vector, at, sizeof vector);
  return vector;
}

/// Calls `body` with the start of each run of `step` elements.
template <typename Body>
void in_parallel(int64_t count, int64_t step, Body body) {
#pragma omp parallel
  {
#pragma omp for schedule(static) nowait
    for (int64_t first = 0; first < count; first += step) {
      body(first);
    }
    _mm_sfence();
  }
}

/// Eight vectors side by side hide the latency.
void chain(const float* a, float* out) {
  std::array<Vector, 8> x{};
  std::memcpy(x.data(), a, sizeof x);
  for (int link = 0; link < kChainLinks; ++link) {
    for (Vector& one : x) {
      one = (one * kChainFactor) + kChainTerm;
    }
  }
  for (const Vector& one : x) {
    KERNTAP_STREAM(out, one);
    out += kLanes;
  }
}

/// Short sums in single precision go into one in double.
float squares(const float* a, const float* b, int64_t count) {
  constexpr int64_t kBlock = 2048;
  double total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total)
  for (int64_t first = 0; first < count; first += kBlock) {
    Vector sum{};
    for (int64_t i = first; i < first + kBlock; i += kLanes) {
      const Vector difference = load(a + i) - load(b + i);
      sum += difference * difference;
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      total += sum[lane];
    }
  }
  return static_cast<float>(total);
}

template <int First, int... Lane>
Vector interleave(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + (Lane / 2) + (Lane % 2 * kLanes))...);
}

/// One square, which is transposed in registers.
void add_transposed(const float* a, const float* b, float* out, int64_t rows, int64_t columns) {
  const std::make_integer_sequence<int, kLanes> lanes;
  std::array<Vector, kLanes> lines{};
  for (size_t line = 0; line < kLanes; ++line, b += rows) {
    lines[line] = load(b);
  }
  for (int round = 1; round < kLanes; round *= 2) {
    const std::array<Vector, kLanes> before = lines;
    for (size_t line = 0; line < kLanes / 2; ++line) {
      lines[2 * line] = interleave<0>(before[line], before[line + (kLanes / 2)], lanes);
      lines[(2 * line) + 1] =
          interleave<kLanes / 2>(before[line], before[line + (kLanes / 2)], lanes);
    }
  }
  for (size_t line = 0; line < kLanes; ++line, a += columns, out += columns) {
    KERNTAP_STREAM(out, load(a) + lines[line]);
  }
}

void transposed(const float* a, const float* b, float* out, int64_t rows, int64_t columns) {
  // The fastest of ten shapes that were tried.
  constexpr int64_t kTileRows = 256;
  constexpr int64_t kTileColumns = 32;
  in_parallel(rows, kTileRows, [=](int64_t top) {
    for (int64_t left = 0; left < columns; left += kTileColumns) {
      for (int64_t row = top; row < top + kTileRows; row += kLanes) {
        for (int64_t column = left; column < left + kTileColumns; column += kLanes) {
          const int64_t at = (row * columns) + column;
          add_transposed(a + at, b + (column * rows) + row, out + at, rows, columns);
        }
      }
    }
  });
}

}  // namespace

void run_by_hand(const Problem& problem, Case which) {
  std::array<const float*, 5> inputs{};
  std::ranges::transform(problem.inputs, inputs.begin(), [](const auto& buffer) {
    return static_cast<const float*>(buffer.native());
  });
  auto* out = static_cast<float*>(problem.output.native());
  const int64_t columns = problem.columns;
  const int64_t count = problem.rows * columns;
  const auto at = [inputs](size_t input, int64_t i) { return load(inputs[input] + i); };
  const auto map = [=](auto value) {
    in_parallel(count, columns, [=](int64_t first) {
      for (int64_t column = 0; column < columns; column += kLanes) {
        KERNTAP_STREAM(out + first + column, value(first + column, column));
      }
    });
  };
  switch (which) {
    case Case::kProducts:
      map([=](int64_t i, int64_t) {
        return (at(0, i) * at(1, i)) + (at(2, i) * at(3, i)) - at(4, i);
      });
      break;
    case Case::kGelu:
      map([=](int64_t i, int64_t) {
        const Vector x = at(0, i);
        return 0.5F * x * (1.0F + vector_tanh(kGeluScale * (x + (kGeluCubic * x * x * x))));
      });
      break;
    case Case::kChain:
      in_parallel(count, int64_t{8} * kLanes, [=](int64_t i) { chain(inputs[0] + i, out + i); });
      break;
    case Case::kSquares:
      *out = squares(inputs[0], inputs[1], count);
      break;
    case Case::kBroadcast:
      map([=](int64_t i, int64_t column) { return (at(0, i) * at(1, i)) + at(2, column); });
      break;
    case Case::kTransposed:
      transposed(inputs[0], inputs[1], out, problem.rows, columns);
  }
}

}  // namespace bench
