// Whatever parses as a .npy file must survive being written and parsed again.
#include <cstdlib>
#include <stdexcept>

#include "cli/npy.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weft::cli;
  Array array;
  try {
    array = ParseNpy({reinterpret_cast<const char*>(data), size});
  } catch (const std::runtime_error&) {
    return 0;
  }
  if (array.count() > 0) static_cast<void>(array[array.count() - 1]);
  const Array again = ParseNpy(ToNpy(array));
  if (again.shape != array.shape || again.bytes != array.bytes) std::abort();
  return 0;
}
