#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace kernlane {

/// A symbol of C++ or Rust as it was written. Anything else comes back unchanged.
std::string demangle(const std::string& symbol);

/// The same for C++ alone. It is inline for the injected library, which links nothing of the model.
inline std::string demangleCpp(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? text.get() : symbol;
}

}  // namespace kernlane
