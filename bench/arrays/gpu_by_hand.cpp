// Kernels with 16-byte loads and 32-bit indices, in the words that CUDA and OpenCL share.
#include <map>

#include "arrays/problem.hpp"
#include "compute/kernels.hpp"

namespace bench {
namespace {

constexpr int kThreads = 256;
constexpr int kSumGroups = 2048;

constexpr const char* kSource = R"(
#ifdef __CUDACC__
#define SHARED __shared__
#define FUNCTION __device__
#define RESTRICT __restrict__
#else
#pragma OPENCL FP_CONTRACT OFF
#define SHARED local
#define FUNCTION
#define RESTRICT restrict
#endif
#define IN(name) GLOBAL const float4* RESTRICT name
#define ALL GLOBAL float4* RESTRICT out, IN(a), IN(b), IN(c), IN(d), IN(e), unsigned rows, unsigned columns
#define EACH(VALUE) { float4 r; r.x = VALUE(x); r.y = VALUE(y); r.z = VALUE(z); r.w = VALUE(w); out[X] = r; }

KERNEL products(ALL) {
  const float4 p = a[X], q = b[X], s = c[X], t = d[X], u = e[X];
#define PRODUCTS(k) p.k * q.k + s.k * t.k - u.k
  EACH(PRODUCTS)
}
KERNEL gelu(ALL) {
  const float4 p = a[X];
#define GELU(k) 0.5f * p.k * (1.0f + tanh(0.7978845608f * (p.k + 0.044715f * p.k * p.k * p.k)))
  EACH(GELU)
}
FUNCTION float linked(float x) {
#pragma unroll
  for (int link = 0; link < 50; ++link) x = x * 0.999f + 0.001f;
  return x;
}
KERNEL chain(ALL) {
  const float4 p = a[X];
#define CHAIN(k) linked(p.k)
  EACH(CHAIN)
}
KERNEL broadcast(ALL) {
  const float4 p = a[X], q = b[X], s = c[(unsigned)X % (columns / 4)];
#define BROADCAST(k) p.k * q.k + s.k
  EACH(BROADCAST)
}
KERNEL transposed(ALL) {
  SHARED float tile[32][33];
  const unsigned group = X / 256, line = LOCAL_X / 8, at = LOCAL_X % 8 * 4;
  const unsigned top = group / (columns / 32) * 32, left = group % (columns / 32) * 32;
  const unsigned i = ((top + line) * columns + left + at) / 4;
  float4 p = a[i], q = b[((left + line) * rows + top + at) / 4];
  tile[at][line] = q.x; tile[at + 1][line] = q.y; tile[at + 2][line] = q.z; tile[at + 3][line] = q.w;
  BARRIER;
  p.x += tile[line][at]; p.y += tile[line][at + 1]; p.z += tile[line][at + 2]; p.w += tile[line][at + 3];
  out[i] = p;
}
#define SUM_GROUP(sum, target) \
  SHARED float sums[256]; \
  sums[LOCAL_X] = sum; \
  for (int n = 128; n > 0; n /= 2) { BARRIER; if (LOCAL_X < n) sums[LOCAL_X] += sums[LOCAL_X + n]; } \
  if (LOCAL_X == 0) target = sums[0];
KERNEL squares(ALL) {
  float sum = 0;
  for (unsigned i = X; i < rows * columns / 4; i += 2048 * 256) {
    const float4 p = a[i], q = b[i];
#define SQUARE(k) (p.k - q.k) * (p.k - q.k)
    sum += (SQUARE(x) + SQUARE(y)) + (SQUARE(z) + SQUARE(w));
  }
  SUM_GROUP(sum, ((GLOBAL float*)out)[1 + X / 256])
}
KERNEL total(GLOBAL float* out) {
  float sum = 0;
  for (int i = X; i < 2048; i += 256) sum += out[1 + i];
  SUM_GROUP(sum, out[0])
}
)";

const kerntap::Kernel& kernel_named(const kerntap::Device& device, const char* name) {
  static std::map<std::pair<std::string, const char*>, kerntap::Kernel> known;
  const auto found = known.find({device.info().id, name});
  if (found != known.end()) {
    return found->second;
  }
  const char* options = device.backend() == kerntap::Backend::kCuda ? "--fmad=false" : "";
  const kerntap::Program program = device.compile(test::in_dialect(device, kSource), options);
  return known.emplace(std::pair(device.info().id, name), program.kernel(name)).first->second;
}

}  // namespace

void launch_by_hand(const Problem& problem, Case which) {
  constexpr std::array kNames = {"products", "gelu", "chain", "squares", "broadcast", "transposed"};
  const int64_t groups =
      which == Case::kSquares ? kSumGroups : problem.rows * problem.columns / 4 / kThreads;
  const auto& [a, b, c, d, e] = problem.inputs;
  kernel_named(problem.device, kNames.at(static_cast<size_t>(which)))
      .launch({.grid = {groups}, .block = {kThreads}, .timed = false}, problem.output, a, b, c, d,
              e, static_cast<unsigned>(problem.rows), static_cast<unsigned>(problem.columns));
  if (which == Case::kSquares) {
    kernel_named(problem.device, "total")
        .launch({.grid = {1}, .block = {kThreads}, .timed = false}, problem.output);
  }
}

}  // namespace bench
