// What a recurrent cell computes, apart from its weights. Graphs and kernels share these words.
#pragma once

#include <cstdint>
#include <limits>

#include "base/type.h"

namespace weft {

// The numbers are the file format's.
enum class Activation : int8_t { kNone, kRelu, kReluN1To1, kRelu6, kTanh, kSignBit };

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Interval {
  float low = -kInfinity;
  float high = kInfinity;

  bool operator==(const Interval&) const = default;
};

// The clamp that an activation amounts to. Unbounded for those that are no clamp.
constexpr Interval ClampOf(Activation activation) {
  switch (activation) {
    case Activation::kRelu: return {0, kInfinity};
    case Activation::kReluN1To1: return {-1, 1};
    case Activation::kRelu6: return {0, 6};
    default: return {};
  }
}

constexpr bool IsClamp(Activation activation) { return activation < Activation::kTanh; }

enum class CellKind : uint8_t {
  kRnn,
  kLstm,
  kGruResetAfter,   // n = act(Wx + r * Rh)
  kGruResetBefore,  // n = act(Wx + R(r * h))
};

// Gate positions. An RNN has the one gate 0.
enum LstmGate : uint8_t { kInputGate, kForgetGate, kCellGate, kOutputGate };
enum GruGate : uint8_t { kUpdateGate, kResetGate, kCandidateGate };
inline constexpr int kMaxGates = 4;

// clamp(slope * z + offset, bounds), in place of a gate's sigmoid. Its numbers are the file's own,
// so they are near 1/2, 0 and 1, but in float16 not exactly.
struct HardGate {
  float slope = 0;  // 0: the gate is a sigmoid.
  float offset = 0.5F;
  Interval bounds = {0, 1};

  bool operator==(const HardGate&) const = default;
};

struct CellOptions {
  CellKind kind = CellKind::kRnn;
  Activation activation = Activation::kTanh;
  HardGate hard_gate;
  float cell_clip = 0;  // 0: none.
  float projection_clip = 0;
  Encoding unprojected;  // What a full-integer LSTM rounds to before its projection.

  bool operator==(const CellOptions&) const = default;
};

// What a layer writes for a row at a step that its mask skips.
enum class MaskedOutput : uint8_t { kState, kZero, kPreviousOutput };

}  // namespace weft
