// Dumps from the host.
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <fstream>
#include <kerntap/trace.hpp>
#include <numeric>
#include <vector>

#include "programs/scenario.hpp"

namespace kt = kerntap;

namespace test {
namespace {

void types(Arguments /*arguments*/) {
  const std::array floats = {0.25F, 1e-8F, -0.0F, std::bit_cast<float>(0x7fc01234)};
  kt::dump("float", std::span(floats));
  kt::dump("int64", std::vector{(1LL << 53) + 1, -1LL});
  kt::dump("int128", std::array{-(static_cast<__int128>(1) << 100)});
  kt::dump("bool", std::array{true, false});
  kt::dump("complex", std::array{std::complex(1.5, -2.0)});
  kt::dump<kt::Int4>("int4", std::array<uint16_t, 1>{0x87f1});
  kt::dump<kt::Float4E2M1>("fp4", std::array<uint16_t, 1>{0xf731});
  kt::dump("=\x1b[2J,\"", std::array{std::byte{7}});
}

void patterns(Arguments /*arguments*/) {
  std::vector<uint16_t> words(1 << 16);
  std::array<uint8_t, 256> bytes{};
  std::iota(words.begin(), words.end(), 0);
  std::iota(bytes.begin(), bytes.end(), 0);
  kt::dump<kt::Half>("half", words);
  kt::dump<kt::BFloat16>("bfloat16", words);
  kt::dump<kt::Float8E4M3>("e4m3", bytes);
  kt::dump<kt::Float8E5M2>("e5m2", bytes);
}

/// The floats in a file: LABEL FILE ROW_LENGTH TIMES
void file(Arguments arguments) {
  std::ifstream in(arguments[1], std::ios::binary | std::ios::ate);
  std::vector<float> values(static_cast<size_t>(in.tellg()) / sizeof(float));
  in.seekg(0).read(reinterpret_cast<char*>(values.data()), std::ssize(values) * 4);
  for (long time = 0; time < number(arguments[3]); ++time) {
    kt::dump(arguments[0], values, number(arguments[2]));
  }
}

void in_launches(Arguments /*arguments*/) {
  for (const double value : {1.0, 2.0, HUGE_VAL}) {
    const kt::CpuLaunch outer("outer");
    {
      const kt::CpuLaunch inner("inner");
      kt::dump("z_inner", std::array{0.0, value});
    }
    kt::dump("a_outer", std::array{0 * value});  // A NaN that follows the infinity.
  }
  const kt::CpuLaunch quiet("quiet");
  kt::pause();
  kt::dump("paused", std::array{1});
}

void mistakes(Arguments /*arguments*/) {
  for (int time = 0; time < 3; ++time) {
    kt::dump("empty", std::vector<float>());
    kerntap_dump("null", KERNTAP_TYPE_FLOAT32, nullptr, 4, 0, nullptr, 7);
  }
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) {
  using namespace test;
  return run_scenario(argc, argv,
                      {{"types", types},
                       {"patterns", patterns},
                       {"file", file},
                       {"in-launches", in_launches},
                       {"mistakes", mistakes}});
}
