#include "collector/shared/python/line_table.h"

#include <algorithm>

namespace kernlane::python {
namespace {

/// Pairs of bytes: how far the next line begins, and how its number differs.
std::int64_t stepsUntil39(std::string_view table, std::int64_t byte) {
  std::int64_t lines = 0;
  for (; table.size() >= 2 && (byte -= static_cast<std::uint8_t>(table[0])) >= 0; table.remove_prefix(2))
    lines += static_cast<std::int8_t>(table[1]);
  return lines;
}

/// Pairs of bytes: how long a stretch is, and how its line differs.
std::int64_t stepsIn310(std::string_view table, std::int64_t byte) {
  constexpr std::int8_t kNoLine = -128;
  std::int64_t lines = 0;
  for (; table.size() >= 2 && byte >= 0; table.remove_prefix(2)) {
    byte -= static_cast<std::uint8_t>(table[0]);
    if (const auto step = static_cast<std::int8_t>(table[1]); step != kNoLine) lines += step;
  }
  return lines;
}

/// Six bits a byte, the lowest first, and the sign lowest of all.
std::int64_t signedNumber(std::string_view bytes) {
  constexpr int kMore = 0x40;
  std::int64_t value = 0;
  int shift = 0;
  for (const char byte : bytes.substr(0, 6)) {
    value |= std::int64_t{byte & (kMore - 1)} << shift;
    shift += 6;
    if ((byte & kMore) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// An entry's first byte alone has the top bit, then four for its form, and three for its instructions less one.
std::int64_t stepsSince311(std::string_view table, std::int64_t instruction) {
  constexpr int kSameLine = 10;
  constexpr int kWithoutColumns = 13;
  constexpr int kNoLine = 15;
  std::int64_t lines = 0;
  for (std::size_t at = 0; at < table.size() && instruction >= 0; ++at) {
    const auto first = static_cast<std::uint8_t>(table[at]);
    if ((first & 0x80) == 0) continue;
    instruction -= (first & 7) + 1;
    const int form = first >> 3 & 15;
    if (form > kSameLine && form != kNoLine)
      lines += form < kWithoutColumns ? form - kSameLine : signedNumber(table.substr(at + 1));
  }
  return lines;
}

}  // namespace

std::uint32_t lineOf(int minor, std::string_view table, std::int32_t firstLine, std::int64_t instruction) {
  const std::int64_t steps = minor <= 9    ? stepsUntil39(table, instruction)
                             : minor == 10 ? stepsIn310(table, 2 * instruction)
                                           : stepsSince311(table, instruction);
  return static_cast<std::uint32_t>(std::max<std::int64_t>(1, firstLine + steps));
}

}  // namespace kernlane::python
