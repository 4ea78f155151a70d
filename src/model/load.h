#pragma once

#include <span>

#include "base/options.h"
#include "graph/graph.h"

namespace weft {

// Verifies a .tflite file and turns it into a graph, unknown operators included.
// `file` is aligned to 8 bytes, and must outlive the graph's use of its constants.
Graph LoadGraph(std::span<const std::byte> file, const Options& options);

}  // namespace weft
