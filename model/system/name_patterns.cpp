#include "model/system/name_patterns.h"

#include <unistd.h>

#include "model/records/error.h"

namespace kernlane {

std::string hostName() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

std::string expandPatterns(std::string_view pattern, int pid) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%') {
      name += pattern[i];
      continue;
    }
    const std::string_view rest = pattern.substr(++i);
    if (rest.starts_with('%')) {
      name += '%';
    } else if (rest.starts_with('p')) {
      name += std::to_string(pid);
    } else if (rest.starts_with('h')) {
      name += hostName();
    } else if (const std::size_t close = rest.find('}'); rest.starts_with("q{") && close != std::string_view::npos) {
      const std::string variable(rest.substr(2, close - 2));
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) throw Error("the name '{}' uses the variable {}, which is not set", pattern, variable);
      name += value;
      i += close;
    } else {
      throw Error("the name '{}' has an unknown pattern: use %p, %h, %q{{VARIABLE}} or %%", pattern);
    }
  }
  return name;
}

}  // namespace kernlane
