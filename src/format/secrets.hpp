// Masks the credentials in a command line. Whoever writes a command line into a trace calls
// `mask_secrets` first. The reader calls it again, because older traces were written without it.
//
// A word may be a whole shell script or a JSON document, so each word is searched as text. A secret
// is found by the name in front of it, by its place in a URL, or by its issuer's prefix.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "format/secret_names.hpp"

namespace kerntap::format {

/// What stands in the place of a secret.
inline constexpr std::string_view kMask = "***";

namespace secrets {

inline constexpr std::string_view kSpaces = " \t\r\n";

constexpr bool is_in(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

constexpr bool is_name_letter(char letter) {
  return is_alphanumeric(letter) || is_in(letter, "_-.");
}

/// How many letters at the front of `text` pass the test.
template <typename Test>
size_t count_leading(std::string_view text, Test test) {
  return static_cast<size_t>(std::ranges::find_if_not(text, test) - text.begin());
}

/// Whether it is a UUID, or has 16 letters and digits in a row that are not all of one kind.
inline bool looks_random(std::string_view text) {
  if (text.size() == 36 && text[8] == '-' && text[13] == '-' && text[23] == '-') {
    return true;
  }
  while (!text.empty()) {
    const std::string_view run = text.substr(0, count_leading(text, is_alphanumeric));
    if (run.size() >= 16 && !std::ranges::all_of(run, is_lower) &&
        !std::ranges::all_of(run, is_digit)) {
      return true;
    }
    text.remove_prefix(std::min(run.size() + 1, text.size()));
  }
  return false;
}

/// Whether it begins as the tokens of a well-known service do.
inline bool is_issued_token(std::string_view word) {
  const auto has_prefix = [word](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [word](std::string_view prefix) {
      return word.starts_with(prefix) && word.size() >= prefix.size() + 16;
    });
  };
  const auto is_unbroken = [](char first, char second) {
    return is_alphanumeric(first) == is_alphanumeric(second);
  };
  // Ordinary names begin with the second group too, as `hf_model_name_or_path` does.
  return has_prefix({"ghp_",     "gho_",     "ghu_",      "ghs_",    "ghr_",     "github_pat_",
                     "glpat-",   "xoxb-",    "xoxp-",     "xoxa-",   "xapp-",    "AIza",
                     "ya29.",    "nvapi-",   "wandb_v1_", "sk-ant-", "sk-proj-", "sk_live_",
                     "rk_live_", "pypi-AgE", "dckr_pat_", "eyJ"}) ||
         (has_prefix({"hf_", "sk-", "gsk_", "npm_", "r8_", "AKIA", "ASIA"}) &&
          !std::ranges::search_n(word, 16, 'a', is_unbroken).empty());
}

/// Whether `word`, which follows a secret value of `option`, is a further value of it. Servers take
/// a list of keys this way, but the word may also be the program's first operand, such as a file.
inline bool is_further_secret(std::string_view option, std::string_view word) {
  const std::string_view unpadded = word.substr(0, word.find_last_not_of('=') + 1);
  // A word with one of these characters is more likely a file, a URL, a setting such as `lr=3` or
  // shell syntax than a key. The `=` that ends a key in Base64 does not count.
  if (unpadded.empty() || unpadded.find_first_of(".:=<>$") != std::string_view::npos ||
      word.starts_with('-') || !option.starts_with('-')) {
    return false;
  }
  return looks_random(word) || (may_take_list(option) && word.find('/') == std::string_view::npos);
}

/// The quote that begins `text`, with the backslashes that escape it. Empty if there is none.
inline std::string_view leading_quote(std::string_view text) {
  const size_t at = count_leading(text.substr(0, 7), [](char letter) { return letter == '\\'; });
  return at < text.size() && is_in(text[at], "\"'") ? text.substr(0, at + 1) : "";
}

/// The length of `text` up to the quote that closes it, or all of it.
inline size_t quoted_length(std::string_view text, std::string_view quote) {
  size_t at = 0;
  while (at < text.size() && !text.substr(at).starts_with(quote)) {
    at += text[at] == '\\' && quote != "'" ? 2 : 1;
  }
  return std::min(at, text.size());
}

/// The length of a value that has no quotes around it, and ends at a space or one of `ends`.
inline size_t bare_length(std::string_view text, std::string_view ends) {
  size_t at = 0;
  while (at < text.size() && !is_in(text[at], kSpaces) && !is_in(text[at], ends)) {
    const std::string_view quote = leading_quote(text.substr(at));
    const std::string_view after = text.substr(at + quote.size());
    if (quote.empty()) {
      at += text[at] == '\\' ? 2 : 1;
    } else if (after.empty() || is_in(after.front(), " \t\r\n,;)]}")) {
      break;  // The quote closes a string that began before the value.
    } else {
      at += (2 * quote.size()) + quoted_length(after, quote);
    }
  }
  return std::min(at, text.size());
}

/// Copies one word from left to right, and leaves its secrets out. Each `take` function moves past
/// something that begins at the current place.
class Masker {
 public:
  /// `name_before` is the word in front of this one, which may be an option that takes it.
  Masker(std::string_view word, std::string_view name_before) : word_(word), rest_(word) {
    is_script_ =
        name_before.size() <= 4 && name_before.starts_with('-') && name_before.ends_with('c');
    const bool is_flag = word.starts_with("--") || (word.size() == 2 && word.front() == '-');
    if (!is_flag && std::ranges::all_of(name_before, is_name_letter) &&
        takes_operand(name_before, word)) {
      take_value(name_before, word.size());
    }
  }

  std::string finish() {
    while (!rest_.empty()) {
      if (rest_.starts_with("://")) {
        take_url_authority();
      } else if (rest_.starts_with("PRIVATE KEY-----")) {
        keep(16);
        hide(rest_.size());
      } else if (is_name_letter(rest_.front())) {
        take_name();
      } else {
        is_at_front_ = is_at_front_ && is_in(rest_.front(), "+=/");
        keep(1);
      }
    }
    return std::move(masked_);
  }

 private:
  void keep(size_t bytes) {
    masked_ += rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
  }

  void hide(size_t bytes) {
    masked_ += bytes > 0 ? kMask : "";
    rest_.remove_prefix(bytes);
  }

  /// In a script, a backslash at the end of a line is a space too.
  void keep_spaces() {
    while (!rest_.empty() && (is_in(rest_.front(), kSpaces) || rest_.starts_with("\\\n"))) {
      keep(1);
    }
  }

  void take_name() {
    const size_t offset = word_.size() - rest_.size();
    const std::string_view name = rest_.substr(0, count_leading(rest_, is_name_letter));
    if (is_issued_token(name)) {
      hide(name.size());
      return;
    }
    keep(name.size());
    const std::string_view before = word_.substr(offset - std::min<size_t>(offset, 1), 1);
    if ((before == "?" || before == "&") && is_listed(name, " sig signature Signature ") &&
        rest_.starts_with('=')) {
      // Anyone who has a signed URL can use it, so its signature is masked even if it does not look
      // random.
      keep(1);
      hide(bare_length(rest_, ";&|"));
      return;
    }
    if (secrecy_of(name) == Secrecy::kNone && !takes_user(name)) {
      if (rest_.starts_with(':') && before != "/") {
        take_password_before_host();
      }
      return;
    }
    const std::string_view closing = leading_quote(rest_);
    // The bracket belongs to a subscript, as in `os.environ['HF_TOKEN'] = ...`.
    keep(closing.size() + (rest_.substr(closing.size()).starts_with(']') ? 1 : 0));
    // In `env "PASSWORD=a b"`, the quote in front of the name also encloses the value.
    const std::string_view enclosing = closing.empty() ? leading_quote(before) : "";
    const size_t spaces = std::min(rest_.find_first_not_of(kSpaces), rest_.size());
    const std::string_view next = rest_.substr(spaces);
    if (next.starts_with("<-")) {
      keep(spaces + 2);
      is_at_front_ = false;
      take_assigned(name, enclosing, false, true);
    } else if (next.starts_with('=') || (next.starts_with(':') && !next.starts_with("://"))) {
      keep(spaces + 1);
      take_assigned(name, enclosing, next.front() == ':', spaces > 0);
    } else if (spaces > 0 || (!closing.empty() && next.starts_with(','))) {
      // As in `setenv('DB_PASSWORD', '...')`.
      const bool is_key_of_call = next.starts_with(',') && offset >= 2 && word_[offset - 2] == '(';
      keep(spaces + (next.starts_with(',') ? 1 : 0));  // A list in JSON has commas.
      keep_spaces();
      if (!rest_.substr(leading_quote(rest_).size()).starts_with("--") &&
          (takes_operand(name, rest_) || is_key_of_call)) {
        take_value(name, open_value(";&|"));
        take_further_values(name);
      }
    }
    is_at_front_ = false;
  }

  /// Hides the values that follow an option's first secret within this word, such as `b` in the
  /// script `serve --api-key a b` or in the JSON list `["--api-key", "a", "b"]`.
  void take_further_values(std::string_view option) {
    while (masked_.ends_with(kMask)) {
      size_t gap = 0;
      while (gap < rest_.size() && is_in(rest_[gap], " \t,\"'\\")) {
        gap += rest_.substr(gap).starts_with("\\\n") ? 2 : 1;
      }
      const std::string_view next = rest_.substr(gap);
      const std::string_view word = next.substr(0, next.find_first_of(" \t\r\n,\"'\\;&|)]}"));
      if (!is_further_secret(option, word)) {
        return;
      }
      keep(gap);
      hide(word.size());
    }
  }

  /// Takes what follows `name=` or `name:`.
  void take_assigned(std::string_view name, std::string_view enclosing, bool has_colon,
                     bool is_spaced) {
    if (has_colon || is_spaced) {
      keep_spaces();
    }
    if (has_colon && rest_.starts_with('{')) {
      return;  // The object's own names say which of its values are secret.
    }
    const bool is_whole_word = is_at_front_ && !is_script_;
    if (secrecy_of(name) == Secrecy::kAlways && (is_whole_word || !enclosing.empty())) {
      take_value(name, is_whole_word ? rest_.size() : quoted_length(rest_, enclosing));
    } else {
      keep_scheme();
      take_value(name, open_value(has_colon ? ",}" : ";&|"));
    }
  }

  /// Moves past the quote or bracket that opens a value, if any, and returns the value's length.
  size_t open_value(std::string_view ends) {
    const std::string_view quote = rest_.starts_with('[') ? "]" : leading_quote(rest_);
    keep(quote.size());
    return quote.empty() ? bare_length(rest_, ends) : quoted_length(rest_, quote);
  }

  /// Moves past the `Bearer ` of an Authorization header. Returns how far that was.
  size_t keep_scheme() {
    const std::string_view first = rest_.substr(0, count_leading(rest_, is_alphanumeric));
    const bool is_scheme = rest_.substr(first.size()).starts_with(' ') &&
                           is_listed(first, " Bearer bearer Basic basic Token token ApiKey ");
    keep(is_scheme ? first.size() + 1 : 0);
    return is_scheme ? first.size() + 1 : 0;
  }

  static bool takes_user(std::string_view name) { return name == "-u" || name == "--user"; }

  /// Whether a value may follow the name after a space.
  static bool is_option(std::string_view name) {
    return name.starts_with('-') || is_listed(name, " Bearer bearer login ") ||
           name.ends_with("_access_key") ||  // As `aws configure set` takes it.
           // A setting's path, as in `--opts DB.PASSWORD value`.
           (name.find('.') != std::string_view::npos &&
            secrecy_of(name.substr(name.rfind('.'))) == Secrecy::kAlways);
  }

  /// Whether the word that begins `text` is the name's value. The word after a variable's name may
  /// be that, or anything else, as in `docker run -e HF_TOKEN image`.
  static bool takes_operand(std::string_view name, std::string_view text) {
    text = text.substr(0, 256);
    return is_option(name) || (secrecy_of(name) == Secrecy::kAlways &&
                               looks_random(text.substr(0, text.find_first_of(" \t\r\n/."))));
  }

  /// Hides the next `bytes` if they are a secret, and otherwise leaves them to be searched.
  void take_value(std::string_view name, size_t bytes) {
    const std::string_view value = rest_.substr(0, bytes);
    const Secrecy secrecy = secrecy_of(name);
    if (takes_user(name)) {
      take_password(bytes);  // As curl takes it.
    } else if (secrecy == Secrecy::kAlways
                   ? !is_listed(value, " true false True False null None ")
                   : secrecy == Secrecy::kIfRandom && looks_random(value.substr(0, 256))) {
      hide(bytes - (value.find(' ') != std::string_view::npos ? keep_scheme() : 0));
    }
  }

  /// Takes `user:password`, unless it is a URL, is two numbers or has no password.
  void take_password(size_t bytes) {
    const std::string_view pair = rest_.substr(0, bytes);
    const size_t colon = pair.find(':');
    if (colon != std::string_view::npos && !pair.substr(colon).starts_with("://") &&
        count_leading(pair, is_digit) != std::max<size_t>(colon, 1)) {
      take_user(colon);
      keep(1);
      hide(bytes - colon - 1);
    }
  }

  /// Takes the `:password` of `user:password@host`, which proxies and databases accept without a
  /// scheme in front. A container's image, such as `python:3.12@sha256:...`, looks the same.
  void take_password_before_host() {
    std::string_view address = rest_.substr(0, 256);
    address = address.substr(0, address.find_first_of(" \t\r\n\"',;/"));
    const size_t at = address.rfind('@');
    if (at != std::string_view::npos && !address.substr(at).starts_with("@sha256:")) {
      keep(1);
      hide(at - 1);
    }
  }

  /// Some services take a token in place of the user's name.
  void take_user(size_t bytes) {
    const std::string_view user = rest_.substr(0, bytes);
    if (looks_random(user) || is_issued_token(user)) {
      hide(bytes);
    } else {
      keep(bytes);
    }
  }

  void take_url_authority() {
    constexpr size_t kLongestUserInfo = 4096;
    keep(3);
    is_at_front_ = false;
    std::string_view url = rest_.substr(0, kLongestUserInfo);
    url = url.substr(0, url.find_first_of(" \t\r\n\""));
    const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
    const size_t colon = authority.find(':');
    size_t at = authority.rfind('@');
    if (at == std::string_view::npos && colon != std::string_view::npos &&
        !authority.starts_with('[') &&
        (colon == 0 || !std::ranges::all_of(authority.substr(colon + 1), is_digit))) {
      at = url.find('@');  // What follows the colon is no port, but a password with a slash in it.
    }
    if (at == std::string_view::npos) {
      return;
    }
    take_user(std::min(colon, at));
    if (colon < at) {
      keep(1);
      hide(at - colon - 1);
    }
  }

  std::string_view word_;
  std::string_view rest_;
  std::string masked_;
  bool is_script_ = false;  ///< Whether the word follows the `-c` of a shell.
  /// Whether only names have come so far. The value of `--password=a b` then fills the word.
  bool is_at_front_ = true;
};

}  // namespace secrets

/// The words of a command, with `kMask` in the place of each credential.
inline std::vector<std::string> mask_secrets(const std::vector<std::string>& command) {
  std::vector<std::string> masked;
  std::string_view before;
  // The option that the current word may belong to. In `--api-key a b`, it stays `--api-key` for as
  // long as the words after it are masked.
  std::string_view option;
  for (const std::string& word : command) {
    const bool follows_secret = !masked.empty() && masked.back() == kMask;
    option = follows_secret ? option : before;
    masked.push_back(follows_secret && secrets::is_further_secret(option, word)
                         ? std::string(kMask)
                         : secrets::Masker(word, before).finish());
    before = word;
  }
  return masked;
}

/// The words of a command as /proc/PID/cmdline and a file's header hold it, each ending in a NUL.
inline std::vector<std::string> split_command(std::string_view line) {
  std::vector<std::string> words;
  while (!line.empty()) {
    words.emplace_back(line.substr(0, line.find('\0')));
    line.remove_prefix(std::min(words.back().size() + 1, line.size()));
  }
  return words;
}

}  // namespace kerntap::format
