#include "probes/hooks.hpp"

#include <gmock/gmock.h>

#include <new>
#include <string>
#include <vector>

namespace kerntap::probes {
namespace {

using testing::ElementsAre;

class IdleStream final : public Stream {
 public:
  IdleStream() : Stream(KERNTAP_BACKEND_CUDA, 1) {}
  [[nodiscard]] Context context() const override { return nullptr; }
  [[nodiscard]] std::shared_ptr<Device> device() const override { return nullptr; }
};

class Hooks : public testing::Test {
 protected:
  /// Logs its hooks. The first keeps the launch's id, or throws if the probe is called "failing".
  class LoggingProbe final : public Probe {
   public:
    LoggingProbe(std::string name, std::vector<std::string>& log)
        : Probe(KERNTAP_COUNTER_LOST_DUMPS), name_(std::move(name)), log_(log) {}

    std::any before(Stream& /*stream*/, std::span<const Launch> launches) override {
      log_.push_back(name_ + " before");
      if (name_ == "failing") {
        throw std::bad_alloc();
      }
      return std::to_string(launches.front().id);
    }

    void after(Stream& /*stream*/, const Response& /*response*/, const std::any& kept) override {
      log_.push_back(name_ + " after " +
                     (kept.has_value() ? std::any_cast<std::string>(kept) : "nothing"));
    }

   private:
    std::string name_;
    std::vector<std::string>& log_;
  };

  void TearDown() override { probe_count = 0; }

  std::vector<std::string> log;
  IdleStream stream;
  const Launch launch{.id = 7};
};

TEST_F(Hooks, ProbesNestAroundALaunchAndGetBackWhatTheyKept) {
  LoggingProbe outer("outer", log);
  LoggingProbe inner("inner", log);
  EXPECT_FALSE(any_on());
  turn_on(outer);
  turn_on(inner);
  turn_on(outer);
  EXPECT_TRUE(any_on());
  ProbedCall(stream, {&launch, 1}).finish({});
  EXPECT_THAT(log, ElementsAre("outer before", "inner before", "inner after 7", "outer after 7"));
}

TEST_F(Hooks, ProbeThatIsTurnedOnDuringACallTakesNoPartInIt) {
  LoggingProbe late("late", log);
  ProbedCall call(stream, {&launch, 1});
  turn_on(late);
  call.finish({});
  EXPECT_THAT(log, ElementsAre());
}

TEST_F(Hooks, ProbeThatRunsOutOfMemoryStopsNeitherTheLaunchNorOtherProbes) {
  LoggingProbe failing("failing", log);
  LoggingProbe sound("sound", log);
  turn_on(failing);
  turn_on(sound);
  ProbedCall(stream, {&launch, 1}).finish({});
  EXPECT_THAT(
      log, ElementsAre("failing before", "sound before", "sound after 7", "failing after nothing"));
}

}  // namespace
}  // namespace kerntap::probes
