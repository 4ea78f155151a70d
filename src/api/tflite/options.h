// What a client asks of an interpreter before it creates one.
#pragma once

#include <set>

#include "api/tflite/reporter.h"
#include "graph/graph.h"

struct TfLiteInterpreterOptions {
  static constexpr const char* kName = "options";

  weft::tflite::Reporter reporter;
  int threads = 1;
  bool cancellable = false;
  bool has_foreign_delegate = false;
  std::set<weft::OpCode> replaced;  // Operators that the client wants to run itself.
};

namespace weft::tflite {

// Whether it is a real delegate, as opposed to NULL or weft's token for XNNPACK.
bool IsForeign(const TfLiteDelegate* delegate);

}  // namespace weft::tflite
