#include "model/records/names.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <utf8.h>

#include <cctype>
#include <cstdlib>
#include <memory>

namespace kernlane {
namespace {

bool isIdentifierChar(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void eraseAll(std::string& text, std::string_view unwanted) {
  for (std::size_t at = text.find(unwanted); at != std::string::npos; at = text.find(unwanted, at)) {
    text.erase(at, unwanted.size());
  }
}

/// The name up to its parameter list, without its return type.
std::string_view withoutSignature(std::string_view name) {
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '<') ++depth;
    if (name[i] == '>') --depth;
    if (depth != 0) continue;
    if (name.substr(i).starts_with("::{lambda") || name.substr(i).starts_with("::$_"))
      return name.substr(begin, i - begin);
    if (name.substr(begin, i - begin).ends_with("operator") && name.substr(i).starts_with("()"))
      return name.substr(begin, i + 2 - begin);
    // A bracket after a dot holds the receiver of a method in Go, as in main.(*Solver).Step.
    if (name[i] == '(' && i > begin && name[i - 1] != '.') return name.substr(begin, i - begin);
    if (name[i] == ' ' && name.substr(0, i) == "void") begin = i + 1;
  }
  return name.substr(begin);
}

/// Drops the parameter lists and lambdas within template arguments, which leaves the function that a lambda is in.
std::string withoutLambdas(std::string_view name) {
  std::string out;
  int depth = 0;
  for (const char c : name) {
    const bool followsAName =
        !out.empty() && (isIdentifierChar(out.back()) || out.back() == '>' || out.back() == ':' || out.back() == '\n');
    if (c == '{' || (c == '(' && (depth > 0 || followsAName))) ++depth;
    if (depth == 0) out += c;
    if (depth == 0 || (c != ')' && c != '}')) continue;
    if (--depth == 0) out += '\n';
  }
  for (const char* remains : {"::\n", "::operator\n\n const", "::operator\n", "\n const", "\n"}) eraseAll(out, remains);
  return out;
}

/// Drops each `scope::`, and all template arguments nested deeper than `keptDepth`.
std::string withoutScopes(std::string_view name, int keptDepth) {
  std::string out;
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (c == '>' && depth > 0) --depth;
    if (depth <= keptDepth) {
      if (name.substr(i, 2) == "::" && !out.empty() && isIdentifierChar(out.back())) {
        while (!out.empty() && isIdentifierChar(out.back())) out.pop_back();
        ++i;
      } else if (c != ' ' || name.substr(i, 2) != " >") {
        out += c;
      }
      if (c == '<' && depth == keptDepth) out += "…";
    }
    if (c == '<') ++depth;
  }
  return out;
}

}  // namespace

std::string shortenFunctionName(std::string_view name) {
  constexpr std::size_t kComfortableLength = 72;
  constexpr std::string_view kCall = "operator()";
  std::string plain(name);
  for (const char* noise : {"(anonymous namespace)::", "<unnamed>::", "(int)", "(bool)"}) eraseAll(plain, noise);
  const std::string_view whole = withoutSignature(plain);
  // Only its class tells one call operator from another.
  if (whole == kCall) return std::string(kCall);
  if (whole.ends_with(fmt::format("::{}", kCall)))
    return fmt::format("{}::{}", shortenFunctionName(whole.substr(0, whole.rfind("::"))), kCall);
  const std::string function = withoutLambdas(whole);
  std::string brief;
  for (int depth = 2; depth >= 1; --depth) {
    brief = withoutScopes(function, depth);
    if (brief.size() <= kComfortableLength) return brief.empty() ? std::string(name) : brief;
  }
  return validUtf8(brief.substr(0, kComfortableLength)) + "…";
}

std::pair<std::string_view, std::uint32_t> splitPlace(std::string_view place) {
  const std::size_t colon = place.rfind(':');
  std::uint32_t line = 0;
  if (colon == std::string_view::npos || !absl::SimpleAtoi(place.substr(colon + 1), &line)) return {place, 0};
  return {place.substr(0, colon), line};
}

std::string validUtf8(std::string_view text) { return utf8::replace_invalid(text); }

std::string printable(std::string_view text) {
  const std::string valid = validUtf8(text);
  std::string out;
  for (auto at = valid.begin(); at != valid.end();) {
    const char32_t letter = utf8::next(at, valid.end());
    if (letter < 0x20 || (letter >= 0x7f && letter < 0xa0)) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned>(letter));
    } else {
      utf8::append(letter, out);
    }
  }
  return out;
}

}  // namespace kernlane
