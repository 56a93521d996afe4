#pragma once

#include <cstdint>
#include <memory>
#include <string>

/// PyTorch's observers of operators, reached by the names that its library exports, with no link to it.
namespace kernlane::torch {

/// at::RecordFunction
struct Call;

/// at::ObserverContext. PyTorch deletes it when the call is over.
struct Context {
  virtual ~Context() = default;
};

/// at::RecordScope
enum class Scope : std::uint8_t { Function = 0, Backward = 1, Script = 2, User = 7 };

struct Observer {
  std::unique_ptr<Context> (*start)(const Call&);
  void (*end)(const Call&, Context*);
};

enum class Found : std::uint8_t { Nothing, UnknownRelease, Operators, Shapes };

/// In the process as it is now. The functions below need at least `Operators`.
Found findLibrary();

void observe(Observer observer, std::initializer_list<Scope> scopes, bool withInputs);

const char* nameOf(const Call& call);
/// What autograd numbers a forward operator and its backward function with; negative for none.
std::int64_t sequenceOf(const Call& call);
/// In the words of model/records/operator_inputs.h. Only as the call starts, and with `Shapes`.
void appendInputs(const Call& call, std::string& text);

}  // namespace kernlane::torch
