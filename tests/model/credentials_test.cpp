#include "model/records/credentials.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include "tests/support/files.h"

namespace kernlane::test {
namespace {

/// Words are separated by "|".
std::string withCredentialsHidden(std::string_view words) {
  return fmt::to_string(fmt::join(hideCredentials(absl::StrSplit(words, '|')), "|"));
}

TEST(Credentials, AreHiddenByTheirNameOrTheirForm) {
  const std::pair<const char*, const char*> cases[] = {
      {"train|--hf-token|abc|--lr|3", "train|--hf-token|<hidden>|--lr|3"},
      {"train|--api_key=abc", "train|--api_key=<hidden>"},
      {"env|AWS_SECRET_ACCESS_KEY=a b|PGPASSWORD=x|run", "env|AWS_SECRET_ACCESS_KEY=<hidden>|PGPASSWORD=<hidden>|run"},
      {"run|postgres://ann:p4ss@db:5432/x", "run|postgres://ann:<hidden>@db:5432/x"},
      {"run|https://store/blob?sv=1&sig=abc&sp=r", "run|https://store/blob?sv=1&sig=<hidden>&sp=r"},
      {"sh|-c|TOKEN=abc ./run --password 'x y' -v", "sh|-c|TOKEN=<hidden> ./run --password '<hidden>' -v"},
      {"curl|-H|Authorization: Bearer abc|-u|ann:x", "curl|-H|Authorization: <hidden>|-u|<hidden>"},
      {R"(run|{"apiKey": "abc", "n": 1})", R"(run|{"apiKey": "<hidden>", "n": 1})"},
      {"run|hf_0000000000000000000000", "run|<hidden>"}};
  for (const auto& [command, expected] : cases) EXPECT_EQ(withCredentialsHidden(command), expected);
}

TEST(Credentials, LookAlikesAreLeftAlone) {
  for (const char* command : {"train|--max-tokens|512|--tokenizer|gpt2|--pad-token|<pad>|--sort-key|loss",
                              "python|hf_trainer_v2.py|--bypass|1|--no-auth|data.csv", "run|http://localhost:8080/a@b",
                              "sh|-c|run --token $HF_TOKEN -v"})
    EXPECT_EQ(withCredentialsHidden(command), command);
}

}  // namespace
}  // namespace kernlane::test
