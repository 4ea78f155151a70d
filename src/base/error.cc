#include "base/error.h"

namespace weft {

Error Error::At(std::string_view place) const {
  return {status_, fmt::format("{}: {}", place, what())};
}

void Throw(Status status, fmt::string_view format, fmt::format_args args) {
  throw Error(status, fmt::vformat(format, args));
}

}  // namespace weft
