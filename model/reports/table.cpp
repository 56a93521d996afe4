#include "model/reports/table.h"

#include <fmt/ranges.h>

#include "model/records/units.h"

namespace kernlane {

std::string plainText(const Value& value) {
  struct {
    std::string operator()(std::monostate) const { return {}; }
    std::string operator()(bool flag) const { return flag ? "true" : "false"; }
    std::string operator()(std::int64_t number) const { return fmt::to_string(number); }
    std::string operator()(double number) const { return fmt::to_string(number); }
    std::string operator()(const std::string& text) const { return text; }
    std::string operator()(const Name* name) const { return name->full; }
    std::string operator()(const std::vector<std::string>& list) const { return fmt::to_string(fmt::join(list, " ")); }
  } constexpr kConvert;
  return std::visit(kConvert, value);
}

std::string displayText(const Value& value, Unit unit) {
  if (const auto* name = std::get_if<const Name*>(&value)) return (*name)->brief;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
  if (const auto* real = std::get_if<double>(&value)) {
    return unit == Unit::Share ? formatShare(*real) : fmt::format("{:.2f}", *real);
  }
  const auto* number = std::get_if<std::int64_t>(&value);
  if (number == nullptr) return plainText(value);
  switch (unit) {
    case Unit::Count: return formatCount(*number);
    case Unit::Duration: return formatDuration(*number);
    case Unit::Time: return formatTime(*number, 1);
    case Unit::Bytes: return formatBytes(*number);
    default: return plainText(value);
  }
}

}  // namespace kernlane
