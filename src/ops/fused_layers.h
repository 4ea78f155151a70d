#pragma once

#include "graph/graph.h"

namespace weft {

// Checks each of the format's recurrent operators, and rewrites it as a RECURRENT node.
// An LSTM with kernel_type BASIC stays as it is.
void DescribeFusedLayers(Graph& graph);

// The format's name for an operand, such as "input_to_forget_weights".
std::string RoleName(int role, CellKind kind);

}  // namespace weft
