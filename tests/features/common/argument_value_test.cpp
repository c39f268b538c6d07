#include "features/common/argument_value.hpp"

#include <gmock/gmock.h>

#include "features/common/kernel_names.hpp"
#include "read/symbols/name_match.hpp"
#include "read/symbols/symbol.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

template <typename Number>
std::string shown_as_bytes(Number number, std::string_view type = "") {
  const std::string_view bytes(reinterpret_cast<const char*>(&number), sizeof number);
  return tool::argument_text({.type = type, .value = read::decode_value(type, bytes)});
}

/// A symbol as numba-cuda 0.30 writes it.
std::string numba_symbol(const std::string& function, int compilation, const std::string& types) {
  return "_ZN8__main__" + function + "B2v" + std::to_string(compilation) +
         "B92cw51cXTLSUwv1sDUaKthqaNgoKmjgOR3W3CwAkMXLaJtQYkOIgxJU0gCqOkEJoHkbttqdVhoqlspQGNFHSgJ5B"
         "n"
         "XagIAE" +
         types;
}

TEST(ArgumentValue, BytesOfUnknownTypeDoNotLookLikeANumber) {
  EXPECT_EQ(shown_as_bytes(1 << 28), "<bytes 00 00 00 10, 268435456 if int>");
  EXPECT_EQ(shown_as_bytes(-7), "<bytes f9 ff ff ff, -7 if int>");
  EXPECT_EQ(shown_as_bytes(0.1F), "<bytes cd cc cc 3d, 0.1 if float>");
  EXPECT_EQ(shown_as_bytes(int64_t{16}), "<bytes 10 00 00 00 00 00 00 00, 16 if long>");
  EXPECT_EQ(shown_as_bytes(-0.5), "<bytes 00 00 00 00 00 00 e0 bf, -0.5 if double>");
  EXPECT_EQ(shown_as_bytes(0x7fd61a400000), "<bytes 00 00 40 1a d6 7f 00 00>");
  EXPECT_EQ(shown_as_bytes(char{0x10}), "<bytes 10>");
  EXPECT_EQ(shown_as_bytes(16, "Functor"), "<bytes 10 00 00 00>");
}

TEST(KernelSymbol, NumbasNameHasThePythonTypesAndNoTags) {
  struct Case {
    std::string function;
    std::string types;
    std::string name;
    size_t parameters;  ///< As many as its PTX has.
  };
  const std::vector<Case> cases = {
      {"4axpy", "5ArrayIfLi1E1C7mutable7alignedE5ArrayIdLi2E1A7mutable7alignedEf",
       "__main__::axpy<float32[::1], float64[:, :], float32>", 17},
      {"4make12_3clocals_3e6add_2d", "5ArrayIiLi2E1F7mutable7alignedE9complex64b",
       "__main__::make::add_2d<int32[::1, :], complex64, bool>", 12},
      {"1k", "8UniTupleIxLi2EE5TupleI5ArrayIfLi1E1C7mutable7alignedEhE10float16_2a",
       "__main__::k<UniTuple(int64, 2), Tuple(float32[::1], uint8), float16*>", 11},
      {"1k", "6RecordILi457EE5ArrayI10complex128Li0E1C8readonly7alignedE",
       "__main__::k<Record(457), readonly complex128[]>", 6},
      {"1k", "17datetime64_5bs_5dv", "__main__::k<datetime64[s], none>", 2},
      {"1k", "", "__main__::k", 0}};
  for (const Case& one : cases) {
    const read::Symbol symbol = read::demangle(numba_symbol(one.function, 1, one.types));
    EXPECT_EQ(symbol.name, one.name);
    EXPECT_THAT(symbol.parameter_types, testing::Optional(testing::SizeIs(one.parameters)));
  }
  EXPECT_EQ(read::demangle(numba_symbol("1k", 1, "i9Extension")).parameter_types, std::nullopt);
  EXPECT_EQ(read::demangle("_ZN2ns1kB5cxx11Ei").name, "ns::k[abi:cxx11]");
}

TEST(KernelSymbol, NumbasArrayIsOneArgumentAndItsClosuresStayApart) {
  Recorded recorded([] {
    const std::vector<int64_t> words = {0, 0, 6, 8, 0x1000, 2, 3, 48, 16, -5};
    const std::vector<kerntap_parameter> parameters(words.size(), {.size = sizeof(int64_t)});
    std::vector<kerntap_arg> args;
    for (const int64_t& word : words) {
      args.push_back({.form = KERNTAP_ARG_VALUE, .size = sizeof word, .bytes = &word});
    }
    for (const int closure : {1, 2}) {
      const std::string symbol = numba_symbol("1k", closure, "5ArrayIdLi2E1A7mutable7alignedEx");
      const kerntap_fact code{KERNTAP_FACT_CODE, static_cast<uint64_t>(closure)};
      const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CUDA,
                                  .symbol = symbol.c_str(),
                                  .facts = &code,
                                  .fact_count = 1,
                                  .parameters = parameters.data(),
                                  .parameter_count = parameters.size()};
      const kerntap_launch one{.kernel = kerntap_recorder_kernel(&kernel),
                               .args = args.data(),
                               .arg_count = args.size()};
      kerntap_recorder_launch(&one);
    }
  });
  const std::vector<read::Launch> launches = recorded.launches();
  std::vector<std::string> texts;
  for (const read::Launch& launch : launches) {
    texts.push_back(tool::KernelNames(recorded.trace(), {}).of(launch.kernel(), 60));
  }
  for (const read::Argument& argument :
       read::arguments_of(launches.at(0)).value_or(std::vector<read::Argument>())) {
    texts.push_back(tool::argument_text(argument));
  }
  EXPECT_THAT(texts,
              testing::ElementsAre(
                  "k<float64[:, :], int64>@00000001", "k<float64[:, :], int64>@00000002",
                  "float64[2, 3] with strides [48, 16] at 0x1000(NO KNOWN ALLOCATION)", "-5"));
}

TEST(KernelSymbol, NcclsKernelsAreDemangled) {
  EXPECT_EQ(read::demangle(
                "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE")
                .name,
            "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
  const std::string symbol =
      "__nv_static_32__b4148644_10_onerank_cu_fdf47990__ZN43_GLOBAL__N__b4148644_10_onerank_cu_"
      "fdf4799013oneRankReduceI13FuncPreMulSumIfEEEvPvS3_mmb";
  EXPECT_EQ(read::demangle(symbol).name,
            "(anonymous namespace)::oneRankReduce<FuncPreMulSum<float> >");
  EXPECT_THAT(read::demangle(symbol).parameter_types, testing::Optional(testing::SizeIs(5)));
  EXPECT_TRUE(read::is_named({.symbol = symbol}, "oneRankReduce"));
  EXPECT_EQ(read::demangle("__nv_static_99_short").name, "__nv_static_99_short");
}

}  // namespace
}  // namespace kerntap::test
