// The one description of a recurrent layer: the options and operands of a RECURRENT node.
#pragma once

#include <string>
#include <vector>

#include "base/cell.h"

namespace weft {

// A node has kInputRoles inputs for each direction. A role that names gates is followed by the
// rest.
enum InputRole : uint8_t {
  kInput,
  kAuxInput,
  kSteps,  // An int32 scalar. Absent: as many as the input has.
  kMask,   // Bool [steps, batch, 1], in the order of the walk.
  kHiddenState,
  kCellState,
  kInputWeights,  // From here on, parameters.
  kRecurrentWeights = kInputWeights + kMaxGates,
  kAuxWeights = kRecurrentWeights + kMaxGates,
  kPeepholes = kAuxWeights + kMaxGates,
  kBias = kPeepholes + kMaxGates,
  kRecurrentBias = kBias + kMaxGates,
  kLayerNorm = kRecurrentBias + kMaxGates,
  kProjection = kLayerNorm + kMaxGates,
  kProjectionBias,
  kInputRoles,
};

// And kOutputRoles outputs, any of which may be absent.
enum OutputRole : uint8_t { kSequence, kFinalHidden, kFinalCell, kOutputRoles };

// Where the steps of a walk lie in a tensor.
struct SequenceLayout {
  bool time_major = true;
  bool reversed = false;

  int time_axis() const { return time_major ? 0 : 1; }
  int batch_axis() const { return time_major ? 1 : 0; }
  bool operator==(const SequenceLayout&) const = default;
};

struct DirectionOptions {
  CellOptions cell;
  SequenceLayout input;
  SequenceLayout output;
  bool last_only = false;  // The output's time axis holds the last step alone.
  MaskedOutput masked_output = MaskedOutput::kState;
  // The state is a pair of variables, updated in place. Otherwise it is only read, to start from.
  bool carries_state = false;
};

// What stood in the file where the layer is.
enum class LayerOrigin : uint8_t { kFusedOperator, kLoop, kUnrolledSteps, kSingleStep };

struct LayerOptions {
  std::vector<DirectionOptions> directions;  // One or two.
  bool one_step = false;                     // No tensor has a time axis.
  bool merged = false;  // The first direction's kSequence holds both, side by side.
  LayerOrigin origin = LayerOrigin::kFusedOperator;
  int origin_count = 1;  // How many of those.
};

}  // namespace weft
