// How a failure reaches the client: as a message, and as a return value.
#pragma once

#include "api/boundary.h"
#include "weft_tflite.h"

namespace weft::tflite {

struct Reporter {
  // Allocates nothing, so that it can report a lack of memory.
  void Say(std::string_view message) const;

  template <typename Action>
  TfLiteStatus Guard(const Action& action) const {
    const auto succeed = [&] {
      action();
      return kTfLiteOk;
    };
    return Catch(succeed, [this](Status status, const char* message) {
      Say(message);
      return status == Status::kCancelled ? kTfLiteCancelled : kTfLiteError;
    });
  }

  // For a call that returns a value, or `otherwise` if it fails.
  template <typename Query, typename T = std::invoke_result_t<Query>>
  T Ask(std::type_identity_t<T> otherwise, const Query& query) const {
    Guard([&] { otherwise = query(); });
    return otherwise;
  }

  TfLiteReporter callback = nullptr;  // Null for standard error.
  void* user = nullptr;
};

// Calls action(*handle), and tells the handle's reporter of a failure.
template <typename Handle, typename Action>
TfLiteStatus Guard(Handle* handle, const Action& action) {
  return (handle ? handle->reporter : Reporter{}).Guard([&] {
    action(Deref(handle, Handle::kName));
  });
}

// The same, for a call that returns a value, or `otherwise` if it fails.
template <typename Handle, typename Query, typename T = std::invoke_result_t<Query, Handle&>>
T Ask(Handle* handle, std::type_identity_t<T> otherwise, const Query& query) {
  Guard(handle, [&](Handle& self) { otherwise = query(self); });
  return otherwise;
}

}  // namespace weft::tflite
