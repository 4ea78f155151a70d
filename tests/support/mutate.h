#pragma once

#include "support/files.h"

namespace weft::testing {

// Changes a few of a model's fields: indices, shapes, types, options, quantisation or constants.
// The result still passes the flatbuffer verifier. Empty if `model` does not.
Bytes Mutate(std::span<const uint8_t> model, uint32_t seed);

}  // namespace weft::testing
