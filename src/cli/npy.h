// NumPy's .npy format.
#pragma once

#include <string_view>

#include "cli/array.h"

namespace weft::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Takes any version, either byte order, and C or Fortran order. Throws std::runtime_error.
Array ParseNpy(std::string_view file);

std::string ToNpy(const Array& array);

}  // namespace weft::cli
