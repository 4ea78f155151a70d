// Draws arena plans: time runs to the right, and the offset upwards.
#pragma once

#include "cli/internals.h"

namespace weft::cli {

std::string ToSvg(const std::string& title, std::vector<Arena> arenas);

}  // namespace weft::cli
