#include "model/records/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

namespace kernlane {
namespace {

using namespace std::string_view_literals;
constexpr std::size_t kNowhere = std::string_view::npos;

/// A name is a credential's if its last word ends in one of these, as do PGPASSWORD and --hf-token.
constexpr std::array kSecretEndings{"password"sv,  "passwd"sv,     "passphrase"sv,    "secret"sv,    "token"sv,
                                    "apikey"sv,    "credential"sv, "credentials"sv,   "signature"sv, "accesskey"sv,
                                    "secretkey"sv, "privatekey"sv, "authorization"sv, "cookie"sv};
/// These count only as whole words, or --bypass and --monkey would.
constexpr std::array kSecretWords{"key"sv, "pass"sv, "pwd"sv, "pw"sv, "auth"sv, "pat"sv, "sig"sv, "jwt"sv, "sas"sv};
/// After one of these, "token" and "key" mean a piece of text or a field of data, as in --pad-token and --sort-key.
constexpr std::array kHarmlessQualifiers{
    "pad"sv,  "eos"sv,  "bos"sv,   "unk"sv,   "sep"sv,    "cls"sv,   "mask"sv,   "stop"sv,   "max"sv,     "per"sv,
    "sort"sv, "text"sv, "label"sv, "input"sv, "output"sv, "image"sv, "metric"sv, "prompt"sv, "forward"sv, "backward"sv};

/// How the keys of well-known services begin.
constexpr std::array kKeyPrefixes{"hf_"sv,       "sk-"sv,  "sk_live_"sv, "sk_test_"sv,    "ghp_"sv,   "gho_"sv,
                                  "ghs_"sv,      "ghu_"sv, "glpat-"sv,   "github_pat_"sv, "xoxb-"sv,  "xoxp-"sv,
                                  "AKIA"sv,      "ASIA"sv, "AIza"sv,     "ya29."sv,       "nvapi-"sv, "pypi-"sv,
                                  "wandb_v1_"sv, "gsk_"sv, "dapi"sv,     "eyJ"sv};
/// The random part of such a key has a run of letters and digits this long, which hf_trainer_v2.py has not.
constexpr std::size_t kMinRandomRun = 16;

/// Programs that take a credential in a place that has no telling name.
struct UnnamedPlace {
  std::string_view program;
  std::string_view after;  ///< The word that comes before it. One letter's value may also be joined to it.
};
constexpr UnnamedPlace kUnnamedPlaces[] = {{"curl", "-u"},  {"curl", "--user"},  {"sshpass", "-p"},
                                           {"mysql", "-p"}, {"redis-cli", "-a"}, {"wandb", "login"}};

bool isNameLetter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.'; }

/// The lower-case words of a name such as --hf-token, AWS_SECRET_ACCESS_KEY or apiKey.
std::vector<std::string> wordsOfName(std::string_view name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(name[i]) && absl::ascii_islower(name[i - 1])) spaced += ' ';
    spaced += absl::ascii_isalpha(name[i]) ? absl::ascii_tolower(name[i]) : ' ';
  }
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

bool namesACredential(std::string_view name) {
  std::vector<std::string> words = wordsOfName(name);
  if (words.size() > 1 && words.back() == "id" && words.end()[-2] == "key") words.pop_back();
  if (words.empty() || name == "PWD" || words.front() == "no") return false;
  if (words.size() > 1 && std::ranges::count(kHarmlessQualifiers, words.end()[-2]) > 0) return false;
  return std::ranges::count(kSecretWords, words.back()) > 0 ||
         std::ranges::any_of(kSecretEndings, [&](std::string_view end) { return words.back().ends_with(end); });
}

bool looksLikeAKey(std::string_view word) {
  if (std::ranges::none_of(kKeyPrefixes, [&](std::string_view start) { return word.starts_with(start); })) return false;
  std::size_t run = 0;
  return std::ranges::any_of(word,
                             [&](char c) { return (run = absl::ascii_isalnum(c) ? run + 1 : 0) >= kMinRandomRun; });
}

/// Hides the credentials within one word of a command, from left to right.
class WordScanner {
 public:
  explicit WordScanner(std::string& text) : text_(text) {}

  void scan() {
    while (at_ < text_.size()) {
      const std::size_t begin = at_;
      while (at_ < text_.size() && isNameLetter(text_[at_])) ++at_;
      if (at_ == begin) {
        ++at_;
      } else {
        look(begin, text_.substr(begin, at_ - begin));
      }
    }
  }

 private:
  void look(std::size_t begin, const std::string& name) {
    if (looksLikeAKey(name)) return hide(begin, at_);
    if (rest().starts_with("://")) return hidePasswordOfAddress();
    if (name == "Bearer" && rest().starts_with(' ')) return hideValue(false);
    const bool isQuoted = rest().starts_with("\":") || rest().starts_with("':");
    const bool isAssigned = isQuoted || rest().starts_with('=') || rest().starts_with(':');
    const bool isOption = name.starts_with('-') && rest().starts_with(' ') && !rest().starts_with(" -");
    if ((!isAssigned && !isOption) || !namesACredential(name)) return;
    at_ += isQuoted ? 2 : 1;
    // A word that is just NAME=value has nothing after the value, whatever that holds.
    hideValue(begin == 0 && isAssigned && !isScript());
  }

  std::string_view rest() const { return std::string_view(text_).substr(at_); }
  bool isScript() const { return rest().find(" -") != kNowhere || rest().find(" ./") != kNowhere; }

  void hideValue(bool reachesTheEnd) {
    const std::size_t begin = std::min(text_.find_first_not_of(' ', at_), text_.size());
    if (reachesTheEnd) return hide(begin, text_.size());
    if (begin < text_.size() && (text_[begin] == '"' || text_[begin] == '\''))
      return hide(begin + 1, text_.find(text_[begin], begin + 1));
    // A header's value may begin with its scheme.
    const std::string_view value = std::string_view(text_).substr(begin);
    const bool hasScheme = value.starts_with("Bearer ") || value.starts_with("Basic ") || value.starts_with("token ");
    hide(begin, text_.find_first_of(" \t\n\"'&;", begin + (hasScheme ? value.find(' ') + 1 : 0)));
  }

  /// In scheme://user:password@host. Where there is no colon, the user's name may be a token.
  void hidePasswordOfAddress() {
    at_ += "://"sv.size();
    const std::string_view address = rest().substr(0, rest().find_first_of(" \t\n\"'"));
    // A password may hold a slash, but a colon and digits before one are a port.
    const std::string_view host = address.substr(0, address.find('/'));
    const std::size_t colon = host.find(':');
    const bool endsAtSlash = host.find('@') != kNowhere || colon == kNowhere ||
                             std::ranges::all_of(host.substr(colon + 1), absl::ascii_isdigit);
    const std::size_t end = (endsAtSlash ? host : address).rfind('@');
    if (end == kNowhere) return;
    if (colon < end) return hide(at_ + colon + 1, at_ + end);
    if (end >= kMinRandomRun) hide(at_, at_ + end);
  }

  void hide(std::size_t begin, std::size_t end) {
    end = std::min(end, text_.size());
    // A variable's name tells no secret.
    if (begin >= end || (text_[begin] == '$' && begin > 0 && text_.find(' ') != kNowhere)) return;
    text_.replace(begin, end - begin, kHiddenValue);
    at_ = begin + kHiddenValue.size();
  }

  std::string& text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<std::string> hideCredentials(std::vector<std::string> command) {
  std::vector<std::string_view> unnamedAfter;
  bool isValue = false;
  for (std::string& word : command) {
    if (std::exchange(isValue, false) && !word.starts_with("--") && !word.empty()) {
      word = kHiddenValue;
      continue;
    }
    for (const UnnamedPlace& place : kUnnamedPlaces) {
      if (word.substr(word.rfind('/') + 1) == place.program) unnamedAfter.push_back(place.after);
    }
    for (const std::string_view option : unnamedAfter) {
      isValue |= word == option;
      if (option.size() == 2 && word.size() > 2 && word.starts_with(option)) word.replace(2, kNowhere, kHiddenValue);
    }
    isValue |= word.starts_with('-') && std::ranges::all_of(word, isNameLetter) && namesACredential(word);
    WordScanner(word).scan();
  }
  return command;
}

}  // namespace kernlane
