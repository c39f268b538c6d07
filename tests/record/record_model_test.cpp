// What a tap can record without any change to the format or the reader.
#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <csignal>
#include <random>

#include "format/argument_words.hpp"
#include "read/arguments.hpp"
#include "read/attributes.hpp"
#include "read/symbols/call_sites.hpp"
#include "support/recorded.hpp"

namespace kerntap::test {
namespace {

uint64_t count_records(const read::Process& process, format::RecordKind kind) {
  uint64_t count = 0;
  for (const auto& [key, lane] : process.lanes()) {
    for (read::LaneCursor cursor(process.path(), lane); cursor.next();) {
      count += cursor.kind() == kind ? 1 : 0;
    }
  }
  return count;
}

TEST(Attributes, ComeBackWithTheirNamesTypesAndUnits) {
  const std::string large(100'000, 'x');
  Recorded recorded([&large] {
    const auto fact = [](const char* name, kerntap_attribute_type type, uint64_t value,
                         const char* unit = nullptr) {
      return kerntap_fact{kerntap_recorder_attribute(name, type, unit), value};
    };
    const std::array facts = {
        fact("a_size", KERNTAP_ATTRIBUTE_UNSIGNED, UINT64_MAX, "bytes"),
        fact("b_priority", KERNTAP_ATTRIBUTE_SIGNED, static_cast<uint64_t>(-3)),
        fact("c_share", KERNTAP_ATTRIBUTE_REAL, std::bit_cast<uint64_t>(0.25)),
        fact("d_cooperative", KERNTAP_ATTRIBUTE_FLAG, 1),
        fact("e_operator", KERNTAP_ATTRIBUTE_TEXT, kerntap_recorder_text("aten::mm")),
        fact("f_code", KERNTAP_ATTRIBUTE_BLOB, kerntap_recorder_blob(large.data(), large.size()))};
    const kerntap_launch record{
        .kernel = define_kernel("k"), .facts = facts.data(), .fact_count = facts.size()};
    kerntap_recorder_launch(&record);
    launch(record.kernel, 0);
  });
  const std::vector<read::Launch> launches = recorded.launches();
  const std::vector<read::Attribute> attributes = read::attributes_of(recorded.trace());
  std::vector<read::AttributeValue> values;
  for (const read::Attribute& attribute : attributes) {
    values.push_back(read::value_of(attribute, launches.at(0)));
    EXPECT_EQ(read::value_of(attribute, launches.at(1)), read::AttributeValue());
  }
  EXPECT_EQ(values, (std::vector<read::AttributeValue>{UINT64_MAX, int64_t{-3}, 0.25, true,
                                                       "aten::mm", large}));
  EXPECT_EQ(attributes.at(0), (read::Attribute{"a_size", KERNTAP_ATTRIBUTE_UNSIGNED, "bytes"}));
}

TEST(Attributes, NoneOfAThousandIsDroppedOrTakenForAnother) {
  Recorded recorded([] {
    std::vector<kerntap_fact> facts;
    for (uint64_t number = 1000; number < 2000; ++number) {
      facts.push_back({kerntap_recorder_attribute(std::to_string(number).c_str(),
                                                  KERNTAP_ATTRIBUTE_UNSIGNED, nullptr),
                       number});
    }
    const kerntap_launch record{
        .kernel = define_kernel("k"), .facts = facts.data(), .fact_count = facts.size()};
    kerntap_recorder_launch(&record);
  });
  const read::Launch only = recorded.launches().at(0);
  const std::vector<read::Attribute> attributes = read::attributes_of(recorded.trace());
  ASSERT_EQ(attributes.size(), 1000U);
  for (const read::Attribute& attribute : attributes) {
    ASSERT_EQ(read::value_of(attribute, only), read::AttributeValue(std::stoul(attribute.name)));
  }
}

TEST(Spans, AWaitHasItsTimeFactsAndRangeAndLeavesTheLaunchesInsideAlone) {
  Recorded recorded([] {
    const kerntap_kernel function{.backend = KERNTAP_BACKEND_CUDA,
                                  .kind = KERNTAP_KIND_WAIT,
                                  .symbol = "cuStreamSynchronize"};
    const kerntap_fact stream{KERNTAP_FACT_STREAM, 7};
    const kerntap_launch wait{
        .kernel = kerntap_recorder_kernel(&function), .facts = &stream, .fact_count = 1};
    kerntap_range_begin("step", nullptr);
    const kerntap_mark span = kerntap_recorder_span_begin(&wait);
    launch(define_kernel("inside"), 0);
    usleep(2000);
    kerntap_recorder_call_end(span, nullptr);
  });
  std::vector<read::Launch> spans;
  read::TraceReader reader(
      recorded.open(), read::InFlight::kReport,
      {.on_host_span = [&spans](const read::Launch& span) { spans.push_back(span); }});
  const read::Launch inside = *reader.next();
  EXPECT_EQ(reader.next(), nullptr);
  EXPECT_EQ(inside.range->text(), "step");
  EXPECT_FALSE(inside.work || inside.parent);
  ASSERT_EQ(spans.size(), 1U);
  EXPECT_EQ(spans[0].kernel().kind, KERNTAP_KIND_WAIT);
  EXPECT_EQ(spans[0].kernel().name, "cuStreamSynchronize");
  EXPECT_EQ(spans[0].fact(KERNTAP_FACT_STREAM), 7U);
  EXPECT_EQ(spans[0].range->text(), "step");
  EXPECT_GE(spans[0].duration_ns, 2'000'000);
}

/// A host call has no id of its own, so the reader must not confuse its end with its neighbour's.
TEST(Spans, ALongWaitAtTheStartOfARangeTakesNoIdAndKeepsItsOwnEnd) {
  Recorded recorded([] {
    const kerntap_kernel function{.kind = KERNTAP_KIND_WAIT, .symbol = "wait"};
    const kerntap_launch wait{.kernel = kerntap_recorder_kernel(&function)};
    const uint32_t kernel = define_kernel("inside");
    kerntap_range_begin("outer", nullptr);
    kerntap_range_begin("inner", nullptr);
    const kerntap_mark span = kerntap_recorder_span_begin(&wait);
    for (int count = 0; count < 300; ++count) {
      launch(kernel, 0);
    }
    kerntap_recorder_call_end(span, nullptr);
    usleep(2000);
    kerntap_range_end(nullptr);
    kerntap_range_end(nullptr);
  });
  int64_t wait_end_ns = 0;
  std::vector<int64_t> range_ends_ns;
  read::TraceReader reader(
      recorded.open(), read::InFlight::kReport,
      {.on_range =
           [&](const auto& range) { range_ends_ns.push_back(range.begin_ns + *range.duration_ns); },
       .on_host_span = [&](const read::Launch& span) { wait_end_ns = *span.end_ns(); }});
  EXPECT_EQ(reader.next()->id, 3U);
  while (reader.next() != nullptr) {
  }
  ASSERT_EQ(range_ends_ns.size(), 2U);
  EXPECT_GT(wait_end_ns, 0);
  EXPECT_GE(range_ends_ns[0] - wait_end_ns, 1'900'000);
}

TEST(Blobs, EqualSourcesAreStoredOnce) {
  const std::string source(1 << 20, 's');
  Recorded recorded([&source] {
    for (int count = 0; count < 10; ++count) {
      const kerntap_build build{.function = "build", .source = source.c_str(), .log = "a warning"};
      kerntap_recorder_build(&build);
    }
  });
  EXPECT_LT(std::filesystem::file_size(recorded.file()), 1'400'000U);
  const std::vector<read::Build>& builds = recorded.open().processes()[0]->catalog().builds();
  ASSERT_EQ(builds.size(), 10U);
  EXPECT_TRUE(builds.back().source == source);
  EXPECT_EQ(builds.back().log, "a warning");
}

TEST(Launches, DescriptionArgumentsAndContextEachChangeAlone) {
  Recorded recorded([] {
    const uint32_t kernel = define_kernel("k");
    for (uint32_t number = 0; number < 60; ++number) {
      const kerntap_source_line line{.function = "forward", .file = "model.py", .line = number % 5};
      const kerntap_fact stack{KERNTAP_FACT_STACK, kerntap_recorder_stack(&line, 1)};
      const kerntap_fact grid{KERNTAP_FACT_GRID_X, number % 3};
      const uint64_t value = number % 4;
      const kerntap_arg argument{
          .form = KERNTAP_ARG_POINTER, .size = sizeof value, .bytes = &value};
      const kerntap_launch record{
          kernel, 0, &grid, 1, &argument, 1, nullptr, 0, kerntap_recorder_context(&stack, 1)};
      kerntap_recorder_launch(&record);
    }
  });
  uint64_t number = 0;
  for (const read::Launch& launch : recorded.launches()) {
    const auto arguments = read::arguments_of(launch).value_or(std::vector<read::Argument>());
    EXPECT_EQ(launch.fact(KERNTAP_FACT_GRID_X), number % 3);
    EXPECT_EQ(std::get<read::Address>(arguments.at(0).value).value, number % 4);
    EXPECT_EQ(read::sites_of(launch).site->line, number++ % 5);
    EXPECT_EQ(read::sites_of(launch).site->file, "model.py");
  }
  const read::Process& process = *recorded.trace().processes()[0];
  EXPECT_EQ(number, 60U);
  EXPECT_EQ(count_records(process, format::RecordKind::kDescription), 3U);
  EXPECT_EQ(count_records(process, format::RecordKind::kArguments), 4U);
  EXPECT_EQ(count_records(process, format::RecordKind::kContext), 5U);
}

/// Structs of about 2 kB in which a counter and two of a few pointers change, as a framework's do.
class ChangingStructs {
 public:
  std::string_view next() {
    std::array<uint64_t, 250>& words = structs_.at(++count_ % structs_.size());
    words[3] = count_;
    for (const size_t place : {40U, 200U}) {
      words.at(place) = 0x7f3a'0000'0000 + ((random_() % 64) * 0x1234500);
    }
    return {reinterpret_cast<const char*>(words.data()), sizeof words - (count_ % structs_.size())};
  }

  [[nodiscard]] uint64_t kind() const { return count_ % structs_.size(); }

 private:
  uint64_t count_ = 0;
  std::mt19937_64 random_{count_};
  std::array<std::array<uint64_t, 250>, 7> structs_ = [this] {
    std::array<std::array<uint64_t, 250>, 7> all{};
    for (auto& words : all) {
      std::ranges::generate(words, std::ref(random_));
    }
    return all;
  }();
};

TEST(Launches, ArgumentsThatMostlyRepeatTakeLittleRoomAndSurviveSigkill) {
  constexpr uint64_t kCount = 30'000;
  Recorded recorded([] {
    if (fork() != 0) {
      wait(nullptr);
      return;
    }
    ChangingStructs structs;
    for (uint64_t number = 0; number < kCount; ++number) {
      const std::string_view bytes = structs.next();
      const kerntap_arg argument{
          .form = KERNTAP_ARG_VALUE, .size = bytes.size(), .bytes = bytes.data()};
      const kerntap_launch record{.kernel = define_kernel(std::to_string(structs.kind()).c_str()),
                                  .args = &argument,
                                  .arg_count = 1};
      kerntap_recorder_launch(&record);
    }
    raise(SIGKILL);
  });
  EXPECT_LT(std::filesystem::file_size(recorded.file()), 40 * kCount);
  ChangingStructs expected;
  uint64_t count = 0;
  read::TraceReader reader(recorded.open());
  for (const read::Launch* launch = reader.next(); launch != nullptr;
       launch = reader.next(), ++count) {
    const auto arguments = read::arguments_of(*launch).value_or(std::vector<read::Argument>());
    ASSERT_TRUE(std::get<read::RawBytes>(arguments.at(0).value).bytes == expected.next()) << count;
  }
  EXPECT_EQ(count, kCount);
}

/// Launches whose arguments have odd sizes and places, and whose words change by every amount.
/// There are more kernels, descriptions and lists than the recorder's tables hold.
class RandomLaunches {
 public:
  static constexpr uint64_t kCount = 20'000;
  static constexpr uint64_t kKernels = 600;

  void next() {
    kernel = random_() % 4 == 0 ? random_() % kKernels : random_() % 3;
    grid = random_() % 2 == 0 ? random_() : 1;
    for (uint64_t changes = random_() % 12; changes > 0; --changes) {
      uint64_t& word = words_.at(random_() % (random_() % 2 == 0 ? 8 : words_.size()));
      const uint64_t amount = random_() >> (random_() % 64);
      word = std::array{amount, word + amount, word - (amount << 8), uint64_t{0}}.at(random_() % 4);
    }
    const std::string_view all(reinterpret_cast<const char*>(words_.data()), sizeof words_);
    const uint64_t more = random_() % 50 == 0 ? 8 : 0;
    arguments = {all.substr(kernel % 5, 1 + (kernel % 9)),
                 all.substr(kernel % 3, 1 + ((kernel + 1) * 531 % 1500) + more)};
  }

  uint64_t kernel = 0;
  uint64_t grid = 0;
  std::array<std::string_view, 2> arguments;

 private:
  std::array<uint64_t, 200> words_{};
  std::mt19937_64 random_{kernel};
};

void record_random_launches() {
  RandomLaunches made;
  for (uint64_t number = 0; number < RandomLaunches::kCount; ++number) {
    made.next();
    std::vector<kerntap_arg> arguments;
    for (const std::string_view bytes : made.arguments) {
      arguments.push_back({.form = KERNTAP_ARG_VALUE, .size = bytes.size(), .bytes = bytes.data()});
    }
    const kerntap_fact grid{KERNTAP_FACT_GRID_X, made.grid};
    const kerntap_launch record{define_kernel(std::to_string(made.kernel).c_str()),
                                0,
                                &grid,
                                1,
                                arguments.data(),
                                arguments.size()};
    kerntap_recorder_launch(&record);
  }
}

TEST(Launches, RandomArgumentsComeBackInBothModes) {
  for (const char* light : {"", "1"}) {
    Recorded recorded([light] {
      setenv("KERNTAP_LIGHT", light, 1);
      record_random_launches();
    });
    const std::vector<read::Launch> launches = recorded.launches();
    ASSERT_EQ(launches.size(), RandomLaunches::kCount);
    RandomLaunches expected;
    for (const read::Launch& launch : launches) {
      expected.next();
      std::vector<std::string_view> arguments;
      format::for_each_argument(launch.arguments->words, [&](uint64_t, uint64_t, auto bytes) {
        arguments.push_back(bytes);
      });
      ASSERT_TRUE(std::ranges::equal(arguments, expected.arguments)) << light << ' ' << launch.id;
      ASSERT_EQ(launch.kernel().symbol, std::to_string(expected.kernel));
      ASSERT_EQ(launch.fact(KERNTAP_FACT_GRID_X), expected.grid);
    }
  }
}

}  // namespace
}  // namespace kerntap::test
