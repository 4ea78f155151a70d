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

struct CellOptions {
  CellKind kind = CellKind::kRnn;
  Activation activation = Activation::kTanh;
  float hard_gate_slope = 0;  // Above 0, a gate is clamp(slope * z + 1/2, 0, 1) and no sigmoid.
  float cell_clip = 0;        // 0: none.
  float projection_clip = 0;
  Encoding unprojected;  // What a full-integer LSTM rounds to before its projection.

  bool operator==(const CellOptions&) const = default;
};

// What a layer writes for a row at a step that its mask skips.
enum class MaskedOutput : uint8_t { kState, kZero, kPreviousOutput };

}  // namespace weft
