// Records the launches that a script lists, as if a CUDA device had run them: scripted SCRIPT...
// It plays the first script that exists and removes it, so that each run can have its own.
//
//   device NAME FACT...                  a fact is KEY=VALUE, by the key's number
//   kernel|copy NAME GAP_NS NS FACT...   one that begins that long after the last one ended
//   begin NAME M N K FLOPS BYTES, end    a work; 0 is for what it does not state
//   push NAME, pop                       a range
//   from OPERATOR FILE:LINE:FUNCTION...  the operator, or -, and the stack of later launches
//
// A fact may also be NAME:TYPE:UNIT=VALUE, for an attribute that describes itself. Its VALUE is a
// word for a text, and otherwise its bits.
//
// A device named `host` runs its kernels on the CPU. Kernels of one name are different kernels if
// their launches state different values of KERNTAP_FACT_CODE.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <fstream>
#include <kerntap/trace.hpp>
#include <map>
#include <optional>
#include <sstream>
#include <vector>

#include "record/recorder.h"
#include "support/scripted_samples.hpp"

namespace {

kerntap_fact named_fact(const std::string& key, const std::string& value) {
  const std::string name = key.substr(0, key.find(':'));
  const auto type = static_cast<kerntap_attribute_type>(std::stoul(key.substr(name.size() + 1)));
  const std::string unit = key.substr(key.rfind(':') + 1);
  return {
      kerntap_recorder_attribute(name.c_str(), type, unit.c_str()),
      type == KERNTAP_ATTRIBUTE_TEXT ? kerntap_recorder_text(value.c_str()) : std::stoull(value)};
}

std::vector<kerntap_fact> facts_in(std::istream& words) {
  std::vector<kerntap_fact> facts;
  for (std::string word; words >> word;) {
    const std::string key = word.substr(0, word.find('='));
    const std::string value = word.substr(key.size() + 1);
    facts.push_back(
        key.find(':') != std::string::npos
            ? named_fact(key, value)
            : kerntap_fact{static_cast<kerntap_fact_key>(std::stoul(key)), std::stoull(value)});
  }
  return facts;
}

class Player {
 public:
  void play(const std::string& line) {
    std::istringstream words(line);
    std::string verb;
    std::string name;
    words >> verb >> name;
    if (verb == "device") {
      const std::vector<kerntap_fact> facts = facts_in(words);
      const kerntap_device device{.backend = KERNTAP_BACKEND_CUDA,
                                  .clock = kerntap_recorder_new_clock(),
                                  .name = name.c_str(),
                                  .traits = name == "host" ? uint32_t{KERNTAP_TRAIT_ON_HOST} : 0,
                                  .facts = facts.data(),
                                  .fact_count = facts.size()};
      kerntap_recorder_clock_pair(device.clock, now_ns_, now_ns_, 1);
      device_ = kerntap_recorder_device(&device);
    } else if (verb == "begin") {
      begin(name, words);
    } else if (verb == "end") {
      work_.reset();
    } else if (verb == "from") {
      set_context(name, words);
    } else if (verb == "push") {
      ranges_.emplace_back(name.c_str());
    } else if (verb == "pop") {
      ranges_.pop_back();
    } else {
      launch(verb == "copy" ? KERNTAP_KIND_COPY : KERNTAP_KIND_KERNEL, name, words);
    }
  }

  /// Samples of this program would say nothing of the script, so an empty list replaces them.
  void write_samples() const { samples_.write(); }

 private:
  /// The innermost frame comes first.
  void set_context(const std::string& op, std::istream& words) {
    std::deque<std::string> texts;
    std::vector<kerntap_source_line> lines;
    for (std::string frame; words >> frame;) {
      const size_t colon = frame.find(':');
      lines.push_back(
          {.function = texts.emplace_back(frame.substr(frame.find(':', colon + 1) + 1)).c_str(),
           .file = texts.emplace_back(frame.substr(0, colon)).c_str(),
           .line = static_cast<uint32_t>(std::stoul(frame.substr(colon + 1)))});
    }
    std::vector<kerntap_fact> facts;
    if (!lines.empty()) {
      facts.push_back({KERNTAP_FACT_STACK, kerntap_recorder_stack(lines.data(), lines.size())});
    }
    if (op != "-") {
      facts.push_back({KERNTAP_FACT_OPERATOR, kerntap_recorder_text(op.c_str())});
    }
    context_ = kerntap_recorder_context(facts.data(), facts.size());
  }

  void begin(const std::string& name, std::istream& words) {
    kerntap::Facts facts;
    const auto take = [&words](auto& amount) {
      if (int64_t number = 0; words >> number && number != 0) {
        amount = number;
      }
    };
    take(facts.m);
    take(facts.n);
    take(facts.k);
    take(facts.flops);
    take(facts.bytes);
    work_.emplace(name.c_str(), facts);
  }

  void launch(kerntap_kind kind, const std::string& name, std::istream& words) {
    int64_t gap_ns = 0;
    int64_t duration_ns = 0;
    words >> gap_ns >> duration_ns;
    std::vector<kerntap_fact> facts = facts_in(words);
    facts.push_back({.key = KERNTAP_FACT_DEVICE, .value = device_});
    const auto code = std::ranges::find(facts, KERNTAP_FACT_CODE, &kerntap_fact::key);
    const bool has_code = code != facts.end();
    const auto [known, is_new] = kernels_.try_emplace({name, has_code ? code->value : 0});
    if (is_new) {
      const kerntap_kernel kernel{.backend = KERNTAP_BACKEND_CUDA,
                                  .kind = kind,
                                  .symbol = name.c_str(),
                                  .facts = has_code ? &*code : nullptr,
                                  .fact_count = has_code ? size_t{1} : 0};
      known->second = kerntap_recorder_kernel(&kernel);
    }
    const kerntap_launch record{.kernel = known->second,
                                .host_ns = kerntap_recorder_now_ns(),
                                .facts = facts.data(),
                                .fact_count = facts.size(),
                                .context = context_};
    const kerntap_outcome outcome{.launch = kerntap_recorder_launch(&record),
                                  .start_ns = now_ns_ + gap_ns,
                                  .end_ns = now_ns_ + gap_ns + duration_ns};
    kerntap_recorder_outcome(&outcome);
    now_ns_ = outcome.end_ns;
  }

  uint32_t device_ = 0;
  uint32_t context_ = 0;
  int64_t now_ns_ = kerntap_recorder_now_ns();
  std::map<std::pair<std::string, uint64_t>, uint32_t> kernels_;
  std::deque<kerntap::Range> ranges_;
  std::optional<kerntap::DeviceWork> work_;
  kerntap::test::ScriptedSamples samples_;
};

}  // namespace

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    if (std::ifstream script(argv[index]); script) {
      std::remove(argv[index]);
      Player player;
      for (std::string line; std::getline(script, line);) {
        player.play(line);
      }
      player.write_samples();
      return 0;
    }
  }
  return 1;
}
