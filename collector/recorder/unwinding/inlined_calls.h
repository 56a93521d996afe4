#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace kernlane::recorder {

/// The functions that were inlined in one unit of compilation. libdw would search the unit's whole tree for each
/// address, which takes tens of milliseconds in heavy C++. This walks it once.
class InlinedCalls {
 public:
  explicit InlinedCalls(Dwarf_Die unit);

  struct Call {
    std::string function;
    std::string calledFrom;  ///< "file:line", or empty.
  };
  /// Innermost first.
  std::vector<Call> at(Dwarf_Addr address);

 private:
  struct Stretch {
    Dwarf_Addr begin;
    Dwarf_Addr end;
    Dwarf_Off call;
  };

  void walk(Dwarf_Die parent, Dwarf_Off function, int depth);
  const char* functionOf(Dwarf_Die entry, int depth = 0) const;

  Dwarf_Die unit_;
  std::vector<Stretch> stretches_;  ///< A call comes before those within it.
  /// For a function that was written inside another, that other.
  std::unordered_map<Dwarf_Off, Dwarf_Off> outerFunctions_;
};

/// "file:line", or empty if either is unknown.
std::string placeText(const char* file, std::uint64_t line);

}  // namespace kernlane::recorder
