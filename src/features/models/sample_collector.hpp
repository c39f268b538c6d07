// Takes the samples for cost models from a scan, in bounded memory.
//
// A work is one sample, whatever its kernels. When there are too many samples, the collector thins
// them at random, and only in the octaves of sizes that have the most. A size that ran once among
// millions of smaller ones therefore stays, and the model still covers it.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "features/models/samples.hpp"
#include "read/launch.hpp"
#include "read/parts/part.hpp"
#include "read/trace.hpp"

namespace kerntap::tool {

struct SampleLimits {
  /// How many of each process's first launches of a kernel are left out.
  uint64_t warm_up = 1;
  size_t most_samples = size_t{1} << 20;
  /// The same for each part of a process that has several.
  size_t most_samples_of_part = most_samples;
  /// Past this, the groups with the least time are given up.
  size_t most_groups = 20'000;
};

class SampleCollector {
 public:
  explicit SampleCollector(const read::Trace& trace, SampleLimits limits = {});

  [[nodiscard]] SampleCollector fork(const read::Part& part) const;
  void add(const read::Launch& launch);
  /// It also takes a collector that has scanned another trace.
  void merge(SampleCollector&& later);

  /// The launches of the groups that were given up.
  [[nodiscard]] uint64_t dropped_launches() const { return dropped_launches_; }

  [[nodiscard]] SampleGroups finish() &&;

 private:
  /// A group's samples in one octave of each size.
  struct Octave {
    std::vector<Sample> samples;
    uint64_t one_in = 1;  ///< A power of two. Only one launch in so many is kept.
  };

  struct Group {
    SampleGroup totals;  ///< Its samples are in `octaves` until the end.
    uint64_t launches = 0;
    std::map<uint32_t, Octave> octaves;
    /// A part cannot know whether its first launches are the process's first, so `merge` decides.
    std::vector<Sample> maybe_warm_up;
    uint64_t process_number = 0;  ///< The last process that launched it.
    uint64_t warm_up_in_process = 0;
  };

  /// What the launches with one fingerprint, and with the same kind of stated amounts, share.
  struct Route {
    Group* group;
    model::Input input;
    double size;  ///< The bytes or the threads, if the launch's facts give its input.
  };

  SampleCollector(std::string cpu, SampleLimits limits, const read::Process* process);

  const Route& route_of(const read::Launch& launch);
  /// Whether to keep a sample, with a chance of one in that power of two.
  bool keeps(uint64_t one_in) { return (read::mix(seed_, ++draws_) >> 20 & (one_in - 1)) == 0; }
  void add_sample(Group& group, model::Input input, const Sample& sample);
  void merge_group(Group& group, model::Input input, Group& later);
  void thin(Group& group, Octave& octave, uint64_t one_in);
  void thin_fullest_octaves();
  void drop_lightest_groups();

  std::string cpu_;
  SampleLimits limits_;
  const read::Process* process_;  ///< That of a fork's part, or of the last fork that was merged.
  uint64_t process_number_ = 1;
  std::map<SampleKey, Group> groups_;
  std::unordered_map<uint64_t, Route> routes_;
  size_t held_samples_ = 0;
  uint64_t dropped_launches_ = 0;
  uint64_t seed_ = 0;  ///< It follows from the part, so the same trace gives the same samples.
  uint64_t draws_ = 0;
};

}  // namespace kerntap::tool
