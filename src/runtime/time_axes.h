#pragma once

#include "graph/graph.h"

namespace weft {

// For each tensor of a subgraph, the axis that a recurrent layer or a loop goes on to walk along.
// -1 where that is none, or cannot be told. It takes the graph before the passes, unchecked.
std::vector<int> FindTimeAxes(Graph& graph, int subgraph);

}  // namespace weft
