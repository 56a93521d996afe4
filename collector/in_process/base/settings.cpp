#include "collector/in_process/base/settings.h"

#include <sys/un.h>

#include "collector/shared/wire/protocol.h"

namespace kernlane::wire {
namespace {

constinit std::atomic<bool> hasReadSettings = false;
constinit std::array<char, sizeof(sockaddr_un::sun_path) - 1> socketSetting{};
constinit std::array<char, 256> extrasSetting{};

template <std::size_t Size>
void copySetting(const char* variable, std::array<char, Size>& to) {
  const char* value = std::getenv(variable);
  for (std::size_t i = 0; value != nullptr && value[i] != '\0' && i + 1 < Size; ++i) to[i] = value[i];
}

[[gnu::constructor(101)]] void readSettingsAtLoad() { readSettings(); }

}  // namespace

void readSettings() {
  if (hasReadSettings) return;
  copySetting(kSocketVariable, socketSetting);
  copySetting(kExtrasVariable, extrasSetting);
  if (const char* offset = std::getenv(kClockVariable))
    clockOffset = std::strtoll(offset, nullptr, 10) - timeNamespaceShift();
  hasReadSettings = true;
}

std::string_view socketPath() { return socketSetting.data(); }

bool wantsExtra(std::string_view word) {
  return std::string_view(extrasSetting.data()).find(word) != std::string_view::npos;
}

}  // namespace kernlane::wire
