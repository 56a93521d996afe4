#include "collector/in_process/torch/library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <span>

namespace kernlane::torch {
namespace {

/// at::RecordFunctionCallback
struct Callback {
  Observer observer;
  double probability = 1;
  std::array<bool, 10> scopes{};
  bool needsInputs = false;
  bool needsOutputs = false;
  bool needsIds = false;
};

/// c10::IValue
struct Value {
  enum Tag : std::uint32_t { None, Tensor, Storage, Double, Complex, Integer };

  std::int64_t payload;
  Tag tag;
};

/// The members of at::RecordFunction that begin with its sequence number.
struct Members {
  std::int64_t sequence;
  const Value* inputs;
  std::size_t inputCount;
};

/// The members of c10::TensorImpl that begin with its rank. Asking the tensor instead could throw, or run Python.
struct Shape {
  static constexpr std::size_t kMaxInline = 5;

  std::size_t rank;
  union {
    const std::int64_t* elsewhere;
    std::array<std::int64_t, 2 * kMaxInline> sizesThenStrides;
  };
  std::int64_t offset;
  std::int64_t count;
  std::uint16_t type;
};

struct Library {
  std::uint64_t (*addGlobalCallback)(Callback) = nullptr;
  const char* (*name)(const Call*) = nullptr;
  bool (*isIntList)(const Value*) = nullptr;
  bool (*isBoolList)(const Value*) = nullptr;
  const std::int64_t* undefinedTensor = nullptr;
  std::size_t membersAt = 0;
  std::size_t shapeAt = 0;
};

constinit Library library;

/// By c10::ScalarType, whose numbers are part of PyTorch's file format.
constexpr std::array kTypes{"uint8",   "int8",      "int16",       "int32",        "int64",   "float16", "float32",
                            "float64", "complex32", "complex64",   "complex128",   "bool",    "qint8",   "quint8",
                            "qint32",  "bfloat16",  "quint4x2",    "quint2x4",     "bits1x8", "bits2x4", "bits4x2",
                            "bits8",   "bits16",    "float8_e5m2", "float8_e4m3fn"};

/// Releases differ in what comes before the sequence number, which is the first member to begin as -1.
std::size_t measureMembers(void (*construct)(void*, Scope), void (*destroy)(void*)) {
  alignas(64) std::array<std::int64_t, 512> room{};
  construct(room.data(), Scope::Function);
  const auto position = static_cast<std::size_t>(std::ranges::find(room, -1) - room.begin());
  destroy(room.data());
  return position < room.size() ? position * sizeof room[0] : 0;
}

/// A tensor begins with one dimension, of size 0 and stride 1.
std::size_t measureShape(const std::int64_t* undefinedTensor) {
  constexpr std::array<std::int64_t, 2 + Shape::kMaxInline> kFresh{1, 0, 0, 0, 0, 0, 1};
  constexpr std::size_t kWordsInAnyTensor = 20;
  const std::span words(undefinedTensor, kWordsInAnyTensor);
  const auto found = std::ranges::search(words, kFresh);
  return found.empty() ? 0 : (found.begin() - words.begin()) * sizeof words[0];
}

const Members& membersOf(const Call& call) {
  return *reinterpret_cast<const Members*>(reinterpret_cast<const char*>(&call) + library.membersAt);
}

void append(std::string& text, std::int64_t number, char after) {
  std::array<char, 24> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr).push_back(after);
}

void close(std::string& text, std::string_view with) {
  if (text.back() == ',') text.pop_back();
  text += with;
}

void appendTensor(const Value& tensor, std::string& text) {
  if (reinterpret_cast<const std::int64_t*>(tensor.payload) == library.undefinedTensor) return;
  const auto& shape = *reinterpret_cast<const Shape*>(tensor.payload + library.shapeAt);
  text.append(shape.type < kTypes.size() ? kTypes[shape.type] : "other").push_back('[');
  for (const std::int64_t size :
       std::span(shape.rank > Shape::kMaxInline ? shape.elsewhere : shape.sizesThenStrides.data(), shape.rank))
    append(text, size, ',');
  close(text, "] ");
}

/// A list's vector follows its reference counts. Those take one word or, in older releases, two, and are no addresses.
std::span<const Value> itemsOf(const Value& list) {
  constexpr std::uint64_t kLowestAddress = 4096;
  const auto* words = reinterpret_cast<const std::uint64_t*>(list.payload);
  const auto* vector =
      reinterpret_cast<const Value* const*>(words + (words[2] != 0 && words[2] < kLowestAddress ? 3 : 2));
  return {vector[0], vector[1]};
}

void appendList(const Value& list, std::uint64_t mask, std::string& text) {
  constexpr std::size_t kMaxItems = 8;
  text += '(';
  for (const Value& item : std::views::take(itemsOf(list), kMaxItems))
    append(text, static_cast<std::int64_t>(item.payload & mask), ',');
  close(text, ") ");
}

}  // namespace

Found findLibrary() {
  void* handle = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  const auto find = [handle]<class Pointer>(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(dlsym(handle, name));
    return pointer != nullptr;
  };
  void (*construct)(void*, Scope) = nullptr;
  void (*destroy)(void*) = nullptr;
  if (handle != nullptr && find(library.addGlobalCallback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") &&
      find(library.name, "_ZNK2at14RecordFunction4nameEv") &&
      find(construct, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE") && find(destroy, "_ZN2at14RecordFunctionD1Ev"))
    library.membersAt = measureMembers(construct, destroy);
  if (library.membersAt != 0 && find(library.isIntList, "_ZNK3c106IValue9isIntListEv") &&
      find(library.isBoolList, "_ZNK3c106IValue10isBoolListEv") &&
      find(library.undefinedTensor, "_ZN3c1019UndefinedTensorImpl10_singletonE"))
    library.shapeAt = measureShape(library.undefinedTensor);
  dlerror();  // a failure of ours is not for the program to find
  if (library.membersAt == 0) return handle == nullptr ? Found::Nothing : Found::UnknownRelease;
  return library.shapeAt != 0 ? Found::Shapes : Found::Operators;
}

void observe(Observer observer, std::initializer_list<Scope> scopes, bool withInputs) {
  Callback callback{.observer = observer, .needsInputs = withInputs};
  for (const Scope scope : scopes) callback.scopes[static_cast<std::size_t>(scope)] = true;
  library.addGlobalCallback(callback);
}

const char* nameOf(const Call& call) { return library.name(&call); }

std::int64_t sequenceOf(const Call& call) { return membersOf(call).sequence; }

void appendInputs(const Call& call, std::string& text) {
  for (const Value& input : std::span(membersOf(call).inputs, membersOf(call).inputCount)) {
    // The later tags differ between releases. A flag is known by a payload that is no address.
    const bool isFlag = input.tag > Value::Integer && (input.payload == 0 || input.payload == 1);
    if (input.tag == Value::Tensor) {
      appendTensor(input, text);
    } else if (input.tag == Value::Integer || isFlag) {
      append(text, input.payload, ' ');
    } else if (input.tag > Value::Integer && (library.isIntList(&input) || library.isBoolList(&input))) {
      appendList(input, library.isIntList(&input) ? UINT64_MAX : 1, text);
    }
  }
}

}  // namespace kernlane::torch
