// The words of a blame, for all its formats.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "features/blame/examine.hpp"

namespace kerntap::tool {

/// A doubt's name in JSON, and the sentence for people.
struct Wording {
  std::string_view name;
  std::string_view sentence;
};

Wording wording_of(Doubt doubt);
std::string_view name_of(Cause cause);

/// What a process did, such as "was killed by signal 9 (Killed)".
std::string ending_text(const read::Ending& ending);

/// A program's words, printable and cut short.
std::string command_text(const std::vector<std::string>& words);

std::string ending_sentence(const ProcessBlame& blame);
std::string fault_sentence(const read::Fault& fault);

/// The sentence that says whether blame is certain, and of what.
std::string verdict_text(const Blame& blame);

/// How to record the program again so that `blame` can say more.
struct Rerun {
  std::string_view sentence;  ///< It introduces the command.
  std::string command;
};

/// Nothing if no other recording would help.
std::optional<Rerun> rerun_advice(const Blame& blame);

}  // namespace kerntap::tool
