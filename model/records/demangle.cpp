#include "model/records/demangle.h"

#include <absl/debugging/internal/demangle_rust.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

namespace kernlane {
namespace {

/// Rust's older scheme is that of C++, with escapes for punctuation and a hash as the last part of the name.
std::string withoutRustHash(std::string name) {
  constexpr std::string_view kHashStart = "::h";
  constexpr std::size_t kHashDigits = 16;
  const std::size_t hash = name.rfind(kHashStart);
  if (hash == std::string::npos || name.size() - hash != kHashStart.size() + kHashDigits ||
      !std::all_of(name.end() - kHashDigits, name.end(), absl::ascii_isxdigit))
    return name;
  name.resize(hash);
  return absl::StrReplaceAll(name, {{"_$LT$", "<"},
                                    {"$LT$", "<"},
                                    {"$GT$", ">"},
                                    {"$RF$", "&"},
                                    {"$BP$", "*"},
                                    {"$C$", ","},
                                    {"$LP$", "("},
                                    {"$RP$", ")"},
                                    {"$u20$", " "},
                                    {"$u5b$", "["},
                                    {"$u5d$", "]"},
                                    {"_$u7b$", "{"},
                                    {"$u7b$", "{"},
                                    {"$u7d$", "}"},
                                    {"..", "::"}});
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_R"))
    return symbol.starts_with("_ZN") ? withoutRustHash(demangleCpp(symbol)) : demangleCpp(symbol);
  std::array<char, 1024> name{};
  return absl::debugging_internal::DemangleRustSymbolEncoding(symbol.c_str(), name.data(), name.size()) ? name.data()
                                                                                                        : symbol;
}

}  // namespace kernlane
