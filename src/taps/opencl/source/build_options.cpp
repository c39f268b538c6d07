#include "taps/opencl/source/build_options.hpp"

namespace kerntap::opencl {
namespace {

/// Splits at white space that is not inside double quotes, and drops the quotes.
std::vector<std::string> option_words(std::string_view options) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (const char letter : options) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted || static_cast<unsigned char>(letter) > ' ') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

}  // namespace

BuildOptions::BuildOptions(std::string_view options) {
  const std::vector<std::string> words = option_words(options);
  for (size_t index = 0; index < words.size(); ++index) {
    if (words[index].starts_with("-cl-std=") && words[index].find("++") != std::string::npos) {
      directives += "#define __cplusplus 201703L\n";
    }
    const std::string flag = words[index].substr(0, 2);
    if (flag != "-I" && flag != "-D" && flag != "-U") {
      continue;
    }
    const bool is_apart = words[index] == flag && index + 1 < words.size();
    std::string value = is_apart ? words[++index] : words[index].substr(2);
    if (flag == "-I") {
      folders.push_back(value);
    } else if (flag == "-U") {
      directives += "#undef " + value + '\n';
    } else {
      const size_t equals = value.find('=');
      directives += "#define " +
                    (equals != std::string::npos ? value.replace(equals, 1, " ") : value + " 1") +
                    '\n';
    }
  }
}

}  // namespace kerntap::opencl
