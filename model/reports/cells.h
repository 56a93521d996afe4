#pragma once

#include <bit>
#include <deque>
#include <map>
#include <vector>

#include "model/reports/table.h"

namespace kernlane {

/// Cells that outlive their trace, at nine bytes each, since text repeats.
class Cells {
 public:
  void add(const Value& value) {
    const auto* number = std::get_if<std::int64_t>(&value);
    const auto* real = std::get_if<double>(&value);
    kinds_.push_back(number != nullptr ? Kind::Number : real != nullptr ? Kind::Real : Kind::Other);
    bits_.push_back(number != nullptr ? *number
                    : real != nullptr ? std::bit_cast<std::int64_t>(*real)
                                      : placeOf(value));
  }

  Value operator[](std::size_t i) const {
    if (kinds_[i] == Kind::Other) return *others_[bits_[i]];
    return kinds_[i] == Kind::Number ? Value(bits_[i]) : Value(std::bit_cast<double>(bits_[i]));
  }

 private:
  enum class Kind : std::uint8_t { Number, Real, Other };

  std::int64_t placeOf(Value value) {
    if (auto* name = std::get_if<const Name*>(&value)) *name = &names_.try_emplace((*name)->full, **name).first->second;
    const auto [entry, added] = places_.try_emplace(std::move(value), others_.size());
    if (added) others_.push_back(&entry->first);
    return entry->second;
  }

  std::deque<Kind> kinds_;
  std::deque<std::int64_t> bits_;
  std::map<std::string, Name> names_;
  std::map<Value, std::int64_t> places_;
  std::vector<const Value*> others_;
};

}  // namespace kernlane
