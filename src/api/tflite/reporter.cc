#include "api/tflite/reporter.h"

#include <cstdio>

namespace weft::tflite {
namespace {

// Only a variadic function can make a va_list.
void Call(const Reporter& reporter, const char* format, ...) {
  va_list none;
  va_start(none, format);
  reporter.callback(reporter.user, format, none);
  va_end(none);
}

}  // namespace

void Reporter::Say(std::string_view message) const {
  if (!callback) {
    std::fprintf(stderr, "weft: %.*s\n", static_cast<int>(message.size()), message.data());
    return;
  }
  // go-tflite's reporter garbles arguments, so the message travels as the format.
  constexpr size_t kLongest = 2048;
  char format[2 * kLongest + 1] = {};
  char* end = format;
  for (const char letter : message.substr(0, kLongest))
    end = std::fill_n(end, letter == '%' ? 2 : 1, letter);
  Call(*this, format);
}

}  // namespace weft::tflite
