#include "api/tflite/options.h"

using namespace weft;
using namespace weft::tflite;

// XNNPACK is only a request for speed, so its delegate is a token.
struct TfLiteDelegate {};
static TfLiteDelegate xnnpack_token;

bool tflite::IsForeign(const TfLiteDelegate* delegate) {
  return delegate && delegate != &xnnpack_token;
}

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault() { return {}; }

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions*) {
  return &xnnpack_token;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate*) {}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCreate() {
  return new (std::nothrow) TfLiteInterpreterOptions;
}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions* options) {
  return Ask(options, nullptr, [](auto& self) { return new TfLiteInterpreterOptions(self); });
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions* options) { delete options; }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions* options, int32_t threads) {
  Guard(options, [&](auto& self) { self.threads = std::max(threads, 1); });
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions* options,
                                              TfLiteReporter reporter, void* user) {
  Guard(options, [&](auto& self) { self.reporter = {reporter, user}; });
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions* options,
                                                        bool enable) {
  return Guard(options, [&](auto& self) { self.cancellable = enable; });
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions* options,
                                         TfLiteDelegate* delegate) {
  Guard(options, [&](auto& self) { self.has_foreign_delegate |= IsForeign(delegate); });
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions*, bool) {}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions*, bool) {}

// It is opaque. A model that needs it is refused for its unknown custom operator.
void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions*, TfLiteOperator*) {}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options, int code,
                                          const TfLiteRegistration*, int32_t, int32_t) {
  Guard(options, [&](auto& self) { self.replaced.insert(OpCode{code}); });
}

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name,
                                         const TfLiteRegistration*, int32_t, int32_t) {
  Guard(options, [&](auto& self) { self.replaced.insert(CustomOpCode(&Deref(name, "name"))); });
}
